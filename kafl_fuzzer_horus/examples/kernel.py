"""The KASAN kernel that the bundled examples run in, made as `kafl install-agent` makes any."""

import shutil
from pathlib import Path

from kafl_fuzzer_horus.build import linux_source, needs, patching
from kafl_fuzzer_horus.build.agent_patch import AGENT, HOOKS, KBUILD, agent_patch, agent_sources
from kafl_fuzzer_horus.build.cache import cache_folder, cached_build, is_cached, work_tree
from kafl_fuzzer_horus.build.kernel import build_kernel, check_folders
from kafl_fuzzer_horus.build.linux_source import EXAMPLE_LINUX
from kafl_fuzzer_horus.build.toolchain import require

_NAME = "example-kernel"


def example_kernel() -> Path:
    """The folder with its bzImage and vmlinux, which are built if need be."""
    return cached_build(_NAME, _inputs(), _build)


def is_built() -> bool:
    return is_cached(_NAME, _inputs())


def _inputs() -> list[Path | str]:
    recipes = [
        Path(__file__).parents[1] / "build" / name for name in ("agent_patch.py", "kernel.py")
    ]
    sources = [*agent_sources(), KBUILD, AGENT / "harnesses"]
    return [EXAMPLE_LINUX.identity(), repr(HOOKS), *recipes, *sources]


def _build(products: Path) -> None:
    check_folders(cache_folder())
    require("Building the example kernel", needs.EXAMPLE_KERNEL)
    work = work_tree(_NAME, [EXAMPLE_LINUX.identity()], _unpack)
    tree, output = work / "linux", work / "build"
    patching.apply(tree, agent_patch(tree, examples=True))
    for product in (build_kernel(tree, output), output / "vmlinux"):
        shutil.copy(product, products)


def _unpack(work: Path) -> None:
    (work / "linux").mkdir()
    linux_source.unpack(EXAMPLE_LINUX.tarball(), work / "linux")
