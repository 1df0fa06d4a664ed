"""A copy of the saved inputs and their metadata in one file.

Syncing it makes the corpus durable at the cost of one file. It and the files mend each other, so
it can be deleted or cut short at any time.

Each record is a msgpack map: the `format` that wrote it, an input's `id`, and those of the input's
fields that are new or have changed.
"""

from contextlib import suppress
from typing import Any

import msgpack

from kafl_fuzzer_horus.vm.conditions import Input
from kafl_fuzzer_horus.vm.discovery import Discovery
from kafl_fuzzer_horus.workdir.folder import FORMAT, WorkDir
from kafl_fuzzer_horus.workdir.records import Accepted, Advanced, Trimmed

_RECORD_BYTES_MAX = 1 << 30
# Format 1 wrote lists: [id, [these fields], state] and, for a change, [id, state, payload or nil].
_FORMAT_1 = ("kind", "payload", "edges", "path", "cost", "parent", "method", "starved", "title")

Fields = dict[str, Any]


class Journal:
    def __init__(self, workdir: WorkDir) -> None:
        self.path = workdir.path / "horus.journal"

    def add(self, record: Accepted | Trimmed | Advanced) -> None:
        """Call it once the record's own files are written."""
        fields = record._asdict()
        fields.pop("edges", None)  # Trimming leaves them as they were.
        if found := fields.pop("discovery", None):
            fields |= found._asdict()
            fields |= fields.pop("input")._asdict()
        with self.path.open("ab") as file:
            # Last, where the zeros of a power cut would be.
            file.write(msgpack.packb(fields | {"format": FORMAT}))

    def read(self, *, repair: bool = False) -> dict[int, Accepted]:
        """Each input as it last was, by id. To `repair` is to cut off a damaged end."""
        inputs: dict[int, Fields] = {}
        with suppress(FileNotFoundError), self.path.open("r+b" if repair else "rb") as file:
            reader, whole = msgpack.Unpacker(file, max_buffer_size=_RECORD_BYTES_MAX), 0
            with suppress(ValueError, TypeError, KeyError, msgpack.UnpackException):
                for record in reader:
                    fields = _named(*record) if isinstance(record, list) else record
                    if not 0 < fields["format"] <= FORMAT:
                        break
                    inputs.setdefault(fields["id"], {}).update(fields)
                    whole = reader.tell()
            if repair:
                file.truncate(whole)
        copies = (_accepted(fields) for fields in inputs.values() if "kind" in fields)
        return {copy.id: copy for copy in copies if copy}


def _named(number: int, second: Any, third: Any) -> Fields:
    if isinstance(second, list):
        fields = dict(zip(_FORMAT_1, second, strict=False), state=third)
    else:
        fields = {"state": second} | ({} if third is None else {"payload": third})
    # The zeros of a power cut read as integers, or lie within the text.
    if "\0" in fields["state"] or not isinstance(fields.get("payload", b""), bytes):
        raise ValueError("the record is damaged")
    return fields | {"id": number, "format": 1}


def _accepted(fields: Fields) -> Accepted | None:
    def known(names: tuple[str, ...]) -> Fields:
        return {name: fields[name] for name in names if name in fields}

    try:
        found = Discovery(input=Input(**known(Input._fields)), **known(Discovery._fields))
        return Accepted(fields["id"], found, fields["state"])
    except (KeyError, TypeError):
        return None
