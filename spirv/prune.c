/* Takes the calls that can never be made out of a frozen module. One module serves every format and
 * epilogue, so a pipeline uses little of it; but Mesa inlines every call before it folds a branch,
 * and would spend most of its time on code that it then discards.
 *
 * This is sparse conditional constant propagation (Wegman and Zadeck) over Booleans alone. Blocks
 * and branches stay as they are, so the module stays valid, and the driver removes them. */
#include "spirv/module.h"

#include "base/error.h"
#include "spirv/opcodes.h"

#include <stdlib.h>

/* The values that an id has been seen to take. What is not followed here, or is no Boolean, takes
 * EITHER. A set only grows, so the search ends. */
typedef enum truths { NEITHER, FALSE_ONLY, TRUE_ONLY, EITHER } truths;

typedef struct id_facts {
    uint8_t truths;
    bool is_reached;        /* Of a block. */
    const uint32_t *branch; /* That ends a block, once the block is reached. */
    uint32_t type_opcode;   /* Of a type that a dropped call may return. */
} id_facts;

/* Where instructions keep their other operands. */
enum { LEFT = 3, RIGHT = 4, FIRST_INCOMING = 3, UNDEF_LENGTH = 3 };
enum { CONDITION = 1, IF_TRUE = 2, IF_FALSE = 3, DEFAULT_CASE = 2 };

static void learn_declaration(id_facts *ids, const uint32_t *instruction)
{
    switch (tg_spirv_opcode(instruction)) {
    case OP_CONSTANT_TRUE: ids[instruction[RESULT]].truths = TRUE_ONLY; break;
    case OP_CONSTANT_FALSE: ids[instruction[RESULT]].truths = FALSE_ONLY; break;
    case OP_LOGICAL_OR:
    case OP_LOGICAL_AND:
    case OP_LOGICAL_NOT:
    case OP_PHI: ids[instruction[RESULT]].truths = NEITHER; break;
    /* Not matrices or tensor layouts: drivers seldom meet an undefined one. */
    case OP_TYPE_VOID:
    case OP_TYPE_BOOL:
    case OP_TYPE_INT:
    case OP_TYPE_FLOAT:
    case OP_TYPE_VECTOR:
    case OP_TYPE_STRUCT: ids[instruction[1]].type_opcode = tg_spirv_opcode(instruction); break;
    default: break;
    }
}

/* Whether a branch may go to the block that its word `index` names. */
static bool may_take(const id_facts *ids, const uint32_t *branch, uint32_t index)
{
    switch (tg_spirv_opcode(branch)) {
    case OP_BRANCH_CONDITIONAL:
        return (index == IF_TRUE && (ids[branch[CONDITION]].truths & TRUE_ONLY)) ||
               (index == IF_FALSE && (ids[branch[CONDITION]].truths & FALSE_ONLY));
    case OP_SWITCH: return (index - DEFAULT_CASE) % 2 == 0; /* Our selectors have 32 bits. */
    default: return true;
    }
}

static bool may_lead_to(const id_facts *ids, const uint32_t *branch, uint32_t block)
{
    for (uint32_t i = 1; branch != NULL && i < tg_spirv_length(branch); i++) {
        if (branch[i] == block && may_take(ids, branch, i)) {
            return true;
        }
    }
    return false;
}

static uint32_t truths_of(const id_facts *ids, const uint32_t *instruction, uint32_t block)
{
    const uint32_t opcode = tg_spirv_opcode(instruction);
    const uint32_t left = ids[instruction[LEFT]].truths;
    if (opcode == OP_LOGICAL_NOT) {
        return (left & TRUE_ONLY ? FALSE_ONLY : 0) | (left & FALSE_ONLY ? TRUE_ONLY : 0);
    }
    if (opcode != OP_PHI) {
        const uint32_t right = ids[instruction[RIGHT]].truths;
        const uint32_t deciding = opcode == OP_LOGICAL_OR ? TRUE_ONLY : FALSE_ONLY;
        return (left & right) | ((left | right) & deciding);
    }
    uint32_t incoming = NEITHER;
    for (uint32_t i = FIRST_INCOMING; i < tg_spirv_length(instruction); i += 2) {
        if (may_lead_to(ids, ids[instruction[i + 1]].branch, block)) {
            incoming |= ids[instruction[i]].truths;
        }
    }
    return incoming;
}

