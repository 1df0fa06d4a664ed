"""The compilers that a kernel can be built with."""

import re
from typing import NamedTuple

from kafl_fuzzer_horus.build.toolchain import CROSS_PREFIX, GUEST_GCC, GUEST_GCC_PACKAGE
from kafl_fuzzer_horus.errors import HorusError


class Compiler(NamedTuple):
    make_variables: tuple[str, ...]
    needs: dict[str, str]


GCC = Compiler((f"CROSS_COMPILE={CROSS_PREFIX}",), {GUEST_GCC: GUEST_GCC_PACKAGE})


def compiler_named(name: str) -> Compiler:
    """gcc or clang, with or without a version: clang-19, say. Clang comes with LLVM's tools."""
    match = re.fullmatch(r"(gcc|clang)(-\d+)?", name, re.ASCII)
    if not match:
        raise HorusError(f"--compiler takes gcc, clang, or a name like clang-19, not '{name}'")
    version = match[2] or ""
    if match[1] == "clang":
        tools = {"clang": "clang", "ld.lld": "lld", "llvm-ar": "llvm"}
        needs = {tool + version: package + version for tool, package in tools.items()}
        return Compiler((f"LLVM={version or 1}",), needs)
    if not version:
        return GCC
    program, package = GUEST_GCC + version, GUEST_GCC_PACKAGE.replace("gcc", name)
    return Compiler((*GCC.make_variables, f"CC={program}"), {program: package})
