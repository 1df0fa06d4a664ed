"""The instructions that have run in a VM whose config has `records_code`."""

from typing import NamedTuple

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.native import lib
from kafl_fuzzer_horus.vm.files import VmFiles


class Counts(NamedTuple):
    runs: int
    not_taken: int  # both are 0 for all but conditional jumps
    taken: int


def executed_code(files: VmFiles) -> dict[int, Counts]:
    """By guest-virtual address, over all runs so far."""
    table = files.executed.pointer("HorusExecuted")
    if table.instructions[lib.HORUS_INSTRUCTIONS_MAX].runs:
        raise HorusError(
            f"over {lib.HORUS_INSTRUCTIONS_MAX:,} different instructions ran: "
            "trace less, with --trace-only or -ip0"
        )
    entries = table.instructions[0 : table.count]
    return {each.address: Counts(each.runs, *each.branches) for each in entries if each.runs}
