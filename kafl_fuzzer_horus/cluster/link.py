"""The manager's end of the conversation with one node. Until the end, it never waits."""

import math
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from typing import Any, NamedTuple

import ray
from ray.exceptions import RayError, RayTaskError

from kafl_fuzzer_horus.campaign.messages import Failed, Heartbeat, Lost, Started, WorkerMessage
from kafl_fuzzer_horus.campaign.state import CampaignState
from kafl_fuzzer_horus.cluster.parcels import Parcel
from kafl_fuzzer_horus.text import one_line

_EXCHANGE_SECONDS = 0.2
_QUIET_SECONDS = 0.4  # on top, while neither side has more than counters to tell
_RETRY_SECONDS = 1
_FROZEN_SECONDS = 30
_JOIN_SECONDS = 300  # in which the files cross the network
_LOSSES_MAX = 10  # in a row, with no exchange between them


class Shipment(NamedTuple):
    """What each node is sent."""

    campaign: CampaignState
    archives: dict[Parcel, object]  # in Ray's object store
    release: str


class Link:
    def __init__(self, name: str, actor: Any, shipment: Shipment) -> None:
        self.actor = actor
        self.workers: list[int] = []
        self.offset: int | None = None  # in the shared log, while the node takes part
        self.failure: Failed | None = None  # before any of its workers had started
        self._has_started = False
        self._name = name
        self._campaign, self._archives, self._release = shipment
        self._inbox: list[tuple[int, WorkerMessage]] = []
        # The one call that is under way, and what to do with its answer.
        self._call: tuple[Future[Any], Callable[[Any], None]] | None = None
        self._due, self._deadline = 0.0, math.inf
        self._is_quiet = False
        self._losses = 0

    def reports(self) -> Iterator[tuple[int, WorkerMessage]]:
        self._take_answer()
        reports, self._inbox = self._inbox, []
        for worker, report in reports:
            if isinstance(report, Started):
                self._has_started = True
                yield worker, Started(time.monotonic())  # Its own clock means nothing here.
            elif isinstance(report, Failed) and not self._has_started:
                self._fail(report.message, report.notes)
            else:
                yield worker, report

    def supervise(self) -> None:
        if self._call and time.monotonic() > self._deadline:
            self._deadline = math.inf
            ray.kill(self.actor, no_restart=False)
        overdue = time.monotonic() - self._due
        if self._call or self.failure or overdue < 0:
            return
        if self.offset is None:
            lacking = self.actor.lacking.remote(list(self._archives), self._release)
            self._ask(lacking, self._join, _FROZEN_SECONDS)
        elif self.offset < self._campaign.shared.size or overdue >= _QUIET_SECONDS * self._is_quiet:
            self._exchange(last=False)

    def ask_to_stop(self, deadline: float) -> None:
        self.finish(deadline)
        if self.offset is not None and not self._call:
            self._exchange(last=True)

    def finish(self, deadline: float) -> None:
        if self._call and self.offset is not None:
            wait([self._call[0]], max(deadline - time.monotonic(), 0))
            self._take_answer()

    def lose(self) -> None:
        self._take_answer()
        if self.offset is not None:
            self._inbox += [(worker, Lost()) for worker in self.workers]
        self.offset, self._due = None, time.monotonic() + _RETRY_SECONDS

    def _ask(self, call: Any, then: Callable[[Any], None], seconds: int) -> None:
        self._call, self._deadline = (call.future(), then), time.monotonic() + seconds

    def _take_answer(self) -> None:
        if not (self._call and self._call[0].done()):
            return
        (answer, then), self._call = self._call, None
        try:
            then(answer.result())
        except RayTaskError as error:
            self._fail(error.cause)
        except RayError as error:
            self.lose()
            self._losses += 1
            if self._losses == _LOSSES_MAX:
                self._fail(error)

    def _fail(self, cause: object, notes: Sequence[str] = ()) -> None:
        message = f"the node {self._name} cannot fuzz: {one_line(str(cause))[-500:]}"
        self.failure = self.failure or Failed(message, list(notes))
        self.offset = self._call = None
        ray.kill(self.actor)

    def _join(self, lacking: list[Parcel]) -> None:
        campaign = self._campaign
        archives = {one: sent if one in lacking else None for one, sent in self._archives.items()}
        self.offset, self._has_started = campaign.shared.size, False
        joined = self.actor.join.remote(campaign.settings, archives, pickle.dumps(campaign.corpus))
        self._ask(joined, lambda _: None, _JOIN_SECONDS)

    def _exchange(self, last: bool) -> None:
        assert self.offset is not None
        news = self._campaign.shared.read_raw(self.offset)
        self.offset += len(news)
        self._due = time.monotonic() + _EXCHANGE_SECONDS
        self._ask(
            self.actor.exchange.remote(news, self.workers, last), self._receive, _FROZEN_SECONDS
        )

    def _receive(self, reports: list[tuple[int, WorkerMessage]] | None) -> None:
        if reports is None:
            self.lose()
        else:
            self._inbox += reports
            self._is_quiet = {type(report) for _, report in reports} == {Heartbeat}
            self._losses = 0
