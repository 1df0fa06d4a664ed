import pytest
from kernel.campaigns import DOCS, findings

pytestmark = pytest.mark.xdist_group("guide")

PLANTED_BUG = "KASAN: slab-out-of-bounds Write in tlv_parse_name"


def test_built_in_harness_finds_the_planted_bug(status, guide):
    assert findings(status(guide / "work")) == {("kasan", PLANTED_BUG)}


def test_user_space_harness_finds_the_planted_bug(status, guide):
    assert findings(status(guide / "work-user")) == {("kasan", PLANTED_BUG)}


def test_trace_only_keeps_to_the_named_file(status, guide):
    assert 5 < status(guide / "work-user")["edges"] < 150


def test_output_is_as_the_guide_says(guide):
    output = (guide / "output").read_text()
    assert "kafl fuzz --horus --kernel horus-build/arch/x86/boot/bzImage --harness tlv\n" in output
    assert PLANTED_BUG in output
    assert PLANTED_BUG in (DOCS / "harnesses.md").read_text()
