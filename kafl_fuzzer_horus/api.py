"""Horus for other fuzzers and scripts. docs/api.md describes it."""

from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

from kafl_fuzzer_horus.build.portable_vm import portable_vm
from kafl_fuzzer_horus.errors import HorusError, StaleView
from kafl_fuzzer_horus.reports.report import Report
from kafl_fuzzer_horus.stubs._views import copy_of
from kafl_fuzzer_horus.stubs.layout import read_layout
from kafl_fuzzer_horus.stubs.stub import Stub
from kafl_fuzzer_horus.text import printable
from kafl_fuzzer_horus.vm.backends.portable import PORTABLE
from kafl_fuzzer_horus.vm.backends.qemu_nyx import backend_of
from kafl_fuzzer_horus.vm.config import (
    GUEST_FILES,
    MACHINES,
    TIMEOUT_SECONDS_MAX,
    VmConfig,
    check_kernel,
)
from kafl_fuzzer_horus.vm.coverage import edge_ids, hashed_edges
from kafl_fuzzer_horus.vm.machine import Vm, VmLost
from kafl_fuzzer_horus.vm.transport import HorusTransport
from redqueen import Log

__all__ = ["Guest", "HorusError", "Run", "StaleView", "Stub", "VmLost", "copy_of"]

File = str | PathLike[str]


class Run(NamedTuple):
    kind: str  # regular, crash, kasan or timeout
    title: str  # empty if the run was regular
    log: str
    seconds: float  # of guest time


class Guest:
    """A booted guest, which starts every run from its snapshot."""

    def __init__(
        self,
        kernel: File | None = None,
        initrd: File | None = None,
        *,
        example: str | None = None,
        qemu: File | None = None,
        **settings: Any,
    ) -> None:
        """`qemu` names a patched QEMU-Nyx. `settings` are further fields of VmConfig."""
        if not (kernel or example):
            raise HorusError("no target given: pass a kernel or an example")
        given: dict[str, Any] = settings | {"kernel": kernel, "initrd": initrd}
        paths: dict[str, Any] = {name: Path(given[name]) for name in GUEST_FILES if given.get(name)}
        _check(paths, settings)
        backend = backend_of(Path(qemu).absolute(), horus=True) if qemu else PORTABLE
        program = Path(qemu).absolute() if qemu else portable_vm()
        config = VmConfig(program, backend=backend)
        if example:
            from kafl_fuzzer_horus.examples.catalogue import prepare

            config = prepare(example, for_portable_vm=False).on(program, backend)
        self._vm = Vm(replace(config, **(settings | paths)))
        self._was_traced = False
        self._bitmap: Any = None
        self._vm.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._vm.close()

    def stub(self, stub_id: int, header: File, record: str) -> Stub:
        """The stub with that id, whose root is the `record` that `header` declares."""
        transport = self._vm.transport
        if not isinstance(transport, HorusTransport):
            raise HorusError("stubs need horus=True")
        return Stub(transport.memory, stub_id, read_layout(Path(header), record))

    def run(self, data: bytes = b"", *, traced: bool = False) -> Run:
        """After an exception, a new VM has taken over: write the stubs again, and carry on."""
        vm = self._vm
        if vm.pid is None:
            raise HorusError("the guest is closed")
        self._was_traced = False
        try:
            vm.run(data, traced=traced)
        except BaseException:  # an interrupt too, which leaves the VM in the middle of a run
            vm.start()
            raise
        self._was_traced = traced
        if self._bitmap:
            vm.coverage.fold_into(self._bitmap, vm.config.bitmap_size)
        if reports := vm.reports():
            return Run(reports[0].kind, reports[0].title, reports[0].log, vm.runtime)
        return Run("regular", "", printable(vm.output.text()), vm.runtime)

    def reports(self) -> list[Report]:
        """One for each bug that the last run met. Its `Run` describes the first."""
        return self._vm.reports()

    @property
    def bitmap(self) -> memoryview:
        """Nyx's hashed map of hit counts, in which edges may collide. Each run changes it."""
        vm = self._vm
        if not self._bitmap:
            self._bitmap = vm.files.bitmap.pointer("uint8_t")
            vm.coverage.fold_into(self._bitmap, vm.config.bitmap_size)
        return memoryview(vm.files.bitmap.map).toreadonly()

    def edges(self) -> list[int]:
        """The indices in `bitmap` that the last run hit."""
        return list(hashed_edges(self._vm.coverage.edges(), self._vm.files.bitmap.size))

    def edge_ids(self) -> list[int]:
        """A number of its own for each edge that the last run hit, the same in every Guest."""
        return edge_ids(self._vm.coverage.edges())

    def comparisons(self) -> Log:
        if not self._was_traced:
            raise HorusError("comparisons need a run with traced=True")
        return Log(self._vm.transport.comparisons().records)


def _check(paths: dict[str, Path], settings: dict[str, Any]) -> None:
    for name, path in paths.items():
        if not path.exists():
            raise HorusError(f"the {name} {path} does not exist")
    if "kernel" in paths:
        check_kernel(paths["kernel"])
    if unknown := settings.keys() - {field.name for field in fields(VmConfig)}:
        raise HorusError(f"there is no setting {min(unknown)}")
    if settings.get("machine", VmConfig.machine) not in MACHINES:
        raise HorusError(f"the machine must be one of {', '.join(MACHINES)}")
    if not 0 < settings.get("wall_timeout", 1) <= TIMEOUT_SECONDS_MAX:
        raise HorusError(f"wall_timeout must be above 0 and at most {TIMEOUT_SECONDS_MAX} s")
