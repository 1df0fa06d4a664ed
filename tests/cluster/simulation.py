"""The real manager and a real Ray, fed by simulated workers. No guest runs.

PYTHONPATH=tests python -m cluster.simulation CAMPAIGN WORKDIR RATE [WORKERS] [SECONDS]

Each worker sends five heartbeats and RATE discoveries a second. A discovery is one of the
finished CAMPAIGN's, with an edge that nobody has had, so the manager must save and share them all.
"""

import os
import sys
import time
from array import array
from functools import partial
from pathlib import Path
from random import Random

from kafl_fuzzer_horus.build.portable_vm import portable_vm
from kafl_fuzzer_horus.campaign import messages
from kafl_fuzzer_horus.campaign.manager import Manager, Monitor
from kafl_fuzzer_horus.campaign.settings import Settings
from kafl_fuzzer_horus.cluster.connection import LOCAL, connected
from kafl_fuzzer_horus.vm.config import VmConfig
from kafl_fuzzer_horus.workdir import records, store
from kafl_fuzzer_horus.workdir.folder import WorkDir

WORKERS_PER_NODE = 32


def simulate(samples, workdir, rate, workers, seconds):
    import ray

    from kafl_fuzzer_horus.cluster.pool import ClusterPool

    class Node:
        def lacking(self, *_):
            return []

        def join(self, *_):
            os.sched_setaffinity(0, {0})
            self.random, self.start, self.sent = Random(), None, 0

        def exchange(self, news, numbers, last):
            now = time.monotonic()
            reports = [] if self.start else [(numbers[0], messages.Started(now))]
            self.start = self.start or now
            while self.sent < (now - self.start) * rate * len(numbers):
                self.sent += 1
                found = self.random.choice(samples)
                edge = self.random.randrange(1 << 20) << 8 | 1 << self.sent % 8
                edges = found.edges + array("Q", [edge]).tobytes()
                due = self.start + self.sent / rate / len(numbers)
                reports.append((numbers[0], found._replace(edges=edges, path=int(due * 1e6))))
            counters = records.Counters(execs=int((now - self.start) * 10_000))
            return reports + [(n, messages.Heartbeat(counters, "havoc", 0, 0)) for n in numbers]

    class SimulatedPool(ClusterPool):
        """Ray places the reservations as ever, but they are dealt out to many actors."""

        def placement(self):
            placed = [worker for workers in super().placement().values() for worker in workers]
            starts = range(0, len(placed), WORKERS_PER_NODE) if len(placed) == workers else []
            return {str(at): placed[at : at + WORKERS_PER_NODE] for at in starts}

        def start_actor(self, node):
            return ray.remote(Node).options(num_cpus=0).remote()

    class Watch(Monitor):
        """From when every node has joined."""

        began, delays = None, []

        def progress(self, figures):
            if not self.began and sum(bool(w.execs) for w in figures.workers) == workers:
                self.began = time.monotonic(), time.process_time()
            elif self.began and time.monotonic() > self.began[0] + seconds:
                self.ended = time.monotonic(), time.process_time()
                manager.stop()

        def saved(self, accepted, _):
            if self.began:
                self.delays.append(time.monotonic() - accepted.discovery.path / 1e6)

    settings = Settings(VmConfig(portable_vm()), None, workers)
    watch = Watch()
    manager = Manager(settings, workdir, watch, partial(SimulatedPool, print))
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), {max(os.sched_getaffinity(0))})
    manager.run()
    wall, cpu = (end - start for start, end in zip(watch.began, watch.ended, strict=True))
    last = watch.delays[-len(watch.delays) // 10 :]
    print(f"saved {len(watch.delays) / wall:,.0f} inputs/s of {rate * workers:,.0f} offered")
    print(
        f"manager: {cpu / wall:.0%} of a core; longest delay in the last tenth: {max(last):.2f} s"
    )


def main(campaign, folder, rate, workers="1000", seconds="30"):
    real = WorkDir.existing(Path(campaign))
    numbers = Random(0).choices(real.numbers("regular"), k=50)
    samples = [store.load(real, "regular", number).discovery for number in numbers]
    with (
        connected(LOCAL, int(workers)),
        WorkDir.claimed(Path(folder), purge=True, resume=False) as workdir,
    ):
        simulate(samples, workdir, float(rate), int(workers), float(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
