"""How often a stock QEMU can go back to a snapshot of the same guest, with no run in between."""

import json
import subprocess
import time
from pathlib import Path

from kafl_fuzzer_horus.bench.workloads import Workload, one_core
from kafl_fuzzer_horus.build import toolchain
from kafl_fuzzer_horus.build.portable_vm import PROGRAM
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.text import one_line
from kafl_fuzzer_horus.vm.config import MACHINES

_BOOT_SECONDS = 3


def loadvm_rate(workload: Workload, seconds: float, folder: Path) -> float:
    toolchain.require("--loadvm", {PROGRAM: "qemu-system-x86", "qemu-img": "qemu-utils"})
    create = ["qemu-img", "create", "-q", "-f", "qcow2", "states", "1M"]
    subprocess.run(create, cwd=folder, check=True)
    vm = workload.vm
    command = [PROGRAM, "-nodefaults", "-display", "none", "-qmp", "stdio"]
    command += ["-machine", MACHINES["microvm"], "-m", str(vm.memory_mb)]
    command += ["-drive", "if=none,file=states", "-kernel", str(vm.kernel), "-append", "nokaslr"]
    pipe = subprocess.PIPE
    with (
        one_core(),
        subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe) as qemu,
    ):
        try:
            _ask(qemu, "qmp_capabilities")
            time.sleep(_BOOT_SECONDS)
            _ask(qemu, "stop")
            _monitor(qemu, "savevm start")
            count, start = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < seconds:
                _monitor(qemu, "loadvm start")
                count += 1
            return count / elapsed
        finally:
            qemu.kill()


def _monitor(qemu: subprocess.Popen[bytes], line: str) -> None:
    if complaint := _ask(qemu, "human-monitor-command", **{"command-line": line}):
        raise HorusError(f"{PROGRAM} cannot do {line}: {one_line(str(complaint))}")


def _ask(qemu: subprocess.Popen[bytes], command: str, **arguments: str) -> object:
    assert qemu.stdin and qemu.stdout and qemu.stderr
    qemu.stdin.write(json.dumps({"execute": command, "arguments": arguments}).encode())
    qemu.stdin.flush()
    for reply in map(json.loads, qemu.stdout):
        if "return" in reply or "error" in reply:
            return reply.get("return") or reply.get("error")
    raise HorusError(f"{PROGRAM} exited: {one_line(qemu.stderr.read())}")
