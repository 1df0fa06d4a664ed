"""Builds the C extensions. Everything else is in pyproject.toml."""

import sys
from pathlib import Path

from setuptools import Extension, setup

sys.path.insert(0, str(Path(__file__).parent))

import cdef
from kafl_fuzzer_horus.build import needs, toolchain
from kafl_fuzzer_horus.build.distribution import remedy

if toolchain.missing(needs.EXTENSIONS):
    sys.exit(f"Horus needs more packages: {remedy(toolchain.missing(needs.everything()))}")

STUBS = Path("kafl_fuzzer_horus/stubs")

setup(
    cffi_modules=["redqueen/ffi_build.py:ffi", "kafl_fuzzer_horus/native/ffi_build.py:ffi"],
    # On Python's own C interface: through cffi, one field costs more than a whole transfer should.
    ext_modules=[
        Extension(
            "kafl_fuzzer_horus.stubs._views",
            sources=sorted(map(str, STUBS.glob("*.c"))),
            depends=[*map(str, STUBS.glob("*.h")), "agent/horus_stub.h", "redqueen/bits.h"],
            include_dirs=cdef.INCLUDE_DIRS,
            extra_compile_args=cdef.COMPILE_FLAGS,
        )
    ],
)
