/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the translator's hook lines call, with the operands in T0 and T1. */
static void nyx_gen_instruction(DisasContext *s);
static void nyx_gen_branch_edge(DisasContext *s, bool taken);
static void nyx_gen_indirect_edge(DisasContext *s);
static void nyx_gen_hypercall(DisasContext *s, const X86DecodedInsn *decode);
static void nyx_gen_comparison(DisasContext *s, const X86DecodedInsn *decode);
