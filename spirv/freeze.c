/* Freezes specialisation constants, as a driver would. Ours are all 32-bit unsigned integers or
 * Booleans. SPIRV-Tools can do this too, but is needed only to build the library. */
#include "spirv/module.h"

#include "base/error.h"
#include "spirv/opcodes.h"

#include <stdlib.h>

/* Where a constant's instruction keeps its other operands. */
enum { LITERAL = 3, OPERATION = 3, FIRST_ARGUMENT = 4, MAX_ARGUMENTS = 3 };
enum { WORD_BITS = 32 };

typedef struct freezer {
    const uint32_t *specialised; /* By constant id. */
    uint32_t *values;            /* By result id, for scalar constants. */
    bool *left_to_driver;        /* Likewise: the length of an NV matrix, and all that uses it. */
    uint32_t bool_type;
    uint32_t *out;
} freezer;

static bool evaluate(uint32_t operation, const uint32_t *x, uint32_t *result)
{
    switch (operation) {
    case OP_I_ADD: *result = x[0] + x[1]; return true;
    case OP_I_SUB: *result = x[0] - x[1]; return true;
    case OP_I_MUL: *result = x[0] * x[1]; return true;
    case OP_U_DIV: *result = x[1] ? x[0] / x[1] : 0; return x[1] != 0;
    case OP_U_MOD: *result = x[1] ? x[0] % x[1] : 0; return x[1] != 0;
    case OP_SHIFT_RIGHT_LOGICAL:
        *result = x[1] < WORD_BITS ? x[0] >> x[1] : 0;
        return x[1] < WORD_BITS;
    case OP_BITWISE_AND: *result = x[0] & x[1]; return true;
    case OP_LOGICAL_OR: *result = x[0] || x[1]; return true;
    case OP_LOGICAL_AND: *result = x[0] && x[1]; return true;
    case OP_LOGICAL_NOT: *result = !x[0]; return true;
    case OP_SELECT: *result = x[0] ? x[1] : x[2]; return true;
    case OP_I_EQUAL: *result = x[0] == x[1]; return true;
    case OP_I_NOT_EQUAL: *result = x[0] != x[1]; return true;
    case OP_U_GREATER_THAN: *result = x[0] > x[1]; return true;
    case OP_U_GREATER_THAN_EQUAL: *result = x[0] >= x[1]; return true;
    case OP_U_LESS_THAN: *result = x[0] < x[1]; return true;
    case OP_U_LESS_THAN_EQUAL: *result = x[0] <= x[1]; return true;
    default: return false;
    }
}

static void emit(freezer *state, uint32_t opcode, const uint32_t *operands, uint32_t length)
{
    state->out[0] = length << 16 | opcode;
    memcpy(state->out + 1, operands, (length - 1) * sizeof *operands);
    state->out += length;
}

/* Replaces a specialisation constant's instruction, using the value found for its result. */
static void emit_constant(freezer *state, const uint32_t *instruction)
{
    const uint32_t value = state->values[instruction[RESULT]];
    const uint32_t operands[] = {instruction[TYPE], instruction[RESULT], value};
    if (instruction[TYPE] == state->bool_type) {
        emit(state, value ? OP_CONSTANT_TRUE : OP_CONSTANT_FALSE, operands, LITERAL);
    } else {
        emit(state, OP_CONSTANT, operands, LITERAL + 1);
    }
}

static bool fold(freezer *state, const uint32_t *instruction)
{
    uint32_t arguments[MAX_ARGUMENTS] = {0};
    bool unknown = instruction[OPERATION] == OP_MATRIX_LENGTH_NV;
    for (uint32_t i = 0; i < MAX_ARGUMENTS && FIRST_ARGUMENT + i < tg_spirv_length(instruction);
         i++) {
        arguments[i] = state->values[instruction[FIRST_ARGUMENT + i]];
        unknown |= state->left_to_driver[instruction[FIRST_ARGUMENT + i]];
    }
    if (unknown) {
        state->left_to_driver[instruction[RESULT]] = true;
        emit(state, OP_SPEC_CONSTANT_OP, instruction + 1, tg_spirv_length(instruction));
        return true;
    }
    if (!evaluate(instruction[OPERATION], arguments, &state->values[instruction[RESULT]])) {
        return false;
    }
    emit_constant(state, instruction);
    return true;
}

/* Decorations precede constants, and constants precede their uses, so one pass is enough. */
static bool freeze_instruction(freezer *state, const uint32_t *instruction)
{
    uint32_t opcode = tg_spirv_opcode(instruction);
    switch (opcode) {
    case OP_SPEC_CONSTANT_TRUE:
    case OP_SPEC_CONSTANT_FALSE:
    case OP_SPEC_CONSTANT: emit_constant(state, instruction); return true;
    case OP_SPEC_CONSTANT_OP: return fold(state, instruction);
    case OP_SPEC_CONSTANT_COMPOSITE: opcode = OP_CONSTANT_COMPOSITE; break;
    case OP_TYPE_BOOL: state->bool_type = instruction[1]; break;
    case OP_CONSTANT_TRUE: state->values[instruction[RESULT]] = 1; break;
    case OP_CONSTANT: state->values[instruction[RESULT]] = instruction[LITERAL]; break;
    case OP_DECORATE:
        if (instruction[2] == DECORATION_SPEC_ID) {
            state->values[instruction[1]] = state->specialised[instruction[LITERAL]];
            return true;
        }
        break;
    default: break;
    }
    emit(state, opcode, instruction + 1, tg_spirv_length(instruction));
    return true;
}

tg_status tg_spirv_freeze(const tg_embedded_file *module, const uint32_t *values, uint32_t **words,
                          size_t *word_count, tg_error *error)
{
    uint32_t *frozen = malloc(module->size); /* No instruction grows. */
    freezer state = {
        .specialised = values,
        .values = calloc(module->words[TG_SPIRV_ID_BOUND_WORD], sizeof *state.values),
        .left_to_driver = calloc(module->words[TG_SPIRV_ID_BOUND_WORD], sizeof(bool)),
    };
    tg_status status = frozen && state.values && state.left_to_driver
                           ? TG_OK
                           : TG_FAIL_MEMORY(error, "a SPIR-V module");
    if (status == TG_OK) {
        memcpy(frozen, module->words, TG_SPIRV_HEADER_WORDS * sizeof *frozen);
        state.out = frozen + TG_SPIRV_HEADER_WORDS;
    }
    const uint32_t *end = module->words + (module->size / sizeof *frozen);
    for (const uint32_t *instruction = module->words + TG_SPIRV_HEADER_WORDS;
         status == TG_OK && instruction < end; instruction += tg_spirv_length(instruction)) {
        if (!freeze_instruction(&state, instruction)) {
            status = TG_FAIL(error, TG_UNSUPPORTED, "cannot fold SPIR-V operation %u in %s",
                             instruction[OPERATION], module->name);
        }
    }
    free(state.values);
    free(state.left_to_driver);
    if (status != TG_OK) {
        free(frozen);
        return status;
    }
    *words = frozen;
    *word_count = (size_t)(state.out - frozen);
    return TG_OK;
}
