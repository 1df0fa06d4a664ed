"""An input of the corpus, as the stages see it."""

from dataclasses import dataclass

from kafl_fuzzer_horus.vm.conditions import Input

# An entry's state, by kAFL's names: before its first visit; before the end of the deterministic
# stage; and past both.
INITIAL = "initial"
DETERMINISTIC = "deterministic"
FINAL = "final"


@dataclass(slots=True)
class CorpusEntry:
    id: int
    position: int
    input: Input  # as it is saved
    path: int
    cost: float
    level: int
    starved: bool
    meets_bug: bool
    new_edges: int  # how many it was the first to reach
    own_edges: list[int]  # some of those that it was the first to reach in this way
    state: str
    rounds: int = 0  # in this process
    effort: float = 0  # the same, with a costly round counted as several
