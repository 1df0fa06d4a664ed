/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the translator's hook lines call, with the operands in T0 and T1. */
static void nyx_gen_instruction(DisasContext *s);
static void nyx_gen_branch_edge(DisasContext *s, uint64_t site, bool taken);
static void nyx_gen_indirect_edge(DisasContext *s);
static void nyx_gen_hypercall(DisasContext *s, const X86DecodedInsn *decode);
static void nyx_note_result(DisasContext *s, const X86DecodedInsn *decode,
                            int operand);
static void nyx_gen_comparison(DisasContext *s, const X86DecodedInsn *decode);

static bool nyx_gen_side_exit(DisasContext *s, const X86DecodedInsn *decode);
static bool nyx_gen_jump_off_page(DisasContext *s, uint64_t target);
static void nyx_gen_computed_jump(DisasContext *s);
static bool nyx_gen_exit_if_interrupted(DisasContext *s);
static void nyx_gen_bulk(DisasContext *s, MemOp size, bool moves, bool stores);
