"""Building the agent and its harnesses as a module, for a kernel that is not to be rebuilt."""

from collections.abc import Sequence
from pathlib import Path

from kafl_fuzzer_horus.build import kernel, patching
from kafl_fuzzer_horus.build.agent_patch import (
    AGENT,
    KBUILD,
    agent_sources,
    checked_harnesses,
    public_headers,
)
from kafl_fuzzer_horus.errors import HorusError


def build_module(headers: Path, harnesses: Sequence[Path], output: Path) -> Path:
    """Build horus.ko in `output`. `headers` is a folder like /lib/modules/VERSION/build."""
    kernel.check_folders(headers, output)
    if not (headers / "Module.symvers").is_file():
        raise HorusError(
            f"{headers} has no Module.symvers: name the folder that this kernel's modules are "
            "built against, such as /usr/src/linux-headers-VERSION"
        )
    files: dict[str, Path | bytes] = {
        "Kbuild": KBUILD / "module.mk",
        "module.lds": KBUILD / "module.lds",
        "checked_builtins.mk": KBUILD / "checked_builtins.mk",
        **public_headers(),
        "include/asm/kafl-agent.h": AGENT / "kafl-agent.h",
        **{file.name: file for file in agent_sources()},
        **{f"harnesses/{file.name}": file for file in checked_harnesses(harnesses)},
    }
    patching.apply(output, patching.Patch(files))
    objects = " ".join(f"harnesses/{file.stem}.o" for file in harnesses)
    arguments = [f"M={output.resolve()}", f"HORUS_HARNESSES={objects}", "modules"]
    kernel.make("Building the agent's module", headers, *arguments)
    return output / "horus.ko"
