"""Parts of the agent that also build as ordinary programs."""

import subprocess

import pytest

from kafl_fuzzer_horus.build.agent_patch import AGENT

IS_MAPPED = """
extern const unsigned long map[], map_end[];

__attribute__((section(SECTION), noinline)) int function(void) { return 1; }

int main(void)
{
	for (const unsigned long *range = map + 1; range < map_end; range += 2)
		if (range[0] <= (unsigned long)function && (unsigned long)function < range[1])
			return RANGES == (map_end - map) / 2;
	return 0;
}
"""
MAP_SCRIPT = (
    "SECTIONS { .map : { map = .; *(.data..horus_code_map) map_end = .; } } INSERT AFTER .data"
)

HIGHEST_COUNT = """
#include "self_tracing.c"

int main(void)
{
	const uint8_t *counts = horus_trace_edges(256);
	int highest = 0;

	for (volatile int i = 0; i < HITS; i++)
		__sanitizer_cov_trace_pc();
	for (int i = 0; i < 256; i++)
		highest = counts[i] > highest ? counts[i] : highest;
	return highest;
}
"""


def exit_status(folder, source, *flags):
    command = ["gcc", "-no-pie", f"-I{AGENT}", *flags, "-xc", "-"]
    subprocess.run(command, input=source, text=True, cwd=folder, check=True)
    return subprocess.run([folder / "a.out"]).returncode


@pytest.mark.parametrize(
    "section",
    [".text", ".text.unlikely", ".text.unlikely.", ".text.hot", ".ref.text", ".sched.text"],
)
def test_code_map_holds_the_section(tmp_path, section):
    (tmp_path / "map.lds").write_text(MAP_SCRIPT)
    ranges = (AGENT / "traced_code.c").read_text().partition(" sections[")[2].partition("]")[0]
    names = ['-DHORUS_SOURCE_NAME="file"', f'-DSECTION="{section}"', f"-DRANGES={ranges}"]
    assert exit_status(tmp_path, IS_MAPPED, "-include", "code_map.h", "-Tmap.lds", *names) == 1


@pytest.mark.parametrize(("hits", "count"), [(100, 100), (256, 255), (512, 255)])
def test_self_traced_count_saturates(tmp_path, hits, count):
    wraps = "-Wl,--wrap=memcmp,--wrap=strcmp,--wrap=strncmp"
    # The first call has no block before it, and so is another edge.
    assert exit_status(tmp_path, HIGHEST_COUNT, f"-DHITS={hits + 1}", wraps) == count
