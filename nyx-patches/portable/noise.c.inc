/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Follows values through a block's registers, to keep two things that only
 * look like comparisons out of the log: a sanitizer's inline checks, and the
 * xors of a hash. Included by translate.c.inc.
 */

typedef struct NyxRegisterNote {
    bool is_eighth; /* of something: the start of a shadow byte's address */
    bool is_shadow;
    bool is_small; /* an offset within eight bytes, plus an access's size */
    TCGOp *xor_log; /* logs the xor whose result it holds */
} NyxRegisterNote;

static NyxRegisterNote nyx_notes[CPU_NB_REGS];
static TCGOp *nyx_fresh_xor_log;
/* The result of the last xor, until a cmp or test sets the flags. */
static NyxRegisterNote *nyx_flags_source;

static void nyx_forget_registers(void)
{
    memset(nyx_notes, 0, sizeof(nyx_notes));
    nyx_fresh_xor_log = NULL;
    nyx_flags_source = NULL;
}

static void nyx_keep_branching_xor(void)
{
    if (nyx_flags_source) {
        nyx_flags_source->xor_log = NULL;
    }
}

static NyxRegisterNote *nyx_note(const X86DecodedOp *op)
{
    static NyxRegisterNote none;

    none = (NyxRegisterNote){};
    return op->unit == X86_OP_INT && !op->has_ea ? &nyx_notes[op->n] : &none;
}

static bool nyx_is_shadow(const X86DecodedInsn *decode, const X86DecodedOp *op)
{
    const AddressParts *address = &decode->mem;

    if (op->ot != MO_8 || !op->has_ea) {
        return op->ot == MO_8 && nyx_note(op)->is_shadow;
    }
    return address->base >= 0 && address->index >= 0 && !address->scale &&
           !address->disp &&
           (nyx_notes[address->base].is_eighth ||
            nyx_notes[address->index].is_eighth);
}

/* Whether a cmp sets a shadow byte against an offset, as KASAN's checks do. */
static bool nyx_checks_shadow(const X86DecodedInsn *decode,
                              const X86DecodedOp *shadow,
                              const X86DecodedOp *other)
{
    return nyx_is_shadow(decode, shadow) &&
           (other->unit == X86_OP_IMM ? other->imm < 8
                                      : nyx_note(other)->is_small);
}

static bool nyx_makes_small(const X86DecodedInsn *decode)
{
    const X86DecodedOp *last = &decode->op[2];
    X86GenFunc gen = decode->e.gen;

    return last->unit == X86_OP_IMM && last->imm < 8 &&
           (gen == gen_AND ||
            (gen == gen_ADD && nyx_note(&decode->op[1])->is_small));
}

static void nyx_unlog_xor(NyxRegisterNote *note)
{
    if (note->xor_log) {
        tcg_op_remove(tcg_ctx, g_steal_pointer(&note->xor_log));
    }
}

/* An xor whose result is mixed into something else was no test for equality. */
static void nyx_unlog_mixed_xors(const X86DecodedInsn *decode)
{
    const AddressParts *sum = &decode->mem;
    X86GenFunc gen = decode->e.gen;

    if (gen == gen_LEA && sum->base >= 0 && sum->index >= 0) {
        nyx_unlog_xor(&nyx_notes[sum->base]);
        nyx_unlog_xor(&nyx_notes[sum->index]);
    } else if (gen == gen_XOR || gen == gen_ADD || gen == gen_ROL ||
               gen == gen_ROR) {
        nyx_unlog_xor(nyx_note(&decode->op[1]));
        nyx_unlog_xor(nyx_note(&decode->op[2]));
    }
}

static void nyx_note_result(DisasContext *s, const X86DecodedInsn *decode,
                            int operand)
{
    const X86DecodedOp *result = &decode->op[operand], *last = &decode->op[2];
    X86GenFunc gen = decode->e.gen;
    bool clears = gen == gen_XOR && nyx_note(result) == nyx_note(last);
    NyxRegisterNote note;

    if (!(tb_cflags(s->base.tb) & CF_NYX_COMPARISONS)) {
        return;
    }
    if (result->unit == X86_OP_SKIP && (gen == gen_SUB || gen == gen_AND)) {
        nyx_note(&decode->op[1])->xor_log = NULL;
        nyx_note(last)->xor_log = NULL;
        nyx_flags_source = NULL;
    } else if (!clears) {
        nyx_unlog_mixed_xors(decode);
    }
    note = (NyxRegisterNote){
        .is_eighth = gen == gen_SHR && result->ot == MO_64 &&
                     last->unit == X86_OP_IMM && last->imm == 3,
        .is_shadow = gen == gen_MOV && nyx_is_shadow(decode, &decode->op[1]),
        .is_small = nyx_makes_small(decode),
        .xor_log = g_steal_pointer(&nyx_fresh_xor_log),
    };
    /* Under a mask it may still be a test for equality. */
    if (gen == gen_AND) {
        note.xor_log = nyx_note(result)->xor_log;
    }
    *nyx_note(result) = note;
    if (note.xor_log) {
        nyx_flags_source = nyx_note(result);
    }
}
