"""kAFL's own parser, analysis and Redqueen stage, as the baseline of `kafl bench redqueen`."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from kafl_fuzzer_horus.upstream.names import kafl
from kafl_fuzzer_horus.vm.executor import Executor


class KaflBaseline:
    """Stands in for kAFL's worker. Inputs run in our loop, which is faster than kAFL's."""

    pid = 0
    logger = logging.getLogger(__name__)
    statistics = SimpleNamespace(event_stage=lambda *_: None, event_method=lambda *_: None)

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._folder = TemporaryDirectory(prefix="horus-bench-")
        config = SimpleNamespace(
            workdir=self._folder.name, redqueen=True, dict=None, radamsa_path=None
        )
        self._files = kafl("technique.redqueen.workdir:RedqueenWorkdir")(self.pid, config)
        self._files.init_dir()
        Path(self._files.redqueen()).symlink_to(executor.vm.files.text_log.path)
        self._logic = kafl("worker.state_logic:FuzzingStateLogic")(self, config)

    def retrieve(self, data: bytes) -> None:
        gatherer = kafl("technique.redqueen.mod:RedqueenInfoGatherer")()
        gatherer.make_paths(self._files)
        gatherer.get_info(data)
        parser = kafl("technique.redqueen.parser:RedqueenInfo")()
        parser.load(1, False, gatherer.collected_infos_path)

    def run_stage(self, data: bytes) -> None:
        node = {"id": 0, "state": {"name": "redq/grim"}}
        self._logic.init_stage_info(node)
        self._logic.handle_redqueen(data, node)

    def execute(self, data: bytes, _: object) -> tuple[Any, bool]:
        path = self._executor.run(bytes(data[: self._executor.max_input]), "redq_mutate")
        return SimpleNamespace(hash=lambda: f"{path:016x}"), False

    def execute_redqueen(self, data: bytes) -> bool:
        self._executor.run(bytes(data[: self._executor.max_input]), "redq_trace", traced=True)
        return True
