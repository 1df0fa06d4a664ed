"""Saves inputs with their metadata, as kAFL does, and reads them back."""

import time
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from kafl_fuzzer_horus.stages.entry import FINAL, INITIAL
from kafl_fuzzer_horus.vm.conditions import Input
from kafl_fuzzer_horus.vm.config import VmConfig
from kafl_fuzzer_horus.vm.coverage import NO_EDGES, Edges, Novelty, SeenMap, hashed_edges
from kafl_fuzzer_horus.vm.discovery import Discovery
from kafl_fuzzer_horus.workdir.durability import is_damaged_copy
from kafl_fuzzer_horus.workdir.findings import Finding
from kafl_fuzzer_horus.workdir.folder import WorkDir
from kafl_fuzzer_horus.workdir.guest_logs import GuestLogs
from kafl_fuzzer_horus.workdir.journal import Journal
from kafl_fuzzer_horus.workdir.records import KINDS, Accepted, Advanced, Trimmed

# Beside the edges and the title. Format 1 has none of them.
_FIELDS = ("guest", "reproduces", "survived")
_PARTS = Input._fields[1:]  # The payload has a file of its own.


class Inventory(Protocol):
    """What is known of the inputs that are saved already."""

    last_id: int
    seen: dict[str, SeenMap]  # by kind

    def has_new_title(self, found: Discovery) -> bool: ...

    def level_below(self, parent: int) -> int: ...


def save(workdir: WorkDir, logs: GuestLogs, corpus: Inventory, found: Discovery) -> Accepted:
    """A finding is on the disk when this returns. For other inputs, sync the journal."""
    state = INITIAL if found.kind == "regular" else FINAL
    return overwrite(workdir, logs, corpus, Accepted(corpus.last_id + 1, found, state))


def overwrite(workdir: WorkDir, logs: GuestLogs, corpus: Inventory, saved: Accepted) -> Accepted:
    """Saves it under its own id. A log that is there already stays."""
    number, found, _ = saved
    log = workdir.log_path(found.kind, number)
    is_kept = number <= corpus.last_id and log.exists()
    text = found.report.log.encode() if found.report else b""
    if text and not is_kept and logs.admit_finding(text, corpus.has_new_title(found)):
        workdir.write(log, text, durable=True)
    accepted = saved._replace(discovery=found._replace(report=None))
    write(workdir, corpus, accepted)
    return accepted


def write(workdir: WorkDir, corpus: Inventory, accepted: Accepted) -> None:
    """The input is written last, so each input on disk has its log and its metadata."""
    number, found, state = accepted
    payload = found.input.payload
    seen = corpus.seen[found.kind]
    fresh = seen.fresh(found.edges) if found.guest else NO_EDGES
    new_bits = hashed_edges(fresh, VmConfig.bitmap_size)
    new_bytes = hashed_edges(seen.fresh(fresh, Novelty.EDGE), VmConfig.bitmap_size)
    node = {
        "id": number,
        "level": corpus.level_below(found.parent),
        "payload_len": len(payload),
        "performance": found.cost,
        "score": 0,
        "fav_factor": 0,
        "state": {"name": state},
        "new_bytes": new_bytes,
        "new_bits": {index: bits for index, bits in new_bits.items() if index not in new_bytes},
        "fav_bits": {},
        "attention_execs": 0,
        "attention_secs": 0,
        "info": {
            "exit_reason": found.kind,
            "parent": found.parent,
            "method": found.method,
            "stage": found.method,
            "time": time.time(),
            "performance": found.cost,
            "hash": f"{found.path:016x}",
            "starved": found.starved,
            "trashed": False,
        },
        "horus": {name: getattr(found, name) for name in ("edges", "title", *_FIELDS)}
        | {name: getattr(found.input, name) for name in _PARTS},
    }
    is_finding = found.kind != "regular"
    workdir.write_map(workdir.node_path(number), _sealed(node, payload), durable=is_finding)
    workdir.write(workdir.input_path(found.kind, number), payload, durable=is_finding)


