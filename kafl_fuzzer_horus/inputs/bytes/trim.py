"""Cuts out of an input what does not change its path."""

from collections.abc import Iterable, Sequence

from kafl_fuzzer_horus.vm.runner import Runner

_PIECES = 16
_TAIL_ROUNDS = 4
_ROUNDS = 2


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
