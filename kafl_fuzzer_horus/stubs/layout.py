"""What a stub's fields are and where they lie, taken from the C header that declares them."""

import re
import subprocess
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.stubs._views import (
    SHAPE_ARRAY,
    SHAPE_NUMBER,
    SHAPE_RECORD,
    SHAPE_REFERENCE,
    Shape,
)

_STANDARD_HEADERS = ["stdbool.h", "stddef.h", "stdint.h", "string.h", "linux/types.h"]
_KERNEL_TYPES = [
    f"-D{prefix}{sign}{bits}={'u' * (sign == 'u')}int{bits}_t"
    for prefix in ("", "__")
    for sign in "us"
    for bits in (8, 16, 32, 64)
]
_SIGNED_CODES = {1: "b", 2: "h", 4: "i", 8: "q"}
_CODES = {"float": "f", "double": "d", "_Bool": "?", "char": "B"}
_NO_FIXED_WIDTH = {"long", "unsigned long", "size_t", "ssize_t", "intptr_t", "uintptr_t"}
_REFERENCE_DTYPE = [("offset", "<u4"), ("length", "<u4")]


def read_layout(header: Path, record: str) -> Shape:
    """`record` is a type that `header` declares, such as "struct request"."""
    from cffi import FFI, CDefError, FFIError

    declarations = FFI()
    try:
        declarations.cdef(_preprocessed(header))
        return layout_of(declarations, record)
    except (CDefError, FFIError, TypeError, ValueError) as error:
        raise HorusError(f"cannot read {record} from {header}: {error}") from error


def layout_of(declarations: Any, record: str) -> Shape:
    """The same, from a cffi FFI."""
    ctype = declarations.typeof(record)
    if ctype.kind != "struct":
        raise HorusError(f"{record} is not a struct")
    return _Shapes(declarations).of(ctype, record)


def _preprocessed(header: Path) -> str:
    """cffi knows the standard types by itself, so their headers are empty here."""
    agent = files("kafl_fuzzer_horus") / "sources/agent"
    with TemporaryDirectory() as folder:
        Path(folder, "linux").mkdir()
        for name in _STANDARD_HEADERS:
            Path(folder, name).touch()
        Path(folder, "linux/horus_stub.h").write_text("#include <horus_stub.h>")
        flags = ["-E", "-nostdinc", "-DHORUS_LAYOUT_ONLY", "-D_Static_assert(...)=", "-xc"]
        done = subprocess.run(
            ["cc", *flags, *_KERNEL_TYPES, f"-I{folder}", f"-I{agent}", header.absolute()],
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    if done.returncode:
        raise ValueError(done.stderr.strip())
    return re.sub(r"^\s*;$", "", done.stdout, flags=re.MULTILINE)


def _number(code: str, size: int) -> Shape:
    return Shape(SHAPE_NUMBER, code, size, f"<{code}")


class _Shapes:
    def __init__(self, declarations: Any) -> None:
        self._ffi = declarations
        self._layouts: dict[Any, Shape] = {}

    def of(self, ctype: Any, name: str) -> Shape:
        size = self._ffi.sizeof(ctype)
        if ctype.kind == "struct":
            return self._layouts.get(ctype) or self._layout(ctype, size)
        if ctype.kind == "array" and size:
            element = self.of(ctype.item, name)
            return Shape(SHAPE_ARRAY, name, size, (element.dtype_spec, ctype.length), element)
        if ctype.kind == "union" and (target := dict(ctype.fields).get("horus_of")):
            element = self.of(target.type.item, name)
            return Shape(SHAPE_REFERENCE, name, size, _REFERENCE_DTYPE, element)
        if ctype.cname in _CODES:
            return _number(_CODES[ctype.cname], size)
        if ctype.kind in ("primitive", "enum") and size in _SIGNED_CODES:
            if ctype.cname in _NO_FIXED_WIDTH:
                raise HorusError(f"{name} is a {ctype.cname}: use a type of fixed width")
            is_signed = int(self._ffi.cast(ctype, -1)) < 0
            return _number(_SIGNED_CODES[size] if is_signed else _SIGNED_CODES[size].upper(), size)
        raise HorusError(
            f"{name} is a {ctype.cname}: a stub holds numbers, structs, arrays and HORUS_REF()s"
        )

    def _layout(self, ctype: Any, size: int) -> Shape:
        layout = self._layouts[ctype] = Shape(SHAPE_RECORD, ctype.cname, size, [])
        end, last = 0, "its start"
        for name, member in [*ctype.fields, ("", None)]:
            offset = member.offset if member else size
            if offset != end or (member and member.bitsize != -1) or not ctype.fields:
                raise HorusError(
                    f"{ctype.cname} has padding, bit fields or a union after {last}, which "
                    "compilers lay out in different ways: fill each gap with a field"
                )
            if member:
                shape = self.of(member.type, f"{ctype.cname}: {name}")
                layout.fields[name] = offset, shape
                layout.dtype_spec.append((name, shape.dtype_spec))
                end, last = offset + shape.size, name
        return layout
