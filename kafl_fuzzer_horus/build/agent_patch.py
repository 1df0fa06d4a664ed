"""What putting the agent into a Linux tree adds: its files, the harnesses and the hook lines."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from kafl_fuzzer_horus.build import SOURCES, patching
from kafl_fuzzer_horus.build.kernel_hooks import calls, if_agent
from kafl_fuzzer_horus.build.patching import END, Hook, Patch
from kafl_fuzzer_horus.build.report_hooks import REPORT_HOOKS
from kafl_fuzzer_horus.build.run_hooks import RUN_HOOKS
from kafl_fuzzer_horus.errors import HorusError

AGENT = SOURCES / "agent"
KBUILD = AGENT / "kbuild"

_HOME = "kernel/horus"
HARNESSES = f"{_HOME}/harnesses"
_OLDEST_LINUX = (5, 15)

_TABLES = """
		. = ALIGN(8);
		__horus_harnesses_start = .;
		KEEP(*(.data..horus_harnesses))
		__horus_harnesses_stop = .;
		__horus_code_map_start = .;
		KEEP(*(.data..horus_code_map))
		__horus_code_map_stop = .;
"""

# SELinux's headers need one that is generated in its folder, so its harness is built there.
_SELINUX_EXAMPLE = Hook(
    "security/selinux/Makefile",
    END,
    "obj-$(CONFIG_HORUS_EXAMPLES) += horus_example.o\n$(obj)/horus_example.o: $(obj)/flask.h",
)


HOOKS = [
    Hook("lib/Kconfig.debug", END, f'source "{_HOME}/Kconfig"'),
    Hook("kernel/Makefile", END, "obj-$(CONFIG_HORUS_AGENT) += horus/"),
    Hook(
        "scripts/Makefile.lib",
        END,
        f"ifdef CONFIG_HORUS_AGENT\ninclude $(srctree)/{_HOME}/forced_headers.mk\nendif",
    ),
    Hook("arch/x86/kernel/vmlinux.lds.S", "DATA_DATA", if_agent(_TABLES.strip("\n"))),
    *REPORT_HOOKS,
    *RUN_HOOKS,
    *calls(
        "mm/kasan/common.c",
        '"kasan.h"',
        (
            "kasan_save_stack",
            r"nr_entries = stack_trace_save\(.*",
            "nr_entries = horus_keep_stack();\n"
            "\tif (nr_entries)\n\t\treturn nr_entries;\n"
            "\tif (!horus_save_stack(entries, ARRAY_SIZE(entries), &nr_entries))",
        ),
    ),
    *calls(
        "lib/stackdepot.c",
        "<linux/stackdepot.h>",
        (
            "stack_depot_fetch",
            r"\*entries = NULL;",
            "if (horus_fetch_stack(handle, entries))\n"
            "\t\treturn horus_fetch_stack(handle, entries);",
        ),
    ),
]


def agent_sources() -> list[Path]:
    """The kernel agent's C files and headers."""
    return sorted(AGENT.glob("*.[ch]"))


def public_headers() -> dict[str, Path]:
    """What a harness includes, by its path in a tree."""
    names = ("horus.h", "horus_program.h", "horus_stub.h")
    return {f"include/linux/{name}": AGENT / name for name in names}


def agent_patch(tree: Path, harnesses: Sequence[Path] = (), *, examples: bool = False) -> Patch:
    """The agent with these harnesses, beside those that the tree has from an earlier run."""
    _check_linux(tree)
    installed = [tree / path for path in patching.added_files(tree)]
    kept = [file for file in installed if file.match(f"{HARNESSES}/*.c") and file.exists()]
    examples = examples or tree / _HOME / "examples/Makefile" in installed

    files: dict[str, Path | bytes] = {
        **public_headers(),
        "include/linux/horus_hooks.h": AGENT / "horus_hooks.h",
        "include/linux/horus_run_hooks.h": AGENT / "horus_run_hooks.h",
        "arch/x86/include/asm/kafl-agent.h": AGENT / "kafl-agent.h",
        f"{_HOME}/forced_headers.mk": KBUILD / "forced_headers.mk",
        f"{_HOME}/checked_builtins.mk": KBUILD / "checked_builtins.mk",
        f"{_HOME}/agent/Makefile": KBUILD / "agent.mk",
        **{f"{_HOME}/agent/{file.name}": file for file in agent_sources()},
        **_harness_folder("harnesses", [*kept, *checked_harnesses(harnesses)]),
    }
    kconfig = (KBUILD / "Kconfig").read_bytes()
    makefile = "obj-y += agent/ harnesses/\n"
    if examples:
        selinux = AGENT / "harnesses/selinux.c"
        files |= _harness_folder("examples", set(AGENT.glob("harnesses/*.c")) - {selinux})
        files["security/selinux/horus_example.c"] = selinux
        kconfig += b"\n" + (KBUILD / "Kconfig.examples").read_bytes()
        makefile += "obj-y += examples/\n"
    files |= {f"{_HOME}/Kconfig": kconfig, f"{_HOME}/Makefile": makefile.encode()}
    return Patch(files, [*HOOKS, _SELINUX_EXAMPLE] if examples else HOOKS)


def harness_names(patch: Patch) -> list[str]:
    """The names that the patch's harnesses can be chosen by."""
    declaration = re.compile(r"^HORUS_HARNESS\(\s*(\w+)", re.MULTILINE)
    sources = [file for file in patch.files.values() if isinstance(file, Path)]
    return sorted(
        name for file in sources for name in declaration.findall(file.read_text(errors="replace"))
    )


def has_examples(tree: Path) -> bool:
    """Whether the bundled harnesses are installed."""
    return (tree / _HOME / "examples/Makefile").exists()


def checked_harnesses(harnesses: Sequence[Path]) -> Sequence[Path]:
    """The same files, once each is known to be one that Kbuild can compile."""
    for file in harnesses:
        if not file.is_file():
            raise HorusError(f"the harness {file} is not a file")
        if not re.fullmatch(r"\w[\w-]*\.c", file.name, re.ASCII):
            raise HorusError(
                f"the harness {file} needs a name of letters, digits, _ and -, then .c"
            )
        if sum(other.name == file.name for other in harnesses) > 1:
            raise HorusError(f"two harnesses are called {file.name}")
    return harnesses


def _harness_folder(name: str, sources: Iterable[Path]) -> dict[str, Path | bytes]:
    by_name = {file.name: file for file in sources}
    objects = "".join(f"obj-y += {file.removesuffix('.c')}.o\n" for file in sorted(by_name))
    makefile = f"ccflags-y += -I$(srctree)\n{objects}"
    return {
        f"{_HOME}/{name}/Makefile": makefile.encode(),
        **{f"{_HOME}/{name}/{file}": source for file, source in by_name.items()},
    }


def _check_linux(tree: Path) -> None:
    makefile = tree / "Makefile"
    text = makefile.read_text(errors="replace") if makefile.is_file() else ""
    version = re.search(r"^VERSION = (\d+)\nPATCHLEVEL = (\d+)$", text, re.MULTILINE)
    if not version or not (tree / "kernel/panic.c").is_file():
        raise HorusError(f"{tree} is not a Linux source tree")
    if (int(version[1]), int(version[2])) < _OLDEST_LINUX:
        raise HorusError(
            f"{tree} is Linux {version[1]}.{version[2]}, "
            "and the agent needs {}.{} or later".format(*_OLDEST_LINUX)
        )