/* Follows an instruction of a block that is reached. Returns whether that taught anything. */
static bool follow(id_facts *ids, const uint32_t *instruction, uint32_t block)
{
    bool learnt = false;
    switch (tg_spirv_opcode(instruction)) {
    case OP_LOGICAL_OR:
    case OP_LOGICAL_AND:
    case OP_LOGICAL_NOT:
    case OP_PHI: {
        const uint32_t seen = truths_of(ids, instruction, block);
        learnt = seen != ids[instruction[RESULT]].truths;
        ids[instruction[RESULT]].truths = (uint8_t)seen;
        break;
    }
    case OP_BRANCH:
    case OP_BRANCH_CONDITIONAL:
    case OP_SWITCH:
        learnt = ids[block].branch == NULL;
        ids[block].branch = instruction;
        for (uint32_t i = 1; i < tg_spirv_length(instruction); i++) {
            if (may_take(ids, instruction, i) && !ids[instruction[i]].is_reached) {
                ids[instruction[i]].is_reached = learnt = true;
            }
        }
        break;
    default: break;
    }
    return learnt;
}

/* Any function may be called, so its first block is reached. */
static bool follow_functions(id_facts *ids, const uint32_t *code, const uint32_t *end)
{
    bool learnt = false;
    uint32_t block = 0; /* No id, until a function's first label. */
    for (const uint32_t *at = code; at < end; at += tg_spirv_length(at)) {
        if (tg_spirv_opcode(at) == OP_FUNCTION) {
            block = 0;
        } else if (tg_spirv_opcode(at) == OP_LABEL) {
            ids[at[1]].is_reached |= block == 0;
            block = at[1];
        } else if (ids[block].is_reached) {
            learnt |= follow(ids, at, block);
        }
    }
    return learnt;
}

/* A call's result becomes undefined, which takes fewer words. That of a void one just goes, since
 * nothing names or decorates it. Returns the new end. */
static uint32_t *drop_calls(const id_facts *ids, uint32_t *code, const uint32_t *end)
{
    uint32_t *out = code;
    uint32_t block = 0;
    for (const uint32_t *at = code; at < end;) {
        const uint32_t opcode = tg_spirv_opcode(at);
        const uint32_t length = tg_spirv_length(at);
        block = opcode == OP_LABEL ? at[1] : block;
        if (opcode != OP_FUNCTION_CALL || ids[block].is_reached || ids[at[TYPE]].type_opcode == 0) {
            memmove(out, at, length * sizeof *out);
            out += length;
        } else if (ids[at[TYPE]].type_opcode != OP_TYPE_VOID) {
            const uint32_t undefined[] = {UNDEF_LENGTH << 16 | OP_UNDEF, at[TYPE], at[RESULT]};
            memcpy(out, undefined, sizeof undefined);
            out += UNDEF_LENGTH;
        }
        at += length;
    }
    return out;
}

tg_status tg_spirv_prune(uint32_t *words, size_t *word_count, tg_error *error)
{
    const uint32_t id_count = words[TG_SPIRV_ID_BOUND_WORD];
    id_facts *ids = malloc(id_count * sizeof *ids);
    if (ids == NULL) {
        return TG_FAIL_MEMORY(error, "a SPIR-V module");
    }
    for (uint32_t id = 0; id < id_count; id++) {
        ids[id] = (id_facts){.truths = EITHER};
    }
    uint32_t *code = words + TG_SPIRV_HEADER_WORDS;
    const uint32_t *end = words + *word_count;
    for (const uint32_t *at = code; at < end; at += tg_spirv_length(at)) {
        learn_declaration(ids, at);
    }
    while (follow_functions(ids, code, end)) {
    }
    *word_count = (size_t)(drop_calls(ids, code, end) - words);
    free(ids);
    return TG_OK;
}
