"""The guests and inputs that the benchmarks run."""

from pathlib import Path
from random import Random
from typing import NamedTuple

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.install.bare_guest import build_bare_guest
from kafl_fuzzer_horus.install.examples import EXAMPLES, prepare
from kafl_fuzzer_horus.install.portable_vm import portable_vm
from kafl_fuzzer_horus.vm.config import VmConfig

_SYNTHETIC = {f"comparisons-{count}": count for count in (100, 1000, 10_000, 100_000)}
_STAGE_COMPARISONS_MAX = 10_000  # beyond it, the baseline's stage takes minutes
_INPUT_BYTES = 4096
_COMPARISON_BYTES = 4 << 20  # holds the largest log

WORKLOADS = (*EXAMPLES, *_SYNTHETIC)


class Workload(NamedTuple):
    name: str
    vm: VmConfig
    data: bytes
    with_stage: bool = True


def prepare_workload(name: str, folder: Path) -> Workload:
    """A guest that has to be built for it goes into `folder`."""
    if name not in WORKLOADS:
        raise HorusError(f"there is no example '{name}'; there are: {', '.join(WORKLOADS)}")
    noise = Random(0).randbytes(_INPUT_BYTES)
    if count := _SYNTHETIC.get(name):
        source = Path(__file__).with_name("comparisons.c")
        flags = [f"-DCOMPARISONS={count}", f"-DHORUS_COMPARISON_BYTES={_COMPARISON_BYTES}"]
        kernel = build_bare_guest([source], folder / name, flags)
        config = VmConfig(portable_vm(), kernel, machine="microvm", memory_mb=64)
        return Workload(name, config, noise, count <= _STAGE_COMPARISONS_MAX)
    example = prepare(name)
    config = VmConfig(
        portable_vm(),
        example.kernel,
        example.initrd,
        harness=example.harness,
        machine="microvm",
        memory_mb=example.memory_mb,
    )
    return Workload(name, config, example.seeds[0][: config.max_input] if example.seeds else noise)
