"""Which re-opened bugs an input shows, judged by replays and never by a report's title."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import NamedTuple, Self

from kafl_fuzzer_horus.examples.bugs.entry import ReopenedBug
from kafl_fuzzer_horus.examples.bugs.table import boot_parameter
from kafl_fuzzer_horus.inputs.replayer import Replayer, replayer
from kafl_fuzzer_horus.target.description import Target
from kafl_fuzzer_horus.target.prepare import prepare_target
from kafl_fuzzer_horus.vm.config import DEFAULT_APPEND


class Verdict(NamedTuple):
    bugs: list[ReopenedBug]
    # What it gives with all bugs closed. If that is anything, it counts for no bug.
    unmodified: list[str]


class Judge:
    """Keeps one of an example's guests for each bug, with only that one open, and one with none."""

    def __init__(self, example: str) -> None:
        self._example = example
        self._guests: dict[str, Replayer] = {}
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def verdict(self, data: bytes, suspects: Iterable[ReopenedBug]) -> Verdict:
        if unmodified := self.titles(data, []):
            return Verdict([], unmodified)
        return Verdict([bug for bug in suspects if self.titles(data, [bug])], [])

    def titles(self, data: bytes, open_bugs: Iterable[ReopenedBug]) -> list[str]:
        """Of the kernel's reports. A timeout is none: a slow run may fall on either side of it."""
        parameter = boot_parameter(open_bugs)
        if parameter not in self._guests:
            target = Target(example=self._example, append=DEFAULT_APPEND + parameter, horus=True)
            guest = replayer(prepare_target(target).vm, ())
            self._guests[parameter] = self._stack.enter_context(guest)
        reports = self._guests[parameter].run(data)
        return [report.title for report in reports if report.kind != "timeout"]
