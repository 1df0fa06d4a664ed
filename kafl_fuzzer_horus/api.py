"""Horus for other fuzzers and scripts. docs/api.md describes it."""

from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.install.portable_vm import portable_vm
from kafl_fuzzer_horus.stubs.layout import read_layout
from kafl_fuzzer_horus.stubs.stub import Stub
from kafl_fuzzer_horus.stubs.views import StaleView, copy_of
from kafl_fuzzer_horus.triage.replay import verdict
from kafl_fuzzer_horus.vm.config import VmConfig, check_kernel
from kafl_fuzzer_horus.vm.coverage import edge_indices
from kafl_fuzzer_horus.vm.machine import Vm, VmLost
from kafl_fuzzer_horus.vm.qemu_nyx import is_qemu_nyx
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
        if example:
            from kafl_fuzzer_horus.install.examples import prepare

            built = prepare(example)
            kernel, initrd = kernel or built.kernel, built.initrd
            settings = {"harness": built.harness, "memory_mb": built.memory_mb, **settings}
            settings.setdefault("machine", "pc" if qemu else "microvm")
        if not kernel:
            raise HorusError("no target given: pass a kernel or an example")
        check_kernel(Path(kernel))
        if initrd and not Path(initrd).is_file():
            raise HorusError(f"the initrd {initrd} is not a file")
        config = VmConfig(
            Path(qemu).absolute() if qemu else portable_vm(),
            Path(kernel),
            Path(initrd) if initrd else None,
            qemu_nyx=bool(qemu and is_qemu_nyx(Path(qemu).absolute(), horus=True)),
            **settings,
        )
        self._vm = Vm(config)
        self._was_traced = False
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
        """After VmLost, a new VM has taken over: write the stubs again, and carry on."""
        vm = self._vm
        if vm.pid is None:
            raise HorusError("the guest is closed")
        self._was_traced = False
        try:
            result = vm.run(data, traced=traced)
        except VmLost:
            vm.start()
            raise
        self._was_traced = traced
        return Run(*verdict(result, vm.message, vm.output.text()), vm.runtime)

    @property
    def bitmap(self) -> memoryview:
        """The hit count of each edge. It is the VM's own map, so each run changes it."""
        return memoryview(self._vm.files.bitmap.map).toreadonly()

    def edges(self) -> list[int]:
        """The indices in `bitmap` that the last run hit."""
        return edge_indices(self._vm.coverage.edges())

    def comparisons(self) -> Log:
        if not self._was_traced:
            raise HorusError("comparisons need a run with traced=True")
        return Log(self._vm.transport.comparisons().records)
