"""Runs a resumed campaign's inputs again, if they were saved with another guest or in format 1."""

from collections.abc import Iterator
from contextlib import contextmanager

from kafl_fuzzer_horus.campaign.settings import Settings
from kafl_fuzzer_horus.inputs.replayer import Replayer, replayer
from kafl_fuzzer_horus.workdir import store
from kafl_fuzzer_horus.workdir.folder import WorkDir
from kafl_fuzzer_horus.workdir.records import Accepted, Discovery

# An input that now costs more is treated like a slow mutant, so that one hang is proved once.
_COST_FACTOR = 4
_HANG_COST = 0.01


class Recheck:
    def __init__(self, runner: Replayer, workdir: WorkDir, guest: str) -> None:
        self._runner = runner
        self._workdir = workdir
        self._guest = guest
        self.findings: list[Discovery] = []  # that the inputs were not saved for

    def updated(self, saved: Accepted) -> Accepted | None:
        """As this guest runs it. None if it no longer gives what it was saved for."""
        old, current = saved.discovery, None
        cost = _HANG_COST if old.kind == "timeout" else _COST_FACTOR * old.cost
        self._runner.executor.begin(old.input._replace(waits_long=old.kind != "regular"), cost)
        for outcome in self._runner.outcomes(old.input.payload, keeps=True):
            new = Discovery.of(outcome, saved.id)._replace(guest=self._guest)
            is_same = new.kind == old.kind and (
                not outcome.report
                or store.as_finding(self._workdir, saved).is_same_bug(outcome.report)
            )
            if is_same and not current:
                current = new._replace(parent=old.parent, method=old.method)
            elif outcome.report:
                self.findings.append(new)
        return current and saved._replace(discovery=current)


@contextmanager
def rechecking(settings: Settings, workdir: WorkDir, guest: str) -> Iterator[Recheck]:
    with replayer(settings.vm, settings.ignored_titles) as runner:
        yield Recheck(runner, workdir, guest)
