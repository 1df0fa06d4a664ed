"""The deterministic stage, which can be put aside after any batch."""

from collections.abc import Iterator
from typing import NamedTuple

from kafl_fuzzer_horus.native import ffi, lib
from kafl_fuzzer_horus.stages.mutants import Mutants

_METHODS = {
    lib.HORUS_FLIP_BYTES: "afl_flip_8/1",
    lib.HORUS_FLIP_BITS: "afl_flip_1/1",
    lib.HORUS_ADD: "afl_arith",
    lib.HORUS_SET_BOUNDARIES: "afl_int",
}
# As in kAFL, every byte of a shorter input is changed, whether or not it seems to matter.
_EFFECTOR_ABOVE = 128


class DeterministicOptions(NamedTuple):
    arithmetic_max: int = 34
    effector: bool = True
    skip_zero: bool = False


def walk(
    mutants: Mutants, data: bytes, path: int, options: DeterministicOptions, count: int
) -> Iterator[None]:
    """Yields after each batch of up to `count` mutants."""
    batch = mutants.batch
    wanted = bytearray(data if options.skip_zero else b"\1" * len(data))
    buffers = ffi.from_buffer("uint8_t[]", data), ffi.from_buffer("uint8_t[]", wanted)
    for phase, method in _METHODS.items():
        state = ffi.new(
            "struct horus_deterministic *", (*buffers, len(data), options.arithmetic_max, phase)
        )
        paths: list[int] = []
        while state.offset < len(data):
            lib.horus_deterministic_fill(state, batch.native, batch.capacity, count)
            mutants.run(method)
            if phase == lib.HORUS_FLIP_BYTES:
                paths += mutants.paths()
            yield
        if options.effector and len(data) > _EFFECTOR_ABOVE:
            flipped = [offset for offset, is_wanted in enumerate(wanted) if is_wanted]
            for offset, flipped_path in zip(flipped, paths, strict=False):
                wanted[offset] = flipped_path != path
