"""Our files and hook lines for QEMU-Nyx, in nyx-fuzz's tree and in Intel's."""

from pathlib import Path

from kafl_fuzzer_horus.build import SOURCES
from kafl_fuzzer_horus.build.patching import END, START, Hook, Patch, return_if
from kafl_fuzzer_horus.errors import HorusError

_DEVICE = "nyx/interface.c"
_HYPERCALL = "nyx/hypercall/hypercall.c"
_REDQUEEN = "nyx/redqueen.c"
_NEXT_PAYLOAD = "handle_hypercall_kafl_next_payload"
# By the function of Nyx's that drops equal operands: what it logs if they differ.
_OPERANDS = {
    "get_cmp_value": "type, v1, v2, size_1 ? size_1 : size_2, op2->type == X86_OP_IMM",
    "get_cmp_value_add": '"SUB", v1, v2, size_1, true',
    "get_cmp_value_lea": '"LEA", index_val, -op2->mem.disp, op2->size * 8, false',
}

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
    Hook(_REDQUEEN, START, "    horus_nyx_hide_ignored(ins);", function="opcode_analyzer"),
    *(
        Hook(
            _REDQUEEN, END, f"    horus_nyx_log_if_equal(ins->address, {operands});", function=name
        )
        for name, operands in _OPERANDS.items()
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
