"""A campaign's workers on a Ray cluster.

Each worker is a reservation of one CPU. Ray places it, moves it when its node goes, and holds it
until a node has room. Each node that has any gets one actor, which runs them.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from threading import Thread
from typing import Any

import ray
from ray.util import placement_group, placement_group_table, remove_placement_group
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from kafl_fuzzer_horus.campaign.messages import Failed, Roster, Started, WorkerMessage
from kafl_fuzzer_horus.campaign.state import CampaignState
from kafl_fuzzer_horus.cluster.link import Link, Shipment
from kafl_fuzzer_horus.cluster.node import Node, release
from kafl_fuzzer_horus.cluster.parcels import Parcel, pack, parcels_of
from kafl_fuzzer_horus.errors import HorusError

_PLACEMENT_SECONDS = 2
_STOP_SECONDS = 5
_MOVE_SECONDS = 6  # for the last workers to find room, once their node has failed
_FAILED_NODES_MAX = 3  # before any has started the guest, which is then to blame
_HEAD_SECONDS = 20  # After 60, Ray itself ends this process.

Placement = dict[str, list[int]]  # the workers on each node


def _in_background(ask: Callable[[], Placement]) -> Future[Placement]:
    """A pool would wait at exit for a question that is never answered."""
    answer: Future[Placement] = Future()

    def run() -> None:
        try:
            answer.set_result(ask())
        except Exception as error:
            answer.set_exception(error)

    Thread(target=run, daemon=True).start()
    return answer


class ClusterPool:
    def __init__(self, tell: Callable[[str], None], campaign: CampaignState) -> None:
        settings = campaign.settings
        # Seeds travel in the corpus, and only the manager can count everybody's executions.
        remote = replace(settings, workdir=None, seeds=(), abort_execs=None)
        # Packed at once, because the user may rebuild the kernel before the last node joins.
        archives: dict[Parcel, object] = {
            one: ray.put(pack(files)) for one, files in parcels_of(settings.vm).items()
        }
        self._campaign = campaign
        self._shipment = Shipment(campaign._replace(settings=remote), archives, release())
        self._tell = tell
        self._failed_nodes: set[str] = set()
        self._has_started = False
        self._stranded: Failed | None = None  # why no node has had a worker since
        self._reservations = [self._reserve() for _ in range(settings.workers)]
        self._links: dict[str, Link] = {}
        self._leaving: list[Link] = []
        self._roster: Roster | None = None
        self._summary = ""
        self._placement: Future[Placement] | None = None
        self._reserved = time.monotonic()
        self._due = self._reserved  # for the next question, or the answer to this one

    def reports(self) -> Iterator[tuple[int, WorkerMessage]]:
        if self._roster:
            yield 0, self._roster
        leaving, self._leaving, self._roster = self._leaving, [], None
        for link in [*leaving, *self._links.values()]:
            for worker, report in link.reports():
                self._has_started |= isinstance(report, Started)
                yield worker, report
        for node, link in self._links.items():
            if link.failure and node not in self._failed_nodes:
                self._failed_nodes.add(node)
                self._stranded = link.failure
                self._reserved = time.monotonic()
                self._tell(f"Ray: {link.failure.message}")
        if any(not link.failure for link in self._links.values()):
            self._stranded = None
        is_hopeless = len(self._failed_nodes) >= _FAILED_NODES_MAX and not self._has_started
        if self._stranded and (is_hopeless or time.monotonic() > self._reserved + _MOVE_SECONDS):
            yield 0, self._stranded

    def supervise(self) -> None:
        now = time.monotonic()
        is_early = now < self._reserved + _PLACEMENT_SECONDS
        if not self._placement:
            if now >= self._due or is_early:
                self._placement, self._due = _in_background(self.placement), now + _HEAD_SECONDS
        elif self._placement.done():
            answer, self._placement = self._placement.result(), None
            self._due = now + _PLACEMENT_SECONDS
            self._follow(answer, is_early)
        elif now > self._due:
            raise HorusError(
                f"Ray's head has not answered for {_HEAD_SECONDS} s; "
                "all that was reported is saved, and --resume carries on"
            )
        if not (self._roster or self._leaving):
            for link in self._links.values():
                link.supervise()
        offsets = [link.offset for link in self._links.values() if link.offset is not None]
        shared = self._campaign.shared
        shared.release(min(offsets, default=shared.size))

    def stop(self) -> None:
        deadline = time.monotonic() + _STOP_SECONDS
        for link in self._links.values():
            link.ask_to_stop(deadline)
        for link in self._links.values():
            link.finish(deadline + _STOP_SECONDS)

    def placement(self) -> Placement:
        table, nodes = placement_group_table(), defaultdict(list)
        for worker, reservation in enumerate(self._reservations):
            entry = table.get(reservation.id.hex(), {})
            if entry.get("state") != "CREATED":
                continue
            if (node := entry["bundles_to_node_id"][0]) in self._failed_nodes:
                remove_placement_group(reservation)
                self._reservations[worker] = self._reserve()
            else:
                nodes[node].append(worker)
        return nodes

    def _reserve(self) -> Any:
        failed = ",".join(self._failed_nodes)
        elsewhere = {"ray.io/node-id": f"!in({failed})"} if failed else {}
        return placement_group([{"CPU": 1}], bundle_label_selector=[elsewhere])

    def start_actor(self, node: str) -> Any:
        there = NodeAffinitySchedulingStrategy(node, soft=False)
        options = {"num_cpus": 0, "max_restarts": -1, "enable_task_events": False}
        return ray.remote(Node).options(scheduling_strategy=there, **options).remote()

    def _follow(self, placement: Placement, is_early: bool) -> None:
        for node in self._links.keys() - placement.keys():
            link = self._links.pop(node)
            link.lose()
            ray.kill(link.actor)
            self._leaving.append(link)
        for node, workers in placement.items():
            if node not in self._links:
                self._links[node] = Link(node[:8], self.start_actor(node), self._shipment)
            self._links[node].workers = workers
        working = [link for link in self._links.values() if not link.failure]
        placed = sorted(worker for link in working for worker in link.workers)
        if placed and placed != self._campaign.corpus.roster:
            self._roster = Roster(placed)
        waiting = len(self._reservations) - sum(map(len, placement.values()))
        summary = f"Ray: nodes: {len(working)}, workers: {len(placed)}"
        summary += f", waiting for a CPU: {waiting}" * bool(waiting)
        if summary != self._summary and not (is_early and waiting):
            self._summary = summary
            self._tell(summary)
