"""Our files and hook lines for QEMU-Nyx, in nyx-fuzz's tree and in Intel's."""

from pathlib import Path

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.install import SOURCES
from kafl_fuzzer_horus.install.patching import END, START, Hook, Patch, return_if

_DEVICE = "nyx/interface.c"
_HYPERCALL = "nyx/hypercall/hypercall.c"
_REDQUEEN = "nyx/redqueen.c"
_NEXT_PAYLOAD = "handle_hypercall_kafl_next_payload"


_CALLS = [
    Hook(_DEVICE, r"\} nyx_interface_state;", "    bool horus;", "before"),
    Hook(
        _DEVICE,
        r"DEFINE_PROP_END_OF_LIST.*",
        '    DEFINE_PROP_BOOL("horus", nyx_interface_state, horus, false),',
        "before",
    ),
    Hook(
        _DEVICE,
        END,
        "    if (s->horus) {\n        horus_nyx_enable(s->workdir, s->worker_id);\n    }",
        function="nyx_realize",
    ),
    Hook(
        _HYPERCALL,
        r"char \*base_name .*",
        return_if("horus_nyx_dump_file(filename, file_obj.data_ptr, file_obj.bytes)"),
        "before",
        "handle_hypercall_kafl_dump_file",
    ),
    Hook(_HYPERCALL, START, "    horus_nyx_end_run();", function=_NEXT_PAYLOAD),
    Hook(
        _HYPERCALL,
        r"coverage_bitmap_reset\(.*",
        "                horus_nyx_first_input();",
        function=_NEXT_PAYLOAD,
    ),
    Hook(
        _HYPERCALL,
        r"return true;",
        "                horus_nyx_begin_run();",
        "before",
        _NEXT_PAYLOAD,
    ),
    Hook(
        _REDQUEEN,
        START,
        return_if("horus_nyx_log_integers(addr, type, val1, val2, size, is_imm)"),
        function="print_comp_result",
    ),
    Hook(
        _REDQUEEN,
        START,
        return_if("horus_nyx_log_memory(buf1, buf2, REDQUEEN_MAX_STRCMP_LEN)"),
        function="format_strcmp",
    ),
]


def nyx_patch(tree: Path) -> Patch:
    if not (tree / _DEVICE).is_file():
        raise HorusError(f"{tree} is not a QEMU-Nyx source tree: it has no {_DEVICE}")
    sources = [
        *(SOURCES / "agent").glob("*_abi.h"),
        SOURCES / "agent/horus_stub.h",
        *(SOURCES / "nyx-patches/core").iterdir(),
        *(SOURCES / "nyx-patches/qemu-nyx").iterdir(),
    ]
    units = sorted(f"horus/{source.stem}.o" for source in sources if source.suffix == ".c")
    includes = [
        Hook(path, r'#include "qemu/osdep.h"', '#include "nyx/horus/hooks.h"')
        for path in (_DEVICE, _HYPERCALL, _REDQUEEN)
    ]
    return Patch(
        {f"nyx/horus/{source.name}": source for source in sources},
        [*includes, *_CALLS, Hook("nyx/Makefile.objs", START, f"obj-y += {' '.join(units)}")],
    )
