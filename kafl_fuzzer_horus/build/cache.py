"""Builds that are kept in the user's cache folder, found again by the content of their inputs."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock
import platformdirs

from kafl_fuzzer_horus.errors import HorusError

# A running campaign may still need an older result, to restart a VM.
_RESULTS_KEPT = 4

# Lists the size of each file in its folder, which shows cheaply that none was cut or lost.
_SIZES = ".sizes.json"


def cache_folder(*parts: str) -> Path:
    """A folder in the cache, made if need be. HORUS_CACHE moves the cache."""
    root = Path(os.environ.get("HORUS_CACHE") or platformdirs.user_cache_path("kafl-horus"))
    folder = root.absolute().joinpath(*parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise HorusError(
            f"cannot make {folder}: {error.strerror}; set HORUS_CACHE to a folder you can write"
        ) from error
    return folder


def is_cached(name: str, inputs: Iterable[Path | str]) -> bool:
    """Whether `cached_build` has a whole result for these inputs."""
    return _is_whole(_result(name, inputs))


def cached_result(name: str, inputs: Iterable[Path | str]) -> Path:
    """Where `cached_build` has or would put its folder. A damaged one is removed."""
    result = _result(name, inputs)
    if result.is_dir() and not _is_whole(result):
        with _locked(name):
            if result.is_dir() and not _is_whole(result):
                print(f"The cached {name} is not whole, so it is made again", file=sys.stderr)
                _remove(result)
    return result


def cached_build(name: str, inputs: Iterable[Path | str], build: Callable[[Path], None]) -> Path:
    """The folder that `build` fills for these inputs. It runs only if there is no whole one.

    A path counts by its content, a folder's by all that it holds. `build` gets an empty folder
    for its products, and holds the name's lock, so it may use `work_tree(name, ...)`.
    """
    result = cached_result(name, inputs)
    if not result.is_dir():
        with _locked(name):
            if not result.is_dir():
                _build(name, result, build)
    with suppress(OSError):  # A read-only cache still serves.
        os.utime(result)
    return result


def work_tree(name: str, inputs: Iterable[Path | str], create: Callable[[Path], None]) -> Path:
    """The one folder in which `name` is built, kept so that the next build is incremental.

    `create` fills it (say, unpacks the source) at first, and afresh when `inputs` change or when
    it is no longer as the last build left it: make takes a truncated object for a new one.
    """
    tree = cache_folder(name) / "work"
    stamp = tree.with_suffix(".digest")
    wanted = digest(inputs)
    is_damaged = (tree / _SIZES).exists() and not _is_whole(tree)
    if is_damaged or not (tree.is_dir() and stamp.exists() and stamp.read_text() == wanted):
        stamp.unlink(missing_ok=True)
        create(_emptied(tree))
        stamp.write_text(wanted)
    (tree / _SIZES).unlink(missing_ok=True)
    return tree


def _result(name: str, inputs: Iterable[Path | str]) -> Path:
    return cache_folder(name, "results") / digest(inputs)


def _build(name: str, result: Path, build: Callable[[Path], None]) -> None:
    partial, tree = _emptied(cache_folder(name) / "partial"), cache_folder(name) / "work"
    try:
        build(partial)
    finally:
        if tree.is_dir() and not (tree / _SIZES).exists():
            with suppress(OSError):  # A full disk must not hide the build's own error.
                _record_sizes(tree)
    _record_sizes(partial)
    partial.rename(result)
    result.touch()
    by_age = sorted(result.parent.iterdir(), key=lambda old: old.stat().st_mtime_ns)
    for old in by_age[:-_RESULTS_KEPT]:
        _remove(old)


def _remove(result: Path) -> None:
    """In one step, for those who look without the lock."""
    shutil.rmtree(result.rename(_emptied(result.parent.with_name("partial"))))


def _record_sizes(folder: Path) -> None:
    top = len(f"{folder}/")
    files = (f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names)
    sizes = {file[top:]: os.lstat(file).st_size for file in files}
    (folder / _SIZES).write_text(json.dumps(sizes))


def _is_whole(folder: Path) -> bool:
    try:
        sizes = dict(json.loads((folder / _SIZES).read_bytes()))
        return all(os.lstat(f"{folder}/{file}").st_size == size for file, size in sizes.items())
    except (OSError, TypeError, ValueError):
        return False


@contextmanager
def _locked(name: str) -> Iterator[None]:
    lock = filelock.FileLock(cache_folder(name) / "lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        print(f"Waiting for another build of {name}", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir()
    return folder


def digest(inputs: Iterable[Path | str]) -> str:
    whole = hashlib.sha256()
    for item in inputs:
        if isinstance(item, str):
            whole.update(hashlib.sha256(item.encode()).digest())
            continue
        for file in sorted(item.rglob("*")) if item.is_dir() else [item]:
            if not file.is_dir() and "__pycache__" not in file.parts:
                with file.open("rb") as content:
                    whole.update(os.fsencode(file.relative_to(item)))
                    whole.update(hashlib.file_digest(content, "sha256").digest())
    return whole.hexdigest()[:16]
