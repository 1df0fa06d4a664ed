"""Checks that a run leaves nothing behind, on the worker that boots and on one that loads."""

from kafl_fuzzer_horus.vm.backends.portable import PORTABLE
from kafl_fuzzer_horus.vm.files import Snapshot


def two_workers(boot, *guest, **config):
    snapshot = Snapshot(PORTABLE)
    return [boot(*guest, vm={"snapshot": snapshot, "worker_id": n}, **config) for n in range(2)]


def outcome(vm, data):
    """A run's cost counts each nanosecond of work, each access to a device and each timer."""
    return vm.run(data), vm.output.text(), vm.runtime, vm.cost


def only_outcome(workers, data, runs=1000, between=()):
    """The result and the text of all these runs. The inputs `between` are spread among them."""
    outcomes = set()
    for vm in workers:
        others = list(between)
        for number in range(runs):
            outcomes.add(outcome(vm, data))
            if others and number % (runs // len(between)) == 0:
                vm.run(others.pop())
    assert len(outcomes) == 1, sorted(outcomes, key=repr)[:4]
    return outcomes.pop()[:2]


def contents(folder):
    """All that a write would change."""
    return {
        path: (path.is_file() and path.read_bytes(), (s := path.lstat()).st_mode, s.st_ctime_ns)
        for path in [folder, *folder.rglob("*")]
    }
