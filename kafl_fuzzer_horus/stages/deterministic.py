"""The deterministic stage, which can be put aside after any batch."""

from collections.abc import Iterator

from kafl_fuzzer_horus.native import ffi, lib
from kafl_fuzzer_horus.stages.entry import DETERMINISTIC, FINAL, CorpusEntry
from kafl_fuzzer_horus.stages.mutants import Mutants
from kafl_fuzzer_horus.stages.stage import Context, Stage, StageOptions

_METHODS = {
    lib.HORUS_FLIP_BYTES: "afl_flip_8/1",
    lib.HORUS_FLIP_BITS: "afl_flip_1/1",
    lib.HORUS_ADD: "afl_arith",
    lib.HORUS_SET_BOUNDARIES: "afl_int",
}
# As in kAFL, every byte of a shorter input is changed, whether or not it seems to matter.
_EFFECTOR_ABOVE = 128


class Deterministic(Stage):
    name = "deterministic"
    weight = 1

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._unfinished: dict[int, Iterator[bool]] = {}  # by entry

    def on_round(self, entry: CorpusEntry, payload: bytes, count: int) -> bool:
        context = self.context
        if entry.state != DETERMINISTIC or not context.owns(entry):
            return False
        batches = _batches(context.mutants, payload, entry.path, context.options, count)
        if not (has_run := next(self._unfinished.setdefault(entry.id, batches), False)):
            del self._unfinished[entry.id]
            context.advance(entry, FINAL)
        return has_run


def _batches(
    mutants: Mutants, data: bytes, path: int, options: StageOptions, count: int
) -> Iterator[bool]:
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
            yield True
        if options.effector and len(data) > _EFFECTOR_ABOVE:
            flipped = [offset for offset, is_wanted in enumerate(wanted) if is_wanted]
            for offset, flipped_path in zip(flipped, paths, strict=False):
                wanted[offset] = flipped_path != path
