"""Gives a finding its title, from the kernel's report if there is one."""

import re

from kafl_fuzzer_horus.text import one_line, printable

_TITLE_LENGTH_MAX = 2686
_FUNCTION = r"(?P<function>[A-Za-z_]\w*)(?:\.[\w.]+)?\+0x"
_LOG_PREFIX = re.compile(r"^(?:<\d>)?(?:\[ *\d+\.\d+\])?(?:\[ *[TC]\d+\])? ?", re.MULTILINE)
_FRAME = re.compile(rf"^(?:RIP: \w+:| +){_FUNCTION}", re.MULTILINE)
_ACCESS = re.compile(r"^(Read|Write) of size", re.MULTILINE)
_REPORTING_CODE = re.compile(
    r"_*(?:dump_stack|show_stack|panic|ubsan_|kasan_|asan_|print_report|print_address|warn|horus_"
    r"|mem(?:cpy|move|set|cmp)$|str(?:len|cmp|ncmp|cpy)$|kfree$|kmem_cache_free|slab_free)"
)

# The first line of each kind of report, and its title. A title ends with " in FUNCTION".
_HEADLINES = [
    (re.compile(pattern, re.MULTILINE), title)
    for pattern, title in [
        (r"^BUG: KASAN: ([a-z-]+(?: or invalid-free)?)", r"KASAN: \1"),
        (r"^UBSAN: ([\w-]+) in ", r"UBSAN: \1"),
        (r"^BUG: (kernel NULL pointer dereference|unable to handle page fault)", r"BUG: \1"),
        (r"^(?:Oops: )?(general protection fault|divide error|invalid opcode)", r"\1"),
        (r"^kernel BUG at ", "kernel BUG"),
        (r"^WARNING: CPU: ", "WARNING"),
        (r"^(WARNING|BUG): ([A-Za-z][A-Za-z -]*[a-z])", r"\1: \2"),
        (r"^Kernel panic - not syncing: (.*)", r"kernel panic: \1"),
    ]
]


def title(kind: str, message: bytes, output: bytes) -> str:
    """`message` came with the crash, and `output` was printed before it."""
    if kind == "timeout":
        return kind
    found = _kernel_title(message) or one_line(message) or _kernel_title(output)
    return (found or kind)[:_TITLE_LENGTH_MAX]


def _kernel_title(log: bytes) -> str | None:
    text = _LOG_PREFIX.sub("", printable(log))
    matches = [(match, title) for pattern, title in _HEADLINES if (match := pattern.search(text))]
    if not matches:
        return None
    match, template = min(matches, key=lambda found: found[0].start())
    headline, report = match.expand(template), text[match.start() :]
    if headline.startswith("KASAN") and (access := _ACCESS.search(report)):
        headline += f" {access[1]}"
    named = re.search(rf" {_FUNCTION}", report.partition("\n")[0])
    frames = [each["function"] for each in [named, *_FRAME.finditer(report)] if each]
    culprit = next((name for name in frames if not _REPORTING_CODE.match(name)), None)
    return one_line(f"{headline} in {culprit}" if culprit else headline)
