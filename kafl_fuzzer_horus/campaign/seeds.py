"""Reads a folder of seeds as people have them."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.triage.replay import read_start

SEED_BYTES_MAX = 4 << 30


class Seeds(NamedTuple):
    inputs: list[bytes]
    remarks: list[tuple[Path, str]]  # files that were cut or left out, with the reason


def read_seeds(folder: Path, max_input: int) -> Seeds:
    if not folder.exists():
        raise HorusError(f"the seed folder {folder} does not exist")
    remarks: list[tuple[Path, str]] = []
    inputs: dict[bytes, None] = {}
    files = _files(folder, remarks)
    if sum(min(_size(path), max_input) for path in files) > SEED_BYTES_MAX:
        raise HorusError(f"{folder} holds over 4 GiB of seeds: pass a smaller folder")
    for path in files:
        try:
            if not path.is_file():
                remarks.append((path, "left out: not a regular file"))
                continue
            data = read_start(path, max_input + 1)
        except OSError as error:
            remarks.append((path, f"left out: {error.strerror}"))
            continue
        if len(data) > max_input:
            remarks.append((path, f"cut to {max_input} bytes; --payload-size raises that"))
        inputs[data[:max_input]] = None
    return Seeds(sorted(inputs, key=len), remarks)


def _size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0


def _files(folder: Path, remarks: list[tuple[Path, str]]) -> list[Path]:
    if not folder.is_dir():
        return [folder]
    files: list[Path] = []
    visited = set()

    def unreadable(error: OSError) -> None:
        remarks.append((Path(error.filename), f"left out: {error.strerror}"))

    for parent, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(set(folders) - {".git"})
        files += (Path(parent, name) for name in sorted(names))
    return files
