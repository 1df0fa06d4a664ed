"""Runs one input under gdb."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kafl_fuzzer_horus.build.toolchain import CROSS_PREFIX
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.inputs.formats import format_of
from kafl_fuzzer_horus.inputs.replayer import replayer
from kafl_fuzzer_horus.reports.report import Report
from kafl_fuzzer_horus.symbols.elf import Symbols
from kafl_fuzzer_horus.target.guest_code import GuestCode
from kafl_fuzzer_horus.vm.config import TIMEOUT_SECONDS_MAX, VmConfig
from kafl_fuzzer_horus.vm.executed import executed_code
from kafl_fuzzer_horus.vm.machine import Vm, VmLost
from kafl_fuzzer_horus.vm.output import Listener

_GDB = "gdb-multiarch" if CROSS_PREFIX else "gdb"
NEEDS = {_GDB: _GDB}

# The most that the VM takes. Guest time stands still while gdb has control.
_WALL_SECONDS = 4_000_000


def debug(
    config: VmConfig,
    ignored: Sequence[str],
    code: GuestCode,
    data: bytes,
    announce: Callable[[list[str]], None],
) -> tuple[list[Report], bytes]:
    """`announce` gets gdb's command line once the guest is ready. Also gives the last output."""
    kernel, modules = code.kernel, _loaded_modules(config, ignored, code, data)
    # The folder is closed to other users: whoever reaches gdb's socket commands QEMU's monitor.
    with tempfile.TemporaryDirectory(prefix="horus-gdb-") as folder:
        socket = Path(folder, "socket")
        unhurried = replace(config, gdb_socket=socket, wall_timeout=_WALL_SECONDS, reload=1)
        with Vm(unhurried, listener=Listener(ignored)) as vm:
            vm.timeout = TIMEOUT_SECONDS_MAX
            steps = _gdb_steps(socket, kernel, modules, config.harness)
            options = [word for step in steps for word in ("-ex", step)]
            announce([_GDB, "-q", *([str(kernel.file)] if kernel else []), *options])
            try:
                vm.run(format_of(vm).load(data))
            except VmLost as error:
                raise HorusError("the VM was ended before the run was over") from error
            return vm.reports(), vm.output.text()


def _loaded_modules(
    config: VmConfig, ignored: Sequence[str], code: GuestCode, data: bytes
) -> list[Symbols]:
    """Every boot puts them at the same addresses, so a trial run can find those."""
    if not code.has_modules:
        return []
    with replayer(replace(config, records_code=True), ignored) as trial:
        trial.run(data)
        return code.place_modules(executed_code(trial.vm.files))


def _gdb_steps(
    socket: Path, kernel: Symbols | None, modules: list[Symbols], harness: str | None
) -> Iterator[str]:
    for module in modules:
        places = " ".join(f"-s {section.name} {section.start:#x}" for section in module.sections)
        quoted = str(module.file).replace("\\", "\\\\").replace('"', '\\"')
        yield f'with confirm off -- add-symbol-file "{quoted}" {places}'
    yield f"target remote {socket}"
    if entry := kernel and _harness_entry(kernel, harness):
        yield f"tbreak {entry}"
        yield "continue"


def _harness_entry(kernel: Symbols, harness: str | None) -> str | None:
    """As gdb takes it. See HORUS_HARNESS in agent/horus.h, and agent/bare/bare.h."""
    prefix = "horus_harness_entry_"
    names = [name.removeprefix(prefix) for name in kernel.variables if name.startswith(prefix)]
    if harness in names or len(names) == 1:
        return f"*((void **)&horus_harness_{harness or names[0]})[1]"
    return "harness" if kernel.functions_named("harness") else None
