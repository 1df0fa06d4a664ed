"""Puts Horus's Redqueen stage in the place of kAFL's."""

import time
import zlib
from collections.abc import Iterable
from typing import Any

from kafl_fuzzer_horus.stages.redqueen.solver import Solver
from kafl_fuzzer_horus.upstream.names import kafl, wrap
from kafl_fuzzer_horus.vm.runner import Trace


class _KaflRunner:
    """Every input goes through kAFL's own loop, which saves what is new."""

    def __init__(self, logic: Any) -> None:
        self._logic = logic
        self._worker = logic.worker
        self.max_input: int = logic.worker.payload_limit

    def run_batch(self, inputs: Iterable[bytes], method: str) -> list[int]:
        return [self._run(data, method) for data in inputs]

    def trace(self, data: bytes, method: str) -> Trace:
        # With PT, a plain run finds the comparison sites, and only it gives coverage.
        if not (path := self._run(data, method)):
            return Trace(0, memoryview(b""), 0, 0)
        qemu = self._worker.q
        timeout = qemu.get_timeout()
        qemu.set_timeout(self._worker.t_hard)
        self._worker.execute_redqueen(data)
        qemu.set_timeout(timeout)
        return Trace(path, *qemu.horus.comparisons())

    def _run(self, data: bytes, method: str) -> int:
        result, _ = self._logic.execute(data, method)
        return int(result.hash(), 16) | 1 if result.is_regular() else 0


def use_horus_redqueen(seed: int) -> None:
    add_to_dictionary = kafl("technique.havoc_handler:add_to_redqueen_dict")

    def handle(_: object, logic: Any, payload: bytes, metadata: object) -> None:
        started = time.time()
        if not hasattr(logic, "horus_stage"):
            logic.horus_stage = Solver(_KaflRunner(logic), seed + logic.worker.pid)
        for constant in logic.horus_stage.run(bytes(payload)):
            # kAFL files them by comparison site, and tries only the first few of each.
            add_to_dictionary(zlib.crc32(constant), constant)
        logic.redqueen_time += time.time() - started

    wrap("worker.state_logic:FuzzingStateLogic.handle_redqueen", handle)
