"""Reads a folder of seeds as people have them."""

import os
from pathlib import Path
from typing import NamedTuple

from kafl_fuzzer_horus.errors import HorusError

SEED_BYTES_MAX = 4 << 30


class Seeds(NamedTuple):
    inputs: list[bytes]
    remarks: list[tuple[Path, str]]  # files that were cut or left out, with the reason


def read_seeds(folder: Path, max_input: int) -> Seeds:
    if not folder.exists():
        raise HorusError(f"the seed folder {folder} does not exist")
    remarks: list[tuple[Path, str]] = []
    inputs: dict[bytes, None] = {}
    total = 0
    for path in _files(folder, remarks):
        try:
            if not path.is_file():
                remarks.append((path, "left out: not a regular file"))
                continue
            with path.open("rb") as file:
                data = file.read(max_input + 1)
        except OSError as error:
            remarks.append((path, f"left out: {error.strerror}"))
            continue
        if len(data) > max_input:
            remarks.append((path, f"cut to {max_input} bytes; --payload-size raises that"))
        inputs[data[:max_input]] = None
        total += len(data)
        if total > SEED_BYTES_MAX:
            raise HorusError(f"{folder} holds over 4 GiB of seeds: pass a smaller folder")
    return Seeds(sorted(inputs, key=len), remarks)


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
