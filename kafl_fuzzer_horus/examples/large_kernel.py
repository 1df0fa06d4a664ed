"""The large example kernel: more subsystems, UBSAN, and gates that re-open fixed bugs.

Its gates and harnesses are added here, beside the agent's patch and not in it, so that
`kafl install-agent` cannot put them into anybody's tree.
"""

import re
import shutil
from pathlib import Path

from kafl_fuzzer_horus.build import linux_source, needs, patching
from kafl_fuzzer_horus.build.agent_patch import AGENT, HOOKS, KBUILD, agent_patch, agent_sources
from kafl_fuzzer_horus.build.cache import cache_folder, cached_build, is_cached, work_tree
from kafl_fuzzer_horus.build.kernel import build_kernel, check_folders
from kafl_fuzzer_horus.build.linux_source import EXAMPLE_LINUX
from kafl_fuzzer_horus.build.patching import END, START, Hook, Patch
from kafl_fuzzer_horus.build.toolchain import require
from kafl_fuzzer_horus.examples.bugs.table import BUGS

USER_SOURCES = AGENT / "large/user"

_NAME = "large-kernel"
_SOURCES = AGENT / "large"
_CONFIG = _SOURCES / "large.config"
_HOME = "kernel/horus_large"


def large_kernel() -> Path:
    """The folder with its bzImage and vmlinux, which are built if need be."""
    return cached_build(_NAME, _inputs(), _build)


def is_built() -> bool:
    return is_cached(_NAME, _inputs())


def _additions() -> Patch:
    sources = [_SOURCES / "reopened.c", *sorted(_SOURCES.glob("harnesses/*.c"))]
    objects = "".join(f"obj-y += {file.stem}.o\n" for file in sources)
    names = "".join(f'REOPENED({bug.identifier}, "{bug.name}")\n' for bug in BUGS)
    files: dict[str, Path | bytes] = {
        "include/linux/horus_reopened.h": _SOURCES / "horus_reopened.h",
        f"{_HOME}/Makefile": f"ccflags-y += -I$(srctree)\n{objects}".encode(),
        f"{_HOME}/reopened_list.h": names.encode(),
        **{f"{_HOME}/{file.name}": file for file in sources},
    }
    gates = [gate.hook(bug.identifier) for bug in BUGS for gate in bug.gates]
    gated = sorted({gate.path for gate in gates})
    includes = [Hook(path, START, "#include <linux/horus_reopened.h>") for path in gated]
    return Patch(files, [Hook("kernel/Makefile", END, "obj-y += horus_large/"), *includes, *gates])


def _inputs() -> list[Path | str]:
    recipes = [
        Path(__file__).parents[1] / "build" / name for name in ("agent_patch.py", "kernel.py")
    ]
    additions = _additions()
    files = [each if isinstance(each, Path) else each.decode() for each in additions.files.values()]
    hooks = repr([*HOOKS, *additions.hooks])
    return [EXAMPLE_LINUX.identity(), hooks, *recipes, *agent_sources(), KBUILD, _CONFIG, *files]


def _build(products: Path) -> None:
    check_folders(cache_folder())
    require("Building the large example kernel", needs.EXAMPLE_KERNEL)
    work = work_tree(_NAME, [EXAMPLE_LINUX.identity()], _unpack)
    tree, output = work / "linux", work / "build"
    agent, additions = agent_patch(tree), _additions()
    patching.apply(
        tree, Patch({**agent.files, **additions.files}, [*agent.hooks, *additions.hooks])
    )
    options = re.findall(r"(?m)^CONFIG_.*", _CONFIG.read_text())
    for product in (build_kernel(tree, output, enable=options), output / "vmlinux"):
        shutil.copy(product, products)


def _unpack(work: Path) -> None:
    (work / "linux").mkdir()
    linux_source.unpack(EXAMPLE_LINUX.tarball(), work / "linux")
