"""The files that are named in arguments for QEMU."""

import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from kafl_fuzzer_horus.target.values import BadValue

Words = tuple[str, ...]

# A relative name is known for a file only by its option; an absolute one is known anywhere.
_FILE_OPTION = re.compile(r"(file(?:name)?=|(?:^|[=:])(?=/))((?:[^,]|,,)+)")
_FOLDER_OPTION = re.compile(r"((?:^|,)path=)((?:[^,]|,,)+)")
_TAKES_FILE = re.compile(r"--?(hd[a-d]|cdrom|pflash|bios)")
_TAKES_FOLDER = re.compile(r"--?(virtfs|fsdev)")
_FAT_PREFIX = re.compile(r"(fat:((rw|ro|floppy|12|16|32):)*+(?=.))?")


def split(text: str) -> Words:
    """With absolute file names: QEMU runs in a folder of its own, and a replay anywhere."""
    try:
        # The value may also name a node, or firmware.
        return with_files(shlex.split(text), lambda it: it.absolute() if it.is_file() else it)
    except ValueError as error:
        raise BadValue(str(error)) from error


def names_disk_or_firmware(words: Words) -> bool:
    return any(_TAKES_FILE.fullmatch(word) or word in ("-drive", "--drive") for word in words)


def named_files(words: Sequence[str]) -> list[Path]:
    files: dict[Path, Path] = {}
    with_files(words, lambda file: files.setdefault(file, file))
    return list(filter(Path.is_absolute, files))


def with_files(words: Sequence[str], change: Callable[[Path], Path]) -> Words:
    """With each file's name changed, and folders absolute."""

    def changed_name(name: str, is_folder: bool = False) -> str:
        rest = _FAT_PREFIX.sub("", name, count=1)
        prefix, old = name.removesuffix(rest), Path(rest)
        new = change(old.absolute() if prefix or is_folder else old)
        return name if new == old else f"{prefix}{new}"

    def changed_word(flag: str, word: str) -> str:
        if _TAKES_FILE.fullmatch(flag):
            return changed_name(word)
        is_folder = bool(_TAKES_FOLDER.fullmatch(flag))
        return (_FOLDER_OPTION if is_folder else _FILE_OPTION).sub(
            lambda option: (
                option[1] + changed_name(option[2].replace(",,", ","), is_folder).replace(",", ",,")
            ),
            word,
        )

    return tuple(map(changed_word, ["", *words], words))
