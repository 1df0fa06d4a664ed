"""A copy of the saved inputs and their metadata in one file.

Syncing it makes the corpus durable at the cost of one file. It and the files mend each other, so
it can be deleted or cut short at any time.
"""

from contextlib import suppress
from typing import Any, get_type_hints

import msgpack

from kafl_fuzzer_horus.workdir.folder import WorkDir
from kafl_fuzzer_horus.workdir.records import Accepted, Advanced, Discovery

_RECORD_BYTES_MAX = 1 << 30
# Zeros from a power cut read as integers, which they must not be in these fields.
_TEXT_FIELDS = [name for name, kind in get_type_hints(Discovery).items() if kind in (str, bytes)]


class Journal:
    def __init__(self, workdir: WorkDir) -> None:
        self.path = workdir.path / "horus.journal"

    def add(self, record: Accepted | Advanced) -> None:
        """Call it once the record's own files are written."""
        with self.path.open("ab") as file:
            file.write(msgpack.packb(record))

    def read(self, *, repair: bool = False) -> dict[int, Accepted]:
        """Each input as it last was, by id. To `repair` is to cut off a damaged end."""
        inputs: dict[int, Accepted] = {}
        with suppress(FileNotFoundError), self.path.open("r+b" if repair else "rb") as file:
            reader, whole = msgpack.Unpacker(file, max_buffer_size=_RECORD_BYTES_MAX), 0
            with suppress(ValueError, TypeError, msgpack.UnpackException):
                for fields in reader:
                    _apply(inputs, *fields)
                    whole = reader.tell()
            if repair:
                file.truncate(whole)
        return inputs


def _apply(inputs: dict[int, Accepted], number: int, second: Any, third: Any) -> None:
    if isinstance(second, list):
        found, state = Discovery(*second), third
    elif number in inputs:
        found, state = inputs[number].discovery, second
        found = found if third is None else found._replace(data=third)
    else:
        return
    texts = [state, *(getattr(found, name) for name in _TEXT_FIELDS)]
    if not all(isinstance(each, str | bytes) for each in texts) or "\0" in state:
        raise ValueError("the record is damaged")
    inputs[int(number)] = Accepted(number, found, state)
