"""Runs a corpus, and works out which code it covers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from kafl_fuzzer_horus.coverage.lines import FileCoverage, line_coverage
from kafl_fuzzer_horus.coverage.listing import Listing
from kafl_fuzzer_horus.coverage.operands import show_operands
from kafl_fuzzer_horus.coverage.stuck import Stuck, stuck_comparisons
from kafl_fuzzer_horus.inputs.replayer import Replayer, read_input, replayer
from kafl_fuzzer_horus.target.guest_code import GuestCode
from kafl_fuzzer_horus.vm.config import VmConfig
from kafl_fuzzer_horus.vm.executed import Counts, executed_code
from redqueen import Log

STUCK_MAX = 200

_EXTRA_RUNS_MAX = 1000


@dataclass(frozen=True)
class Coverage:
    inputs: int
    failing: int  # inputs that now crash or time out
    edges: int
    executed: dict[int, Counts]
    listings: list[Listing]
    files: dict[str, FileCoverage]
    stuck: list[Stuck]  # those that hide the most code, first

    @property
    def unexplained(self) -> int:
        """Instructions that ran, and that no ELF file has at that address."""
        listings = self.listings
        return sum(not any(at in each.instructions for each in listings) for at in self.executed)


def measure(
    config: VmConfig,
    ignored: Sequence[str],
    code: GuestCode,
    corpus: Sequence[Path],
    crashes: Sequence[Path],
) -> Coverage:
    """`crashes` add no coverage, but the campaign is not stuck at a branch that leads to one."""
    read = partial(read_input, config=config)
    images = [code.kernel] if code.kernel else []
    with replayer(replace(config, records_code=True), ignored) as runner:
        pioneers, failing = [], set()
        for discovery in runner.run_many(map(read, corpus)):
            if not discovery.report:
                pioneers.append(discovery.input.payload)
            elif not discovery.report.is_survivable:
                failing.add(discovery.input.payload)
        edges, executed = runner.executor.seen.edge_count, executed_code(runner.vm.files)
        listings = [Listing(each, executed) for each in images + code.place_modules(executed)]

        for file in crashes[:_EXTRA_RUNS_MAX]:
            runner.run(read(file))
        reached = executed_code(runner.vm.files) if crashes else executed
        stuck = [each for listing in listings for each in stuck_comparisons(listing, reached)]
        stuck.sort(key=lambda each: (-each.behind, -each.runs, each.site))
        stuck = _with_operands(runner, pioneers, stuck[:STUCK_MAX])
    files = line_coverage(listings, executed)
    return Coverage(len(corpus), len(failing), edges, executed, listings, files, stuck)


def _with_operands(runner: Replayer, inputs: list[bytes], stuck: list[Stuck]) -> list[Stuck]:
    """Shows what the latest input to reach each comparison had it compare."""
    operands: dict[int, str] = {}
    missing = {each.site for each in stuck}
    for data in inputs[: -_EXTRA_RUNS_MAX - 1 : -1]:
        if not missing:
            break
        log = Log(runner.executor.trace(runner.format.load(data), "replay").records)
        if any(map(log.reaches, missing)):
            for index in range(len(log)):
                if (site := log.site(index)) in missing:
                    operands[site] = show_operands(log[index])
                    missing.remove(site)
    return [each._replace(operands=operands.get(each.site, "")) for each in stuck]
