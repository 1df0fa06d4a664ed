"""The comparisons at which a campaign is stuck: branches that have only ever gone one way.

1. Take each conditional jump with a side that never ran.
2. Walk the code that only that side leads to, into the functions that it calls too.
3. Drop the jump if all that lies there is a sanitizer's report, and rank the rest by size.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kafl_fuzzer_horus.coverage.listing import Listing
from kafl_fuzzer_horus.symbols.elf import Instruction
from kafl_fuzzer_horus.target.source_lines import Place
from kafl_fuzzer_horus.vm.executed import Counts

BEHIND_MAX = 2000

_REPORTERS = ("__asan_report", "__ubsan_handle", "__stack_chk_fail", "__fortify", "fortify_panic")
# KASAN's look at a partly valid shadow byte is the longest way to a report.
_CHECK_INSTRUCTIONS_MAX = 14
_DEAD_ENDS = {"ret", "ud2", "int3", "hlt", "iretq", ".byte"}
_COMPARISONS = {"cmp", "test", "sub", "xor", "and", "add", "bt", "or"}
_LOOK_BACK = 6


class Stuck(NamedTuple):
    behind: int  # instructions that never ran, up to BEHIND_MAX
    runs: int
    site: int  # of the comparison, or of the call whose result is compared
    name: str
    instruction: str
    place: Place | None
    operands: str = ""


def stuck_comparisons(listing: Listing, executed: Mapping[int, Counts]) -> Iterator[Stuck]:
    symbols = listing.symbols
    for address, counts in executed.items():
        jump = listing.instructions.get(address)
        if not jump or bool(counts.taken) == bool(counts.not_taken):
            continue
        other_side = jump.end if counts.taken else jump.target
        if other_side and (behind := _code_behind(listing, executed, other_side)):
            test = _deciding(listing, jump)
            places = listing.places.get(test.address, ())
            yield Stuck(
                behind=behind,
                runs=counts.runs,
                site=test.address,
                name=symbols.name(test.address) or "",
                instruction=f"{test.mnemonic} {symbols.callee(test) or test.operands}",
                place=min(places, key=lambda each: not each.file.endswith(".c"), default=None),
            )


def _code_behind(listing: Listing, executed: Mapping[int, Counts], start: int) -> int:
    seen: set[int] = set()
    pending: list[int | None] = [start]
    reports = False
    while pending and len(seen) < BEHIND_MAX:
        at = pending.pop()
        if at is None or at in seen or at in executed or at not in listing.instructions:
            continue
        seen.add(at)
        instruction = listing.instructions[at]
        if (listing.symbols.callee(instruction) or "").startswith(_REPORTERS):
            reports = True
        elif instruction.mnemonic.endswith("jmp"):
            pending.append(instruction.target)
        elif instruction.mnemonic not in _DEAD_ENDS:
            pending += [instruction.target, instruction.end]
    return 0 if reports and len(seen) <= _CHECK_INSTRUCTIONS_MAX else len(seen)


def _deciding(listing: Listing, jump: Instruction) -> Instruction:
    earlier = listing.leading_to(jump.address, _LOOK_BACK)
    for index, each in enumerate(earlier):
        if each.mnemonic in _COMPARISONS:
            call = earlier[index + 1 : index + 2]
            tests_result = each.operands in ("eax, eax", "rax, rax", "al, al")
            return call[0] if tests_result and call and call[0].mnemonic == "call" else each
    return jump
