"""A campaign's only worker numbers its own discoveries, which must never mislead the manager."""

import errno
from itertools import count

import pytest

from kafl_fuzzer_horus.campaign.manager import Manager, Monitor
from kafl_fuzzer_horus.campaign.messages import Imported
from kafl_fuzzer_horus.campaign.pool import LocalPool
from kafl_fuzzer_horus.campaign.settings import Settings
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.inputs.replayer import replayer
from kafl_fuzzer_horus.vm.config import VmConfig
from kafl_fuzzer_horus.workdir import store
from kafl_fuzzer_horus.workdir.folder import WorkDir

CRASH = b"....open sesame\0"


@pytest.fixture
def config(qemu, guest):
    return VmConfig(qemu, guest("gates"))


def run(config, work, make_pool):
    settings = Settings(config, work, seeds=[CRASH, bytes(64)], abort_execs=5000)
    with WorkDir.claimed(work, purge=True, resume=False) as workdir:
        Manager(settings, workdir, Monitor(), make_pool).run()


def check_corpus(config, work):
    """Each input takes the path that was saved with it."""
    workdir = WorkDir(work)
    saved = [store.load(workdir, "regular", each).discovery for each in workdir.numbers("regular")]
    with replayer(config, ()) as runner:
        assert runner.paths(each.input.payload for each in saved) == [each.path for each in saved]
    assert len(saved) > 1 and workdir.input_path("crash", 1).read_bytes() == CRASH


class LosesWorkerAfterFirstSeed(LocalPool):
    has_lost = False

    def reports(self):
        for number, report in super().reports():
            yield number, report
            if isinstance(report, Imported) and not self.has_lost:
                self.has_lost, worker = True, self._workers[number]
                worker.kill()
                worker.reports.offset = worker.reports.size


def test_it_is_lost_while_its_finding_waits_for_the_purge(fuzz, config, work):
    fuzz("gates", "--abort-exec", 100)
    run(config, work, LosesWorkerAfterFirstSeed)
    check_corpus(config, work)


class ReadsLate(LocalPool):
    def reports(self):
        if all(worker.exit_status is not None for worker in self._workers.values()):
            yield from super().reports()


def test_one_of_its_discoveries_cannot_be_saved(config, work, monkeypatch):
    save, calls = store.save, count(1)

    def failing_once(*arguments):
        if next(calls) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        return save(*arguments)

    monkeypatch.setattr(store, "save", failing_once)
    with pytest.raises(HorusError, match="all that it saved is intact"):
        run(config, work, ReadsLate)
    check_corpus(config, work)
