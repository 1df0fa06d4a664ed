"""A target is saved, loaded and overridden without a command line or a VM."""

from pathlib import Path

import pytest

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.target.description import Target, read_keywords
from kafl_fuzzer_horus.target.qemu_words import named_files, split
from kafl_fuzzer_horus.workdir.folder import WorkDir
from kafl_fuzzer_horus.workdir.saved_settings import (
    check_same_harness,
    dump_settings,
    load_settings,
)


def saved(folder, target, **campaign):
    settings = dump_settings(target, campaign)
    with WorkDir.claimed(folder, purge=False, resume=False, settings=settings) as workdir:
        return workdir


def test_a_target_comes_back_as_it_was_saved(work):
    keywords = {
        "kernel": "/a b/$HOME",
        "append": "",
        "trace_only": ["./lib/tlv.c"],
        "ip2": (16, 255),
        "extra": ["-name", "it's"],
        "wall_timeout": 1e-6,
        "memory_mb": "1G",
        "reload": 0,
    }
    target = Target().merged(read_keywords(keywords, "test"))
    assert (target.trace_only, target.memory_mb) == (["lib/tlv"], 1024)
    settings = load_settings(saved(work, target, flat=True, processes=4, seed_dir=work / "gone"))
    assert settings.target == target and list(settings.campaign) == ["flat"]


def test_every_file_moves_with_its_project(tmp_path):
    def target(folder):
        extra = ("-drive", f"if=virtio,file={folder}/file", "-dtb", f"{folder}/file")
        return Target(kernel=folder / "file", bios=Path("/elsewhere"), extra=extra)

    old, new = tmp_path / "old", tmp_path / "new"
    saved(old / "work", target(old), dict=old / "file")
    (old / "file").touch()
    settings = load_settings(WorkDir(old.rename(new) / "work"))
    assert (settings.target, settings.moved_from) == (target(new), old / "work")
    assert settings.campaign["dict"][0] == str(new / "file")


def test_a_resume_keeps_to_its_harness(work):
    target = Target(kernel=Path("/kernel"), harness="one")
    workdir = saved(work, target)
    check_same_harness(workdir, target.merged({"qemu_kernel": Path("/fixed")}))
    with pytest.raises(HorusError, match="is a campaign on one"):
        check_same_harness(workdir, target.merged({"harness": "another"}))


def test_a_change_adds_to_a_repeatable_setting_and_replaces_another():
    changed = Target(trace_only=["a"], extra=("-a",)).merged({"trace_only": ["b"], "extra": ()})
    assert changed == Target(trace_only=["a", "b"])


def test_a_replay_drops_what_does_not_fit_another_guest():
    target = Target(kernel=Path("/old"), vmlinux=Path("/symbols"), harness="one")
    assert target.for_replay({"kernel": Path("/new")}) == Target(kernel=Path("/new"), harness="one")
    assert target.for_replay({"example": "x509"}) == Target(example="x509")


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("-drive if=virtio,file=/a,,b,format=raw", ["/a,b"]),
        ("-hda fat:rw:/folder -cdrom /a,b", ["/folder", "/a,b"]),
        ("-virtfs local,path=/folder,mount_tag=t", ["/folder"]),
        ("-object memory-backend-file,mem-path=/ram -option-rom /rom", ["/ram", "/rom"]),
        ("-blockdev raw,file=node -name guest", []),
    ],
)
def test_the_files_in_qemus_arguments(text, files):
    assert named_files(split(text)) == list(map(Path, files))
