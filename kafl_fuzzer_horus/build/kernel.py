"""Configuring and building a Linux tree that holds the agent."""

import re
import shutil
import sys
from collections import ChainMap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from kafl_fuzzer_horus.build import needs, toolchain
from kafl_fuzzer_horus.build.agent_patch import KBUILD, has_examples
from kafl_fuzzer_horus.build.compiler import GCC, Compiler
from kafl_fuzzer_horus.build.kconfig import Options
from kafl_fuzzer_horus.build.steps import build_jobs, run_step
from kafl_fuzzer_horus.errors import HorusError

IMAGE = "arch/x86/boot/bzImage"


def build_kernel(
    tree: Path,
    output: Path,
    *,
    config: Path | None = None,
    enable: Sequence[str] = (),
    compiler: Compiler = GCC,
) -> Path:
    """Build in `output`, with the small KASAN configuration unless there is another."""
    configure(tree, output, config=config, enable=enable, compiler=compiler)
    # Line tables are all that triage and cov need, and they cost little time.
    has_debug_data = "CONFIG_DEBUG_INFO=y" in (output / ".config").read_text().splitlines()
    lines = [] if has_debug_data else ["KCFLAGS=-g1"]
    make("Building the kernel", tree, f"O={output.resolve()}", *lines, "bzImage", compiler=compiler)
    return output / IMAGE


def configure(
    tree: Path,
    output: Path,
    *,
    config: Path | None = None,
    enable: Sequence[str] = (),
    compiler: Compiler = GCC,
) -> None:
    """Write `output/.config`. `enable` holds options as NAME or NAME=VALUE.

    Whatever those depend on is turned on too.
    """
    check_folders(tree, output)
    toolchain.require(
        "Building a kernel", (needs.KERNEL if config else needs.SMALL_KERNEL) | compiler.needs
    )
    required = dict(map(_setting, ("HORUS_AGENT", *enable)))
    if (tree / ".config").exists() or (tree / "include/config").exists():
        raise HorusError(
            f"{tree} has been configured in place, and Linux then refuses a build elsewhere: "
            "run `make mrproper` there, or set CONFIG_HORUS_AGENT=y and build it as you always do"
        )
    fragments = [config or KBUILD / "fuzzing.config"]
    if has_examples(tree):
        fragments.append(KBUILD / "examples.config")
    try:
        base = [fragment.read_text(errors="replace") for fragment in fragments]
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise HorusError(f"{error.filename}: {error.strerror}") from error

    kconfig = _Kconfig(
        tree, output.resolve(), compiler, "alldefconfig" if config else "allnoconfig"
    )
    result = _with_dependencies(kconfig, base, required)
    by_option = (wants for name, wants in needs.KERNEL_BY_OPTION.items() if result.get(name) == "y")
    toolchain.require("This configuration", dict(ChainMap(*by_option)))


class _Kconfig(NamedTuple):
    """The tree's own tools for its configuration."""

    tree: Path
    output: Path
    compiler: Compiler
    target: str

    def write(self, base: Sequence[str], settings: Mapping[str, str]) -> dict[str, str]:
        """The values that result from these fragments and settings, but for those that are n."""
        wanted = self.output / "horus.config"
        lines = (f"CONFIG_{name}={value}" for name, value in settings.items())
        wanted.write_text("\n".join([*base, *lines, ""]))
        self._run("Configuring the kernel", f"KCONFIG_ALLCONFIG={wanted}", self.target)
        return dict(re.findall(r"(?m)^CONFIG_(\w+)=(.*)", (self.output / ".config").read_text()))

    def read_options(self, kept_off: Sequence[str]) -> Options:
        for file in Path(__file__).parent.glob("kconfig_dump.*"):
            shutil.copyfile(file, self.output / file.name)
        makefiles = f"MAKEFILES={self.output}/kconfig_dump.mk"
        self._run("Reading the options' dependencies", makefiles, "horusconfig")
        with (self.output / "horus-options.json").open() as lines:
            return Options(lines, kept_off)

    def _run(self, title: str, *arguments: str) -> None:
        make(title, self.tree, f"O={self.output}", *arguments, compiler=self.compiler)


def _with_dependencies(
    kconfig: _Kconfig, base: Sequence[str], required: Mapping[str, str]
) -> dict[str, str]:
    """Adds options until the required ones hold. The kernel's own tools judge each attempt."""
    added: dict[str, str] = {}  # each with the required option that it is for
    while True:
        result = kconfig.write(base, {**dict.fromkeys(added, "y"), **required})
        unmet = {name: value for name, value in required.items() if result.get(name, "n") != value}
        if not unmet:
            break
        options = kconfig.read_options([name for name in required if required[name] == "n"])
        before = len(added)
        for name, value in unmet.items():
            for other in options.needed_by(name, value) or []:
                added.setdefault(other, name)
        if len(added) == before:
            failures = (
                f"CONFIG_{name}={value} did not take effect: {options.obstacle(name, value)}"
                for name, value in unmet.items()
            )
            raise HorusError("; ".join(failures))
    for name in required:
        if others := [other for other in added if added[other] == name and other not in required]:
            print(f"Turned on for {name}: {' '.join(others)}", file=sys.stderr)
    return result


def check_folders(*folders: Path) -> None:
    """Kbuild hands paths to the shell unquoted, and would write to whatever the pieces name."""
    for folder in map(Path.resolve, folders):
        if odd := re.search(r"[^\w./+@~-]", str(folder)):
            raise HorusError(
                f"Linux cannot be built in or from {folder}, whose path holds {odd[0]!r}: "
                "use another folder"
            )


def make(title: str, tree: Path, *arguments: str, compiler: Compiler = GCC) -> None:
    """Run the kernel's own make, for x86-64."""
    platform = ["ARCH=x86_64", *compiler.make_variables]
    # An outer make's flags are not meant for this one.
    run_step(title, ["make", f"-j{build_jobs()}", *platform, *arguments], tree, {"MAKEFLAGS": ""})


def _setting(option: str) -> tuple[str, str]:
    match = re.fullmatch(r"(?:CONFIG_)?(\w+)(?:=(.+))?", option, re.ASCII)
    if not match:
        raise HorusError(f"'{option}' is no kernel option: write NAME or NAME=VALUE")
    return match[1], match[2] or "y"
