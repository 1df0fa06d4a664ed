"""The Ray actor that runs one node's workers, as a local campaign's manager runs its own."""

import pickle
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray

import redqueen
from kafl_fuzzer_horus.build.cache import digest
from kafl_fuzzer_horus.campaign.channel import Channel
from kafl_fuzzer_horus.campaign.corpus import Corpus
from kafl_fuzzer_horus.campaign.messages import Failed, Heartbeat, Lost, Shared, WorkerMessage
from kafl_fuzzer_horus.campaign.pool import LocalPool
from kafl_fuzzer_horus.campaign.settings import Settings
from kafl_fuzzer_horus.campaign.state import CampaignState
from kafl_fuzzer_horus.cluster import parcels
from kafl_fuzzer_horus.cluster.parcels import Parcel
from kafl_fuzzer_horus.errors import HorusError


def release() -> str:
    """Tells one Horus from another, so that nodes run the manager's."""
    package = Path(__file__).parents[1]
    python = [*package.rglob("*.py"), *Path(redqueen.__file__).parent.glob("*.py")]
    # The VM comes from the manager, and shares the core's structures with a node's workers.
    return digest([*sorted(python), package / "sources/nyx-patches/core"])


class Node:
    """Ray makes a new one if its process dies, and that one has to join again."""

    def __init__(self) -> None:
        self._pool: LocalPool | None = None

    def lacking(self, wanted: Sequence[Parcel], manager_release: str) -> list[Parcel]:
        if manager_release != release():
            raise HorusError("it has another version of Horus than this machine")
        return [parcel for parcel in wanted if not parcels.is_here(parcel)]

    def join(self, settings: Settings, archives: dict[Parcel, Any], corpus: bytes) -> None:
        if self._pool:
            self._pool.stop()
        fetched = {parcel: sent and ray.get(sent) for parcel, sent in archives.items()}
        vm = parcels.unpacked(settings.vm, fetched)
        self._corpus: Corpus = pickle.loads(corpus)
        self._shared: Channel[Shared] = Channel("corpus")
        campaign = CampaignState(replace(settings, vm=vm), self._corpus, self._shared)
        self._pool = LocalPool(campaign, numbers=())

    def exchange(
        self, news: bytes, workers: Sequence[int], last: bool
    ) -> list[tuple[int, WorkerMessage]] | None:
        """Takes the manager's records, and gives the workers' reports. None until it has joined."""
        if not self._pool:
            return None
        self._shared.append_raw(news)
        for record in self._shared.read():
            self._corpus.apply(record)
        self._pool.assign(workers)
        if last:
            self._pool.stop()
        reports: list[tuple[int, WorkerMessage]] = []
        try:
            for report in self._pool.reports():
                if reports and _supersedes(report, reports[-1]):
                    reports.pop()
                reports.append(report)
            # A lost worker's successor needs the epoch that the manager will send.
            if not (last or any(isinstance(report, Lost) for _, report in reports)):
                self._pool.supervise()
        except (HorusError, OSError) as error:
            reports.append((0, Failed(str(error), [])))
        return reports


def _supersedes(report: tuple[int, WorkerMessage], earlier: tuple[int, WorkerMessage]) -> bool:
    return report[0] == earlier[0] and type(report[1]) is type(earlier[1]) is Heartbeat
