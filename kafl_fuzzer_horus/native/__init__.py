"""What happens once per execution, in C. The structures come from the C headers."""

from kafl_fuzzer_horus.native._native import ffi, lib

__all__ = ["ffi", "lib"]
