"""Build-time helper: turns our C headers into declarations for cffi."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

# Any C file in or below these folders is built into kafl_fuzzer_horus.native.
_ENGINE = [Path("kafl_fuzzer_horus", name) for name in ("inputs", "stages", "vm")]
ENGINE_DIRS = sorted({str(file.parent) for top in _ENGINE for file in top.rglob("*.[ch]")})
INCLUDE_DIRS = ["agent", "nyx-patches/core", "redqueen", *ENGINE_DIRS]
COMPILE_FLAGS = ["-std=gnu11", "-O3", "-Wall", "-Wextra", "-D_GNU_SOURCE=1", "-fvisibility=hidden"]

_LINE_MARKER = re.compile(r'^# \d+ "(.*?)".*\n', re.MULTILINE)


def declarations(headers: Sequence[str]) -> str:
    """Preprocess `headers`, and keep what they declare themselves, not what they include."""
    command = ["cc", "-E", "-D__attribute__(x)=", "-D_Static_assert(...)=", "-xc", "-"]
    command.append("-DHORUS_LAYOUT_ONLY")
    command += [f"-I{folder}" for folder in INCLUDE_DIRS]
    source = "".join(f'#include "{header}"\n' for header in headers)
    expanded = subprocess.run(command, input=source, text=True, stdout=subprocess.PIPE, check=True)
    _, *pieces = _LINE_MARKER.split(expanded.stdout)
    files, texts = pieces[::2], pieces[1::2]
    ours = (text for file, text in zip(files, texts, strict=True) if file.endswith(tuple(headers)))
    return re.sub(r"^\s*;$", "", "".join(ours), flags=re.MULTILINE)
