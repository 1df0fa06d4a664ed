"""The settings that a campaign saved, as they apply where it lies now."""

import argparse
import shlex
from functools import cache
from pathlib import Path

from kafl_fuzzer_horus.cli import config
from kafl_fuzzer_horus.cli.display import warn
from kafl_fuzzer_horus.cli.qemu_words import QEMU_WORD_KEYS, with_files
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.workdir.folder import SAVED_CONFIG, WorkDir
from kafl_fuzzer_horus.workdir.relocation import counterpart, earlier_place

_GUEST_KEYS = ["qemu_kernel", "qemu_image", "qemu_bios", "qemu_initrd", "sharedir"]
_PATH_KEYS = [*_GUEST_KEYS, "vmlinux", "qemu_path", "seed_dir", "dict"]


def saved_values(path: Path) -> config.Values:
    """Just as they were saved. Empty if there are none."""
    return config.text_values(WorkDir(path).read_settings(), path / SAVED_CONFIG)


def check_same_harness(args: argparse.Namespace) -> None:
    """Under another, the campaign's bugs would seem to be gone."""
    if not (values := saved_values(args.workdir)):
        return
    example, harness = (values.get(key, (None, ""))[0] for key in ("example", "harness"))
    if (args.example or args.harness) != (example or harness):
        raise HorusError(
            f"{args.workdir} is a campaign on {example or harness or 'an unnamed harness'}: start "
            "a new one, with its corpus/regular as --seed-dir if you like, or edit its config.yaml"
        )


def relocated_values(typed: argparse.Namespace) -> config.Values:
    """Files that were copied or moved with the work directory take the place of the originals."""
    workdir, values = WorkDir(typed.workdir), saved_values(typed.workdir)
    texts = {key: text for key, (text, _) in values.items() if isinstance(text, str)}
    files = {key: Path(texts[key]) for key in _PATH_KEYS if texts.get(key, "").startswith("/")}
    earlier = earlier_place(workdir, (files[key] for key in _GUEST_KEYS if key in files))
    if not earlier:
        return values

    @cache
    def relocated(file: Path) -> Path:
        return (file.is_absolute() and counterpart(file, earlier, workdir)) or file

    for key, file in files.items():
        values[key] = str(relocated(file)), values[key][1]
    for key in texts.keys() & QEMU_WORD_KEYS:
        values[key] = with_files(texts[key], relocated), values[key][1]
    used = [str(relocated(files[key])) for key in _GUEST_KEYS if key in files]
    if used and not any(getattr(typed, key, None) for key in ("example", *_GUEST_KEYS)):
        warn(f"this campaign was made in {earlier}; its guest is now {shlex.join(used)}")
    return values
