"""Cuts out of flat bytes what a path, or a finding, can do without."""

from collections.abc import Iterable, Iterator, Sequence

from kafl_fuzzer_horus.inputs.format import Predicate
from kafl_fuzzer_horus.vm.runner import Runner

_PIECES = 16
_TAIL_ROUNDS = 4
_ROUNDS = 2
# Up to this size, every stretch of bytes is tried and not only aligned ones.
_SMALL_BYTES = 64


def trim(runner: Runner, data: bytes, path: int) -> bytes:
    """Takes at most about a hundred executions, whatever the size."""
    data = _trim_tail(runner, data, path)
    for round_number in range(1, _ROUNDS + 1):
        size = max(len(data) // (_PIECES * round_number), 4)
        data = _trim_middle(runner, data, path, size)
    return data


def _trim_tail(runner: Runner, data: bytes, path: int) -> bytes:
    """Narrows the shortest length that keeps the path, eight ways at a time."""
    too_short = 0
    for _ in range(_TAIL_ROUNDS):
        step = max((len(data) - too_short) // 8, 1)
        lengths = range(too_short + step, len(data), step)
        kept = _keeping(runner, (data[:length] for length in lengths), path, "trim")
        if not lengths:
            break
        first = kept[0] if kept else len(lengths)
        data = data[: lengths[first]] if kept else data
        too_short = lengths[first - 1] if first else too_short
    return data


def _trim_middle(runner: Runner, data: bytes, path: int, size: int) -> bytes:
    starts = range(0, len(data) - size, size)
    singles = (_without(data, [start], size) for start in starts)
    spare = [starts[index] for index in _keeping(runner, singles, path, "trim_center")]
    # From the end, so that each cut leaves the offsets of those still to come alone.
    joint = (_without(data, spare[first:], size) for first in range(len(spare)))
    kept = _keeping(runner, joint, path, "trim_center")
    return _without(data, spare[kept[0] :], size) if kept else data


def _keeping(runner: Runner, inputs: Iterable[bytes], path: int, method: str) -> list[int]:
    return [index for index, each in enumerate(runner.run_batch(inputs, method)) if each == path]


def _without(data: bytes, starts: Sequence[int], size: int) -> bytes:
    bounds = zip([0, *(start + size for start in starts)], [*starts, len(data)], strict=True)
    return b"".join(data[start:end] for start, end in bounds)


def shrink(data: bytes, holds: Predicate) -> Iterator[bytes]:
    """Ever simpler inputs for which `holds`. No single byte of the last can go, or become zero."""
    before = None
    while data != before:
        before = data
        for edit in (lambda size: b"", bytes):
            for size in _stretch_sizes(len(data)):
                step = 1 if len(data) <= _SMALL_BYTES else size
                for end in range(len(data), 0, -step):
                    start = max(end - size, 0)
                    if end > len(data) or (filling := edit(end - start)) == data[start:end]:
                        continue
                    if holds(candidate := data[:start] + filling + data[end:]):
                        yield (data := candidate)


def _stretch_sizes(length: int) -> Iterable[int]:
    if length <= _SMALL_BYTES:
        return range(length, 0, -1)
    return (1 << power for power in range(length.bit_length(), -1, -1))
