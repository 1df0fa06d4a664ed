"""Coverage by source file, function and line."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from kafl_fuzzer_horus.coverage.listing import Listing
from kafl_fuzzer_horus.target.source_lines import Places
from kafl_fuzzer_horus.vm.executed import Counts


@dataclass
class FileCoverage:
    # By line: how often its busiest instruction ran.
    lines: Counter[int] = field(default_factory=Counter)
    # By function, inlined ones too: its lines.
    functions: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))

    def covered(self, lines: Iterable[int]) -> int:
        return sum(bool(self.lines[line]) for line in lines)

    def calls(self, function: str) -> int:
        """The count of its first line that ran."""
        return next(filter(None, (self.lines[n] for n in sorted(self.functions[function]))), 0)

    @property
    def functions_covered(self) -> int:
        return sum(bool(self.covered(lines)) for lines in self.functions.values())


def line_coverage(
    listings: Iterable[Listing], executed: Mapping[int, Counts]
) -> dict[str, FileCoverage]:
    """An instruction counts for its own line, and for each call through which it was inlined."""
    runs: dict[Places, int] = {}
    for listing in listings:
        for address, places in listing.places.items():
            count = executed[address].runs if address in executed else 0
            runs[places] = max(runs.get(places, 0), count)
    files: dict[str, FileCoverage] = defaultdict(FileCoverage)
    for places, count in runs.items():
        for function, name, line in places:
            file = files[name]
            file.lines[line] = max(file.lines[line], count)
            # The compiler's clones, such as f.part.0, are all f.
            file.functions[function.partition(".")[0]].add(line)
    return dict(sorted(files.items()))
