"""What happens once per execution, in C. The structures come from the C headers."""

from typing import Any

from kafl_fuzzer_horus.native._native import ffi, lib

__all__ = ["c_bytes", "ffi", "lib"]


def c_bytes(data: bytes) -> tuple[Any, int]:
    """As a struct horus_bytes."""
    return ffi.from_buffer("uint8_t[]", data), len(data)
