"""What a campaign is asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kafl_fuzzer_horus.stages.stage import StageOptions
from kafl_fuzzer_horus.vm.config import VmConfig


@dataclass(frozen=True)
class Settings:
    vm: VmConfig
    workdir: Path | None  # for the files that a guest dumps
    workers: int = 1
    seeds: Sequence[bytes] = ()
    dictionary: Sequence[bytes] = ()
    random_seed: int = 0
    stages: StageOptions = StageOptions()  # noqa: RUF009
    ignored_titles: Sequence[str] = ()
    stop_on_finding: bool = False
    soft_timeout: float = 0.001
    kickstart: int = 256
    cpu_offset: int | None = None
    abort_seconds: float | None = None
    abort_execs: int | None = None
