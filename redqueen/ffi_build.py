"""Builds `redqueen._native`. setup.py runs it from the top of the source tree."""

from pathlib import Path

from cffi import FFI

import cdef

ffi = FFI()
ffi.cdef(cdef.declarations(["horus_abi.h", "redqueen.h"]))
ffi.set_source(
    "redqueen._native",
    '#include "redqueen.h"',
    sources=sorted(map(str, Path("redqueen").glob("*.c"))),
    depends=[*map(str, Path("redqueen").glob("*.h")), "agent/horus_abi.h"],
    include_dirs=cdef.INCLUDE_DIRS,
    extra_compile_args=cdef.COMPILE_FLAGS,
)
