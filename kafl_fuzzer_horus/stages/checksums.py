"""Finds the checksums that an input passes.

Redqueen gets past a checksum once like any other comparison. Here that input is examined, so that
its mutants can be repaired.
"""

from collections import Counter
from collections.abc import Iterator
from random import Random

from kafl_fuzzer_horus.stages.repairing import RepairingTarget, Run
from kafl_fuzzer_horus.stages.target import Target
from redqueen import Checksum, Checksums, Log, checksum_suspects

_METHOD = "redq_trace"
_CHECKSUMS_MAX = 32
_SUSPECTS_PER_INPUT = 32
_INPUTS_PER_SITE = 3  # after which a site is taken to be something else
_RANDOM_PROBES = 8


class ChecksumFinder:
    def __init__(self, target: Target, random: Random) -> None:
        self._target = target
        self._random = random
        self._known: dict[int, Checksum] = {}
        self._examined: Counter[int] = Counter()

    def find(self, data: bytes) -> tuple[Checksums, Run]:
        """The checksums that `data` meets, and its run once they are repaired."""
        run = self._repairing().trace(data, _METHOD)
        suspects = [
            suspect
            for suspect in checksum_suspects(run.sample)
            if run.path and self._examined[suspect.site] < _INPUTS_PER_SITE
        ]
        examined = set()
        budget = _SUSPECTS_PER_INPUT
        for suspect in suspects:
            if not budget or len(self._known) == _CHECKSUMS_MAX:
                break
            if suspect.site in self._known:
                continue
            budget -= 1
            examined.add(suspect.site)
            if self._must_be_equal(run, suspect) and (checksum := self._confirm(run, suspect)):
                self._known[checksum.site] = checksum
        self._examined.update(examined)
        return self._met_by(run.log), run

    def _met_by(self, log: Log) -> Checksums:
        return Checksums(each for site, each in self._known.items() if log.reaches(site))

    def _repairing(self) -> RepairingTarget:
        return RepairingTarget(self._target, Checksums(self._known.values()))

    def _must_be_equal(self, run: Run, suspect: Checksum) -> bool:
        """A bound that happens to be met exactly lets one of its neighbours pass."""
        at = suspect.offset + (suspect.size - 1 if suspect.big_endian else 0)
        neighbours = [_add(run.data, at, step) for step in (1, -1)]
        return run.path not in self._repairing().run_batch(neighbours, _METHOD)

    def _confirm(self, run: Run, suspect: Checksum) -> Checksum | None:
        """It is a checksum if a change elsewhere breaks it, and repair mends that."""
        sides = [Checksums([suspect._replace(side=side)]) for side in (0, 1)]
        records = self._target.trace(run.data, _METHOD).records
        # A search through a table also fails on the way to its match.
        sides = [side for side in sides if side.repair(run.data, records) is None]
        others = self._repairing()
        for probe in self._probes(run.data, suspect) if sides else ():
            broken = others.trace(probe, _METHOD)
            if broken.path == run.path:
                continue
            for side in sides:
                together = Checksums([*self._known.values(), *side.members])
                mended = RepairingTarget(self._target, together).trace(broken.data, _METHOD)
                field = slice(suspect.offset, suspect.offset + suspect.size)
                moved = len(probe) != len(run.data)
                if mended.path != broken.path and (
                    moved or (mended.path == run.path and mended.data[field] != run.data[field])
                ):
                    return side.members[0]
        return None

    def _probes(self, data: bytes, suspect: Checksum) -> Iterator[bytes]:
        start, end = suspect.offset, suspect.offset + suspect.size
        places = [start - 1, end, start - 5, end + 4, len(data) - 1]
        places += self._random.choices(range(len(data)), k=_RANDOM_PROBES)
        for at in dict.fromkeys(places):
            if 0 <= at < start or end <= at < len(data):
                yield _add(data, at, 1)
        if len(data) < self._target.max_input:
            yield data + b"\1"  # a length field is repaired in the same way


def _add(data: bytes, at: int, step: int) -> bytes:
    return data[:at] + bytes([(data[at] + step) % 256]) + data[at + 1 :]
