"""Adding files and hook lines to someone else's source tree, and taking them out again.

Hook lines sit between marker comments, and a manifest in the tree names every touched file. Any
version of a patch can therefore be removed without knowing what it held.
"""

import difflib
import json
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Literal

from kafl_fuzzer_horus.errors import HorusError

MANIFEST = ".horus-patch.json"

# Anchors for the two ends of a function's body or, without a function, of the file.
START = "<start>"
END = "<end>"

_C_SUFFIXES = {".c", ".h", ".inc", ".S"}


@dataclass(frozen=True)
class Hook:
    """Lines to add beside the one line that `anchor` matches whole, indentation aside."""

    path: str
    anchor: str
    lines: str
    where: Literal["before", "after"] = "after"
    function: str | None = None

    def __str__(self) -> str:
        scope = f" in {self.function}()" if self.function else ""
        return f"{self.path}: {self.anchor}{scope}"


@dataclass(frozen=True)
class Patch:
    """New files, by their path in the tree, and hooks in the files that are there."""

    files: Mapping[str, Path | bytes] = field(default_factory=dict)
    hooks: Sequence[Hook] = ()


# The new content of each file that changes; None removes the file.
Changes = dict[str, bytes | None]


def return_if(condition: str) -> str:
    """The lines of a hook, in QEMU's style, that may do its function's work."""
    return f"    if ({condition}) {{\n        return;\n    }}"


def apply(tree: Path, patch: Patch) -> list[str]:
    """Replace whatever patch the tree holds with this one. Returns the paths that changed."""
    return _write(tree, _plan(tree, patch))


def revert(tree: Path, patch: Patch) -> list[str]:
    """Give back the bytes that the tree had before any version of the patch."""
    return _write(tree, _differing(tree, _unpatched(tree, patch)))


def diff(tree: Path, patch: Patch, *, reverse: bool = False) -> str:
    """What `apply`, or with `reverse` what `revert`, would do, as a unified diff."""
    changes = _differing(tree, _unpatched(tree, patch)) if reverse else _plan(tree, patch)
    changes.pop(MANIFEST, None)
    return "".join(_unified(path, _read(tree / path), new) for path, new in sorted(changes.items()))


def added_files(tree: Path) -> list[str]:
    """The paths of the files that the installed patch added."""
    return _read_manifest(tree)[0]


def _plan(tree: Path, patch: Patch) -> Changes:
    wanted = _unpatched(tree, patch)
    problems = []
    for path, source in patch.files.items():
        if wanted.get(path, _read(tree / path)) is not None:
            problems.append(f"{path}: exists already, and is not ours")
        wanted[path] = source.read_bytes() if isinstance(source, Path) else source

    hooked = sorted({hook.path for hook in patch.hooks})
    for path in hooked:
        original = wanted[path]
        if original is None:
            problems.append(f"{path}: no such file")
            continue
        lines = _lines(original)
        places = []
        for hook in (hook for hook in patch.hooks if hook.path == path):
            found = _places(lines, hook)
            if len(found) == 1:
                places.append((found[0], hook))
            else:
                problems.append(f"{hook} matches {len(found) or 'no'} lines")
        begin, end = _markers(path)
        for index, hook in sorted(places, key=lambda place: place[0])[::-1]:
            lines[index:index] = [begin, *hook.lines.strip("\n").split("\n"), end]
        wanted[path] = _joined(lines)

    if problems:
        raise HorusError(f"cannot patch {tree}, so nothing was written: " + "; ".join(problems))
    manifest = {"added": sorted(patch.files), "hooked": hooked}
    wanted[MANIFEST] = json.dumps(manifest, indent=1).encode()
    return _differing(tree, wanted)


def _unpatched(tree: Path, patch: Patch) -> Changes:
    """The original state of every file that this patch or the installed one touches."""
    added, hooked = _read_manifest(tree)
    state: Changes = dict.fromkeys([*added, MANIFEST])
    for path in {*hooked, *(hook.path for hook in patch.hooks)}:
        content = _read(tree / path)
        state[path] = None if content is None else _without_hooks(path, content)
    return state


def _read_manifest(tree: Path) -> tuple[list[str], list[str]]:
    content = _read(tree / MANIFEST)
    if content is None:
        return [], []
    try:
        manifest = json.loads(content)
        added, hooked = list(manifest["added"]), list(manifest["hooked"])
        for path in map(PurePosixPath, added + hooked):
            if path.is_absolute() or ".." in path.parts:
                raise ValueError(f"{path} is outside the tree")
    except (ValueError, KeyError, TypeError) as error:
        raise HorusError(f"{tree / MANIFEST} is damaged: {error}") from error
    return added, hooked


