from collections.abc import Mapping
from typing import Any

NESTING_MAX: int
SHAPE_NUMBER: int
SHAPE_ARRAY: int
SHAPE_REFERENCE: int
SHAPE_RECORD: int

class Shape:
    """A number's `name` is its code in the struct module."""

    size: int
    fields: dict[str, tuple[int, Shape]]  # of a record, each with its offset
    dtype_spec: Any
    def __init__(
        self, kind: int, name: str, size: int, dtype_spec: Any, element: Shape = ..., /
    ) -> None: ...

class Reading:
    def __init__(self, mapping: memoryview, /) -> None: ...
    def end(self) -> bool:
        """Revokes its views. True if some could not be, and `mapping` is now their private copy."""

class Record:
    def __getattr__(self, field: str) -> Any: ...

class Elements: ...

def read_root(reading: Reading, record: Shape, stub_name: str, /) -> Record: ...
def write_root(
    mapping: memoryview,
    touched: memoryview,
    record: Shape,
    stub_name: str,
    value: Mapping[str, Any],
    /,
) -> None: ...
def copy_of(view: Any, /) -> Any: ...
