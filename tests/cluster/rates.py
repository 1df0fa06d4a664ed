"""Two Ray nodes with a worker each, against two local workers. See offline.py for the network.

PYTHONPATH=.:tests python -m cluster.rates CAMPAIGN [PAIRS] [SECONDS] [ray|local]

Both resume a copy of CAMPAIGN. A shared machine's speed drifts by more than the difference, so they
take turns of a second: all processes of the other, Ray's too, are stopped. With `local`, both are
local, which shows the method's own error.
"""

import shutil
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
from campaign.watching import running, until
from cluster.scenarios import busy_workers, cluster

from kafl_fuzzer_horus.workdir.folder import WorkDir
from kafl_fuzzer_horus.workdir.status import read_figures

TURN_SECONDS = 1
WARM_UP_TURNS = 5


def descendants():
    return set(psutil.Process().children(recursive=True))


class Contestant:
    def __init__(self, stack, campaign, way, seed):
        others = descendants()
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        self.work = shutil.copytree(campaign, Path(folder, "work"))
        options = ["--resume", "-p2", f"--seed={seed}"]
        if way == "ray":
            nodes, add = stack.enter_context(cluster(head_cpus=1))
            add()
            options.append(f"--ray={nodes.address}")
        else:
            options.append("--cpu-offset=0")  # so that it claims no core
        self.campaign = stack.enter_context(running(self.work, *options))
        until(lambda: busy_workers(self.work) == 2)
        self.processes = descendants() - others
        self.seconds = 0
        stack.callback(self.tell_all, psutil.Process.resume)
        self.tell_all(psutil.Process.suspend)

    def tell_all(self, action):
        for process in self.processes:
            with suppress(psutil.NoSuchProcess):
                action(process)

    def take_turn(self):
        start = time.monotonic()
        self.tell_all(psutil.Process.resume)
        time.sleep(TURN_SECONDS)
        self.tell_all(psutil.Process.suspend)
        self.seconds += time.monotonic() - start

    def totals(self):
        """Seconds, executions, and CPU seconds outside the workers and their VMs."""
        assert self.campaign.poll() is None, self.campaign.stdout.read()
        counters = read_figures(WorkDir(self.work)).counters
        assert not counters.restarts, "a new process would not have been stopped"
        alive = set(filter(psutil.Process.is_running, self.processes))
        vms = [each for each in alive if "qemu" in each.name()]
        others = alive - {*vms, *(vm.parent() for vm in vms)}
        return self.seconds, counters.execs, sum(sum(each.cpu_times()[:2]) for each in others)


def compare(campaign, way, seed, turns):
    """Executions/s and other processes' cores: of the local campaign, then of the other."""
    with ExitStack() as stack:
        step = -1 if seed % 2 else 1  # Who starts second gains about 1%.
        both = [Contestant(stack, campaign, each, seed) for each in ("local", way)[::step]][::step]
        totals = []
        for count in (WARM_UP_TURNS, turns):
            for contestant in both * count:
                contestant.take_turn()
            totals.append([contestant.totals() for contestant in both])
    for before, after in zip(*totals, strict=True):
        seconds, execs, cpu = (end - start for start, end in zip(before, after, strict=True))
        yield execs / seconds, cpu / seconds


def main(campaign, pairs="12", seconds="25", way="ray"):
    ratios = []
    for seed in range(int(pairs)):
        local, other = compare(campaign, way, seed, int(seconds) // TURN_SECONDS)
        ratios.append(other[0] / local[0])
        rows = (f"{rate:,.0f}/s, others {cores:.3f} cores" for rate, cores in (local, other))
        print(f"local {next(rows)}; {way} {next(rows)}; ratio {ratios[-1]:.3f}")
    error = statistics.stdev(ratios) / len(ratios) ** 0.5
    print(f"mean ratio {statistics.mean(ratios):.3f}, standard error {error:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
