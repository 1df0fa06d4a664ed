"""Runs saved inputs again, and judges them as a campaign does."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.input_files import read_start
from kafl_fuzzer_horus.stages.executor import Executor, Outcome
from kafl_fuzzer_horus.stubs.operations import Operations
from kafl_fuzzer_horus.text import printable
from kafl_fuzzer_horus.triage.ignored import IgnoredTitles
from kafl_fuzzer_horus.triage.report import title
from kafl_fuzzer_horus.vm.config import VmConfig
from kafl_fuzzer_horus.vm.coverage import Edges
from kafl_fuzzer_horus.vm.machine import Result, Vm

_INPUTS_AT_ONCE = 256


class Verdict(NamedTuple):
    kind: str
    title: str  # empty if the run ended normally
    log: str


def verdict(result: Result, message: bytes, output: bytes) -> Verdict:
    if result.kind == "regular":
        return Verdict(result.kind, "", printable(output))
    return Verdict(result.kind, title(result.kind, message, output), printable(output + message))


def read_input(file: Path, config: VmConfig) -> bytes:
    data = read_start(file, config.max_input + 1)
    if len(data) > config.max_input:
        raise HorusError(
            f"{file} is over the limit of {config.max_input} bytes: raise --payload-size"
        )
    return data


class Replayer:
    def __init__(self, vm: Vm) -> None:
        self.vm = vm
        self._collect: Callable[[Outcome], object] = id
        self.executor = Executor(vm, self, outlives_aborts=True)
        self.operations = Operations.of(vm)

    def run(self, data: bytes) -> Verdict:
        outcomes: list[Outcome] = []
        self._collect = outcomes.append
        if self.executor.run(data, "replay"):
            return verdict(Result.SUCCESS, b"", self.vm.output.text())
        return verdict(outcomes[-1].result, outcomes[-1].message, outcomes[-1].output)

    def reproduce(self, files: Sequence[Path], wanted: str) -> tuple[Path, Verdict]:
        """The first input to give that title, or else the first to fail, or else the first."""
        tried = []
        for file in files:
            tried.append((file, self.run(read_input(file, self.vm.config))))
            if tried[-1][1].title == wanted:
                return tried[-1]
        return max(tried, key=lambda each: bool(each[1].title))

    def run_many(self, inputs: Iterable[bytes]) -> Iterator[Outcome]:
        """Gives only those that fail, or add to `vm.seen`."""
        remaining = iter(inputs)
        outcomes: list[Outcome] = []
        self._collect = outcomes.append
        while self.executor.run_batch(islice(remaining, _INPUTS_AT_ONCE), "replay"):
            yield from outcomes
            outcomes.clear()

    def paths(self, inputs: Iterable[bytes]) -> list[int]:
        """A hash of each one's coverage, or 0 if it fails."""
        self._collect = id
        return self.executor.run_batch(inputs, "replay")

    # What the executor asks of its observer.

    def found(self, outcome: Outcome) -> None:
        self._collect(outcome)

    def is_new_timeout(self, edges: Edges) -> bool:
        return True

    def allowance(self) -> int:
        return sys.maxsize


@contextmanager
def replayer(config: VmConfig, ignored: Sequence[str]) -> Iterator[Replayer]:
    """Boots the guest. Each input starts from the snapshot, whatever --reload says."""
    with Vm(replace(config, reload=1), listener=IgnoredTitles(ignored)) as vm:
        yield Replayer(vm)
