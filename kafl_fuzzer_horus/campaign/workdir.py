"""The work directory: kAFL's layout, with a format version. docs/campaigns.md describes it."""

import fcntl
import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgpack
import platformdirs

from kafl_fuzzer_horus.campaign.records import KINDS
from kafl_fuzzer_horus.errors import HorusError

FORMAT = 1

_INPUT_NAME = re.compile(r"payload_([0-9]{5}|[1-9][0-9]{5,})")
_FIGURES = ["stats", "stats.csv", "worker_stats_*", "bitmaps/*", "horus.journal"]
_MARKER = "horus.json"
_FOLDERS = [*(f"corpus/{kind}" for kind in KINDS), "metadata", "logs", "imports", "bitmaps", "dump"]


def default_workdir() -> Path:
    return platformdirs.user_state_path("kafl-horus") / "workdir"


class WorkDir:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    @classmethod
    def existing(cls, path: Path) -> "WorkDir":
        """For reading; a campaign may be running in it."""
        workdir = cls(path)
        if not (path / _MARKER).is_file():
            cause = "is not a Horus work directory" if path.exists() else "does not exist"
            raise HorusError(f"{path} {cause}: pass the -w that `kafl fuzz` was given")
        try:
            version = json.loads((path / _MARKER).read_bytes())["format"]
        except (ValueError, KeyError, TypeError) as error:
            raise HorusError(f"{path / _MARKER} is damaged") from error
        if version != FORMAT:
            raise HorusError(
                f"{path} has format {version}, from a newer Horus; this one reads {FORMAT}"
            )
        return workdir

    @staticmethod
    def around(path: Path) -> Path | None:
        """The user's own work directory that `path` is, or in whose corpus it lies.

        Not another's: its settings can name any program as QEMU.
        """
        path = path.resolve()
        holders = (each.parent for each in (path, *path.parents) if each.name == "corpus")
        for folder in (path, *holders):
            if (folder / _MARKER).is_file() and folder.stat().st_uid == os.getuid():
                return folder
        return None

    @classmethod
    def check_wish(cls, path: Path, *, purge: bool, resume: bool) -> None:
        """Raises early, before any build, some of what `claimed` would."""
        if purge and resume:
            raise HorusError("--purge and --resume contradict each other: pass one")
        if resume:
            cls.existing(path)
        nearest = next(each for each in (path, *path.absolute().parents) if each.exists())
        if not os.access(nearest, os.W_OK):
            raise HorusError(f"cannot write in {nearest}: pass another -w")

    @classmethod
    @contextmanager
    def claimed(cls, path: Path, *, purge: bool, resume: bool) -> Iterator["WorkDir"]:
        """For the one campaign that may write in it."""
        cls.check_wish(path, purge=purge, resume=resume)
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        workdir = cls(path)
        with workdir._locked() as free:
            if not free:
                raise HorusError(f"another campaign is running in {path}: pass another -w")
            if not resume:
                workdir._empty(purge)
            for stranded in path.glob(".horus-vm-*"):
                shutil.rmtree(stranded)
            workdir.write(_MARKER, json.dumps({"format": FORMAT}).encode())
            for folder in _FOLDERS:
                (path / folder).mkdir(parents=True, exist_ok=True)
            yield workdir

    @property
    def is_running(self) -> bool:
        with self._locked(fcntl.LOCK_SH) as free:
            return not free

    def input_path(self, kind: str, number: int) -> Path:
        return self.path / f"corpus/{kind}/payload_{number:05d}"

    def node_path(self, number: int) -> Path:
        return self.path / f"metadata/node_{number:05d}"

    def log_path(self, kind: str, number: int) -> Path:
        return self.path / f"logs/{kind}_{number:05d}.log"

    def numbers(self, kind: str) -> list[int]:
        folder = self.path / "corpus" / kind
        return sorted(int(name[8:]) for name in _names(folder) if _INPUT_NAME.fullmatch(name))

    def write(self, name: str | Path, content: bytes) -> None:
        """A reader, or a kill, finds the old file or the new one and never a part."""
        staged = self.path / ".staged"
        staged.write_bytes(content)
        staged.replace(self.path / name)

    def write_map(self, name: str | Path, content: dict[str, Any]) -> None:
        self.write(name, msgpack.packb(content))

    def read_map(self, name: str | Path) -> dict[str, Any]:
        """Empty if there is no such file."""
        path = self.path / name
        try:
            return dict(msgpack.unpackb(path.read_bytes(), strict_map_key=False))
        except FileNotFoundError:
            return {}
        except (ValueError, TypeError) as error:
            raise HorusError(f"{path} is damaged: delete it") from error

    @contextmanager
    def _locked(self, mode: int = fcntl.LOCK_EX) -> Iterator[bool]:
        folder = os.open(self.path, os.O_DIRECTORY)
        try:
            yield _try_lock(folder, mode)
        finally:
            os.close(folder)

    def _empty(self, purge: bool) -> None:
        contents = [self.path / name for name in _names(self.path) if name != "lost+found"]
        is_kafl = all((self.path / name).is_dir() for name in ("corpus/regular", "metadata"))
        if contents and not is_kafl and not (self.path / _MARKER).is_file():
            raise HorusError(
                f"{self.path} holds other files and is not a work directory, so it is left alone: "
                "pass a new or empty folder to -w"
            )
        # A start that failed leaves nothing worth keeping, so it needs no --purge.
        if not purge and any(self.numbers(kind) for kind in KINDS):
            raise HorusError(
                f"{self.path} holds an earlier campaign: pass --resume to carry on, "
                "or --purge to delete it"
            )
        stale = contents if purge else [old for name in _FIGURES for old in self.path.glob(name)]
        for item in sorted(stale, key=lambda item: item.name == _MARKER):
            if item.is_dir() and not item.is_symlink():
                shutil.rmtree(item)
            else:
                item.unlink()


def _names(folder: Path) -> list[str]:
    return os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208


def _try_lock(folder: int, mode: int) -> bool:
    """`kafl status` holds the lock for an instant, so a campaign asks more than once."""
    for _ in range(20 if mode == fcntl.LOCK_EX else 1):
        try:
            fcntl.flock(folder, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.01)
        else:
            return True
    return False
