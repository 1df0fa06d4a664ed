"""A small kernel with LKDTM, the usual detectors and the planted bugs of detectors.c."""

import shutil

from kernel.campaigns import PLANTED

from kafl_fuzzer_horus.build import kernel, linux_source, patching
from kafl_fuzzer_horus.build.agent_patch import HOOKS, KBUILD, agent_patch, agent_sources
from kafl_fuzzer_horus.build.cache import cached_build, work_tree

NAME = "test-detectors"
HARNESSES = [PLANTED / "detectors.c"]
CONFIG = PLANTED / "detectors.config"


def detector_kernel():
    """The folder with its bzImage and vmlinux."""
    tarball = linux_source.debian_tarball("6.1")

    def unpack(work):
        (work / "linux").mkdir()
        linux_source.unpack(tarball, work / "linux")

    def build(products):
        work = work_tree(NAME, [str(tarball)], unpack)
        tree, output = work / "linux", work / "build"
        patching.apply(tree, agent_patch(tree, HARNESSES))
        options = [line for line in CONFIG.read_text().splitlines() if line.startswith("CONFIG_")]
        for product in (kernel.build_kernel(tree, output, enable=options), output / "vmlinux"):
            shutil.copy(product, products)

    inputs = [str(tarball), repr(HOOKS), *agent_sources(), KBUILD, CONFIG, *HARNESSES]
    return cached_build(NAME, inputs, build)