def _markers(path: str) -> tuple[str, str]:
    comment = "/* {} */" if Path(path).suffix in _C_SUFFIXES else "# {}"
    return comment.format("horus: begin"), comment.format("horus: end")


def _without_hooks(path: str, content: bytes) -> bytes:
    begin, end = _markers(path)
    lines = _lines(content)
    while begin in lines:
        first = lines.index(begin)
        if end not in lines[first:]:
            raise HorusError(f"{path}: '{begin}' has lost its '{end}'; restore the file")
        del lines[first : lines.index(end, first) + 1]
    return _joined(lines)


def _places(lines: list[str], hook: Hook) -> list[int]:
    """Each index at which the hook's lines could be inserted."""
    whole_file = range(len(lines) - (lines[-1] == ""))
    scopes = _function_bodies(lines, hook.function) if hook.function else [whole_file]
    if hook.anchor == START:
        return [scope.start for scope in scopes]
    if hook.anchor == END:
        return [scope.stop for scope in scopes]
    anchor = re.compile(hook.anchor)
    return [
        index + (hook.where == "after")
        for scope in scopes
        for index in scope
        if anchor.fullmatch(lines[index]) or anchor.fullmatch(lines[index].strip())
    ]


def _function_bodies(lines: list[str], name: str) -> list[range]:
    """The lines between the braces of each definition, in Linux's and QEMU's layout."""
    header = re.compile(rf"(?:\w.*\W)?{re.escape(name)}\s*\(")
    bodies = []
    for first in (index for index, line in enumerate(lines) if header.match(line)):
        rest = range(first, len(lines))
        opening = next((i for i in rest if lines[i].rstrip().endswith((";", "{", "}"))), None)
        if opening is not None and lines[opening].rstrip().endswith("{"):
            closing = next((i for i in rest if lines[i].rstrip() == "}"), None)
            if closing is not None:
                bodies.append(range(opening + 1, closing))
    return bodies


def _differing(tree: Path, wanted: Changes) -> Changes:
    return {path: content for path, content in wanted.items() if content != _read(tree / path)}


def _write(tree: Path, changes: Changes) -> list[str]:
    """Stage every file beside its place, and rename them only once all are written."""
    staged: dict[Path, Path] = {}
    try:
        # The manifest goes first, so that it names the files of an interrupted run.
        for path, content in sorted(changes.items(), key=lambda change: change[0] != MANIFEST):
            if content is not None:
                target = tree / path
                target.parent.mkdir(parents=True, exist_ok=True)
                staged[target] = target.with_name(target.name + ".horus-new")
                staged[target].write_bytes(content)
                if target.exists():
                    shutil.copymode(target, staged[target])
        for target, temporary in staged.items():
            temporary.replace(target)
        for path in sorted(changes, key=lambda path: path == MANIFEST):
            if changes[path] is None:
                _remove(tree, tree / path)
    except OSError as error:
        for temporary in staged.values():
            with suppress(OSError):
                _remove(tree, temporary)
        raise HorusError(f"cannot write {error.filename or tree}: {error.strerror}") from error
    return sorted(changes.keys() - {MANIFEST})


def _remove(tree: Path, file: Path) -> None:
    """Remove a file, and the folders that this leaves empty."""
    file.unlink(missing_ok=True)
    for folder in file.parents:
        if folder == tree or any(folder.iterdir()):
            break
        folder.rmdir()


def _unified(path: str, old: bytes | None, new: bytes | None) -> str:
    def split(content: bytes | None) -> list[str]:
        return re.findall(r"[^\n]*\n|[^\n]+", (content or b"").decode(errors="replace"))

    lines = difflib.unified_diff(
        split(old),
        split(new),
        "/dev/null" if old is None else f"a/{path}",
        "/dev/null" if new is None else f"b/{path}",
    )
    return "".join(
        line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines
    )


def _read(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise HorusError(f"cannot read {file}: {error.strerror}") from error


def _lines(content: bytes) -> list[str]:
    return content.decode(errors="surrogateescape").split("\n")


def _joined(lines: list[str]) -> bytes:
    return "\n".join(lines).encode(errors="surrogateescape")
