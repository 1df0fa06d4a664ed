"""Relinks the VM with our own files compiled strictly, under ASan and UBSan."""

import json
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kafl_fuzzer_horus.build import portable_vm
from kafl_fuzzer_horus.build.cache import cached_build

SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
STRICT = ["-Wall", "-Wextra", "-Werror"]
# QEMU frees nothing at exit.
OPTIONS = 'const char *__asan_default_options(void) { return "detect_leaks=0"; }'


def sanitized_vm():
    inputs = [*portable_vm.build_inputs(), Path(__file__)]
    return cached_build(portable_vm.NAME, inputs, build) / portable_vm.PROGRAM


def build(products):
    output = portable_vm.build_in_tree(products)
    database = json.loads((output / "compile_commands.json").read_text())
    ours = [unit for unit in database if "/nyx/" in unit["file"]]
    with ThreadPoolExecutor(2) as pool:
        objects = dict(pool.map(lambda unit: compile_unit(unit, output, products), ours))
    link = run([portable_vm.NINJA, "-t", "compdb", "-x"], output)
    (command,) = (step for step in json.loads(link) if step["output"] == portable_vm.PROGRAM)
    objects[portable_vm.PROGRAM] = products / portable_vm.PROGRAM
    (products / "options.c").write_text(OPTIONS)
    words = [objects.get(word, word) for word in shlex.split(command["command"])]
    run([*words, products / "options.c", *SANITIZE], output)


def compile_unit(unit, output, products):
    words = shlex.split(unit["command"])
    # As system headers, QEMU's are not held to our warnings.
    words = [re.sub("^-(iquote|I)", "-isystem", word) for word in words[: words.index("-MD")]]
    target = products / Path(unit["output"]).name
    run([*words, *STRICT, *SANITIZE, "-O1", "-g1", "-c", unit["file"], "-o", target], output)
    return unit["output"], target


def run(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:4000]
    return done.stdout
