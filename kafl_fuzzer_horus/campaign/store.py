"""Saves inputs with their metadata, as kAFL does, and reads them back."""

import time
from pathlib import Path
from typing import NamedTuple

from kafl_fuzzer_horus.campaign.corpus import Corpus
from kafl_fuzzer_horus.campaign.guest_logs import GuestLogs
from kafl_fuzzer_horus.campaign.records import FINAL, INITIAL, KINDS, Accepted, Advanced, Discovery
from kafl_fuzzer_horus.campaign.workdir import WorkDir
from kafl_fuzzer_horus.vm.coverage import Edges


class Finding(NamedTuple):
    id: int
    kind: str
    title: str
    input: Path
    log: Path | None


def save(workdir: WorkDir, logs: GuestLogs, corpus: Corpus, found: Discovery) -> Accepted:
    """The input is written last, so each input on disk has its log and its metadata."""
    number = corpus.last_id + 1
    if found.output and logs.admit_finding(found.output, corpus.has_new_title(found)):
        workdir.write(workdir.log_path(found.kind, number), found.output)
    seen = corpus.seen[found.kind]
    fresh = {edge >> 8: edge & 0xFF for edge in memoryview(seen.fresh(found.edges)).cast("I")}
    state = INITIAL if found.kind == "regular" else FINAL
    node = {
        "id": number,
        "level": corpus.level_below(found.parent),
        "payload_len": len(found.data),
        "performance": found.runtime,
        "score": 0,
        "fav_factor": 0,
        "state": {"name": state},
        "new_bytes": {index: bits for index, bits in fresh.items() if not seen.buckets[index]},
        "new_bits": {index: bits for index, bits in fresh.items() if seen.buckets[index]},
        "fav_bits": {},
        "attention_execs": 0,
        "attention_secs": 0,
        "info": {
            "exit_reason": found.kind,
            "parent": found.parent,
            "method": found.method,
            "stage": found.method,
            "time": time.time(),
            "performance": found.runtime,
            "hash": f"{found.path:016x}",
            "starved": found.starved,
            "trashed": False,
        },
        "horus": {"edges": found.edges, "title": found.title},
    }
    workdir.write_map(workdir.node_path(number), node)
    workdir.write(workdir.input_path(found.kind, number), found.data)
    return Accepted(number, found._replace(output=b""), state)


def advance(workdir: WorkDir, change: Advanced) -> None:
    path = workdir.node_path(change.id)
    node = workdir.read_map(path) | {"state": {"name": change.state}}
    if change.data is not None:
        workdir.write(workdir.input_path("regular", change.id), change.data)
        node["payload_len"] = len(change.data)
    workdir.write_map(path, node)


def load(workdir: WorkDir, kind: str, number: int) -> Accepted | bytes:
    """Only the input, if it has lost its metadata."""
    data = workdir.input_path(kind, number).read_bytes()
    node = workdir.read_map(workdir.node_path(number))
    if "horus" not in node:
        return data
    info = node["info"]
    found = Discovery(
        kind=kind,
        data=data,
        edges=Edges(node["horus"]["edges"]),
        path=int(info["hash"], 16),
        runtime=info["performance"],
        parent=info["parent"],
        method=info["method"],
        starved=info["starved"],
        title=node["horus"]["title"],
    )
    return Accepted(number, found, node["state"]["name"])


def findings(workdir: WorkDir) -> list[Finding]:
    found = []
    for kind in KINDS[1:]:
        for number in workdir.numbers(kind):
            title = workdir.read_map(workdir.node_path(number)).get("horus", {}).get("title", kind)
            log = workdir.log_path(kind, number)
            path = workdir.input_path(kind, number)
            found.append(Finding(number, kind, title, path, log if log.exists() else None))
    return sorted(found)
