"""A copy of the saved inputs and their metadata in one file, so that a resume opens few others.

It can be deleted or cut short at any time: what it lacks is read from the files again.
"""

from collections.abc import Iterator
from contextlib import suppress

import msgpack

from kafl_fuzzer_horus.campaign import store
from kafl_fuzzer_horus.campaign.records import KINDS, Accepted, Advanced, Discovery
from kafl_fuzzer_horus.campaign.workdir import WorkDir

_RECORD_BYTES_MAX = 1 << 30


class Journal:
    def __init__(self, workdir: WorkDir) -> None:
        self._workdir = workdir
        self._path = workdir.path / "horus.journal"
        self.last_id = 0  # of inputs that have since been deleted, too

    def add(self, record: Accepted | Advanced) -> None:
        """Call it once the record's own files are written."""
        with self._path.open("ab") as file:
            file.write(msgpack.packb(record))

    def replay(self) -> Iterator[Accepted | Advanced | bytes]:
        """All that the work directory holds. An input that has lost its metadata comes as bytes."""
        unread = {number: kind for kind in KINDS for number in self._workdir.numbers(kind)}
        self.last_id, known = max(unread, default=0), set()
        for record in self._records():
            self.last_id = max(self.last_id, record.id)
            if isinstance(record, Advanced):
                if record.id in known:
                    yield record
            elif unread.get(record.id) == record.discovery.kind:
                del unread[record.id]
                known.add(record.id)
                yield record
        for number, kind in sorted(unread.items()):
            saved = store.load(self._workdir, kind, number)
            if isinstance(saved, Accepted):
                self.add(saved)
            yield saved

    def _records(self) -> Iterator[Accepted | Advanced]:
        with self._path.open("a+b") as file:
            file.seek(0)
            reader, whole = msgpack.Unpacker(file, max_buffer_size=_RECORD_BYTES_MAX), 0
            with suppress(ValueError, TypeError, msgpack.UnpackException):
                for number, second, third in reader:
                    if isinstance(second, list):
                        yield Accepted(int(number), Discovery(*second), third)
                    else:
                        yield Advanced(int(number), second, third)
                    whole = reader.tell()
            file.truncate(whole)