def update(workdir: WorkDir, change: Trimmed | Advanced) -> None:
    path = workdir.node_path(change.id)
    node = workdir.read_map(path)
    if isinstance(change, Trimmed):
        workdir.write(workdir.input_path("regular", change.id), change.payload)
        node |= {"payload_len": len(change.payload), "performance": change.cost}
        node = _sealed(node, change.payload)
    else:
        node["state"] = {"name": change.state}
    workdir.write_map(path, node)


def _sealed(node: dict[str, Any], data: bytes) -> dict[str, Any]:
    """With a checksum, by which damage to the input or to its edges shows."""
    if "horus" not in node:
        return node
    ours = node["horus"]
    checksum = zlib.crc32(data + ours["edges"] + ours["title"].encode(errors="replace"))
    return node | {"horus": ours | {"crc32": checksum}}


def load(workdir: WorkDir, kind: str, number: int) -> Accepted | bytes:
    """Only the input, if it has lost its metadata or no longer fits it."""
    data = workdir.input_path(kind, number).read_bytes()
    node = workdir.read_map(workdir.node_path(number))
    try:
        ours, info = node["horus"], node["info"]
        is_whole = _sealed(node, data) == node if "crc32" in ours else len(ours) == 2
        if not is_whole or node["payload_len"] != len(data):
            return data
        found = Discovery(
            kind=kind,
            input=Input(data, **{name: ours[name] for name in _PARTS if name in ours}),
            edges=Edges(ours["edges"]),
            path=int(info["hash"], 16),
            cost=node["performance"],
            parent=info["parent"],
            method=info["method"],
            starved=info["starved"],
            title=ours["title"],
            **{name: ours[name] for name in _FIELDS if name in ours},
        )
        return Accepted(number, found, node["state"]["name"])
    except (KeyError, TypeError, ValueError, AttributeError):
        return data


def mended(saved: Accepted | bytes, copy: Accepted) -> Accepted | None:
    """What `load` should have given, by the journal's copy. None if its files are whole."""
    theirs = copy.discovery
    if isinstance(saved, Accepted):
        ours = saved.discovery
        # Release 0.2.0 wrote no checksum, so zeros in place of the content show only here.
        pairs = [(ours.input.payload, theirs.input.payload), (ours.edges, theirs.edges)]
        is_damaged = any(len(a) == len(b) and is_damaged_copy(a, b) for a, b in pairs)
        return copy if is_damaged else None
    if is_damaged_copy(saved, theirs.input.payload):
        return copy
    return copy._replace(discovery=theirs._replace(input=theirs.input._replace(payload=saved)))


def findings(workdir: WorkDir) -> list[Finding]:
    found, copies = [], cache(Journal(workdir).read)
    for kind in KINDS[1:]:
        for number in workdir.numbers(kind):
            saved, path = load(workdir, kind, number), workdir.input_path(kind, number)
            if isinstance(saved, bytes) and (copy := copies().get(number)):
                data, saved = saved, mended(saved, copy) or copy
                if data != (whole := saved.discovery.input.payload):
                    with suppress(OSError):  # The folder may be read-only.
                        path.write_bytes(whole)
            if isinstance(saved, Accepted):
                found.append(as_finding(workdir, saved))
            else:
                found.append(Finding(number, kind, kind, path, _log(workdir, kind, number)))
    return sorted(found)


def as_finding(workdir: WorkDir, saved: Accepted) -> Finding:
    number, found, _ = saved
    path, log = workdir.input_path(found.kind, number), _log(workdir, found.kind, number)
    return Finding(number, found.kind, found.title, path, log, found.guest, found.reproduces)


def _log(workdir: WorkDir, kind: str, number: int) -> Path | None:
    log = workdir.log_path(kind, number)
    return log if log.exists() else None
