"""What a stage needs from whatever runs its inputs."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol


class Trace(NamedTuple):
    path: int
    records: memoryview  # untrusted, and valid only until the next run
    dropped: int  # records that found no room
    capped: int  # records from a site that had logged its share


class Runner(Protocol):
    """Every run saves new coverage and findings, and may raise to end the campaign.

    A path is a hash of the bucketed coverage map, or 0 after a crash or timeout. `method` is the
    label under which new inputs are saved.
    """

    @property
    def max_input(self) -> int: ...

    def run_batch(self, inputs: Iterable[bytes], method: str) -> list[int]:
        """Run them all, and return their paths. Pass a generator: inputs may be large."""

    def trace(self, data: bytes, method: str) -> Trace:
        """Run `data` and log its comparisons."""
