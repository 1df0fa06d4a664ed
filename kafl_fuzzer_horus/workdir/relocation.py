"""Finds a campaign's files again after its project was copied or moved."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from kafl_fuzzer_horus.workdir.folder import WorkDir


def earlier_place(workdir: WorkDir, guest_files: Iterable[Path]) -> Path | None:
    """Where the work directory lay when its settings were saved, unless it lies there still."""
    place = workdir.saved_place or next(_inferred_places(workdir, guest_files), None)
    return None if not place or (place.exists() and place.samefile(workdir.path)) else place


def counterpart(earlier: Path | None, workdir: WorkDir, file: Path) -> Path:
    """What lies to the work directory now as `file` did then, or else `file` itself."""
    if not (earlier and file.is_absolute()):
        return file
    way = os.path.relpath(file, earlier)
    candidates = (
        Path(os.path.normpath(each / way)) for each in (workdir.path, workdir.path.resolve())
    )
    return next(filter(os.path.exists, candidates), file)


def _inferred_places(workdir: WorkDir, guest_files: Iterable[Path]) -> Iterator[Path]:
    """Release 0.2.0 saved no place. A file's namesake near the work directory suggests one.

    It counts if the file itself has gone, or if the same campaign lies in that place too.
    """
    here = workdir.path.resolve()
    for file in guest_files:
        for project in (here, *here.parents):
            for original in reversed(file.parents):
                if os.path.exists(project / file.relative_to(original)):  # noqa: PTH110
                    place = original / here.relative_to(project)
                    if not file.exists() or _is_same_campaign(WorkDir(place), workdir):
                        yield place


def _is_same_campaign(one: WorkDir, other: WorkDir) -> bool:
    if not os.access(one.path / "stats", os.R_OK):
        return False
    first, second = (each.read_map("stats").get("start_time") for each in (one, other))
    return first is not None and first == second
