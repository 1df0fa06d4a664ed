"""The operations that a structured harness declares, and inputs as programs of them."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.native import c_bytes, ffi, lib
from kafl_fuzzer_horus.stubs.layout import layout_of
from kafl_fuzzer_horus.stubs.stub import Stub
from kafl_fuzzer_horus.text import one_line
from kafl_fuzzer_horus.vm.guest_memory import GuestMemory, RegionKind
from kafl_fuzzer_horus.vm.machine import Vm
from kafl_fuzzer_horus.vm.transport import HorusTransport

_STEP_BYTES_MAX = 1 + 8 * lib.HORUS_FIELDS_MAX  # but for fields of bytes
_DECIMAL_BELOW = 10_000


class Operations:
    @classmethod
    def of(cls, vm: Vm) -> Self | None:
        """None if the guest takes flat bytes. Call it before the first run."""
        if not isinstance(vm.transport, HorusTransport):
            return None
        memory = vm.transport.memory
        wanted = (RegionKind.STUB, lib.HORUS_PROGRAM_STUB)
        return cls(memory) if any(chunk[:2] == wanted for chunk in memory.chunks) else None

    def __init__(self, memory: GuestMemory) -> None:
        layout = layout_of(ffi, "struct horus_program_stub")
        self._stub = Stub(memory, lib.HORUS_PROGRAM_STUB, layout)
        declared = self._stub.read().types
        if not 0 < len(declared) <= lib.HORUS_OPERATION_TYPES_MAX:
            raise HorusError(
                f"the harness declares {len(declared)} operations, "
                f"and there can be 1 to {lib.HORUS_OPERATION_TYPES_MAX}"
            )
        self._types = ffi.from_buffer("struct horus_operation_type[]", bytes(declared.raw))
        self.type_count = len(self._types)
        self.native = (self._types, self.type_count)

    def results(self) -> list[int]:
        """Of the last run's steps, as far as they returned. Empty if the guest wrecked them."""
        try:
            return list(self._stub.read().results[: lib.HORUS_STEPS_MAX])
        except HorusError:
            return []

    def step_count(self, data: bytes) -> int:
        return len(self._decode(data))

    def without(self, data: bytes, place: int) -> bytes:
        out = ffi.new("uint8_t[]", len(data) + _STEP_BYTES_MAX)
        size = lib.horus_program_without(self.native, c_bytes(data), place, out, len(out))
        return bytes(ffi.buffer(out, size))

    def describe(self, data: bytes, results: Sequence[int]) -> Iterator[str]:
        """A line for each step."""
        for place, step in enumerate(self._decode(data)):
            declared = self._types[step.type]
            fields = ", ".join(
                f"{_text(kind.name)}={_value(kind, field)}"
                for kind, field in zip(declared.fields, step.fields, strict=True)
                if kind.kind
            )
            name = f"r{place} = " if declared.makes else ""
            outcome = results[place] if place < len(results) else "no result"
            yield f"{name}{_text(declared.name)}({fields}) -> {outcome}"

    def _decode(self, data: bytes) -> Any:
        """The steps point into `data`, and last until the next call."""
        self._steps = steps = ffi.new("struct horus_step[]", lib.HORUS_STEPS_MAX)
        return steps[0 : lib.horus_decode_program(*self.native, data, len(data), steps)]


def _text(characters: Any) -> str:
    return one_line(ffi.string(characters))


def _value(kind: Any, field: Any) -> str:
    match kind.kind:
        case lib.HORUS_FIELD_CHOICE:
            return f'"{_text(kind.choices[field.number])}"'
        case lib.HORUS_FIELD_BYTES:
            return repr(ffi.buffer(field.data, field.number)[:])
        case lib.HORUS_FIELD_RESULT:
            return "-1" if field.number == lib.HORUS_NO_SOURCE else f"r{field.number}"
        case lib.HORUS_FIELD_NUMBER if field.number < _DECIMAL_BELOW:
            return str(field.number)
    return hex(field.number)
