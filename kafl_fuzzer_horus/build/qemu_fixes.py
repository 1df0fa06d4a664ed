"""Hook lines that correct QEMU's emulation, where it would make a guest crash without cause."""

from kafl_fuzzer_horus.build.patching import END, START, Hook

_EMIT = "target/i386/tcg/emit.c.inc"

_VECTOR_LOADS = [
    Hook(
        _EMIT,
        r"static void gen_load\(.*",
        "static bool nyx_gen_partial_read(DisasContext *s, X86DecodedInsn *decode,\n"
        "                                 X86DecodedOp *op, TCGv temp);",
        "before",
    ),
    Hook(
        _EMIT,
        "load_vector:",
        "        if (op->has_ea && nyx_gen_partial_read(s, decode, op, v)) {\n"
        "            break;\n"
        "        }",
        function="gen_load",
    ),
    Hook(_EMIT, END, '#include "nyx/vector_loads.c.inc"'),
]

# QEMU refuses other scalar instructions that claim to be 256 bits long, but aborts on these.
_LONG_SCALARS = [
    Hook(
        _EMIT,
        START,
        "    if (s->vex_l) {\n        gen_illegal_opcode(s);\n        return;\n    }",
        function=name,
    )
    for name in ("gen_VROUNDSD", "gen_VROUNDSS")
]

FIXES = [*_VECTOR_LOADS, *_LONG_SCALARS]
