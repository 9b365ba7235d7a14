/* The input has a line "MEMBER NUMBER..." for each member that differs from TG_TRANSFER_INIT. */
#include "fuzz/target.h"

#include <tilegemm/transfer.h>

enum { MAX_EMULATED_BYTES = 1 << 16 };

typedef struct request {
    tg_transfer transfer;
    tg_target target;
    uint32_t open; /* A bit for each of tg_transfer_values' numbers that is left until binding. */
    uint32_t tensor_bytes;
} request;

typedef struct member {
    const char *name;
    size_t offset, size;
} member;

/* clang-format off */
#define OURS(name) {#name, offsetof(request, name), sizeof(uint32_t)}
#define MEMBER(name) {#name, offsetof(request, transfer.name), sizeof(((tg_transfer *)0)->name)}
static const member members[] = {
    OURS(target), OURS(open), OURS(tensor_bytes),
    MEMBER(flags), MEMBER(direction), MEMBER(mode), MEMBER(element), MEMBER(tensor_space),
    MEMBER(address), MEMBER(sizes), MEMBER(strides), MEMBER(tile), MEMBER(steps),
    MEMBER(lower_corner), MEMBER(upper_corner), MEMBER(coordinates), MEMBER(offsets),
    MEMBER(buffer_space), MEMBER(buffer_element), MEMBER(shared_address), MEMBER(buffer_shape),
    MEMBER(barrier_address), MEMBER(barrier_space), MEMBER(cta_group), MEMBER(swizzle),
    MEMBER(interleave), MEMBER(fill), MEMBER(l2_promotion), MEMBER(multicast_mask),
    MEMBER(padding), MEMBER(iteration),
};
/* clang-format on */

/* A member is one 32-bit number or a row of 64-bit ones. A list's first is its count. */
static request read_request(const uint8_t *data, size_t size)
{
    request read = {.transfer = TG_TRANSFER_INIT};
    char *text = string_of(data, size);
    char *lines = NULL;
    for (char *line = strtok_r(text, "\n", &lines); line; line = strtok_r(NULL, "\n", &lines)) {
        char *rest = line + strcspn(line, " ");
        for (const member *field = members; field < members + COUNT_OF(members); field++) {
            if (strlen(field->name) != (size_t)(rest - line) ||
                strncmp(field->name, line, strlen(field->name)) != 0) {
                continue;
            }
            const size_t step = field->size < sizeof(uint64_t) ? field->size : sizeof(uint64_t);
            for (size_t at = 0; at < field->size; at += step) {
                const uint64_t number = strtoull(rest, &rest, 10);
                memcpy((char *)&read + field->offset + at, &number, step);
            }
            break;
        }
    }
    free(text);
    return read;
}

/* Returns whether the call succeeded. If not, it must have named a rule. */
static bool passed(tg_status status, const tg_error *error)
{
    if (status == TG_OK) {
        return true;
    }
    REQUIRE(status == TG_INVALID_ARGUMENT || status == TG_UNSUPPORTED);
    uint32_t rule = 0;
    while (tg_transfer_rule_name(rule) && strcmp(tg_transfer_rule_name(rule), error->rule) != 0) {
        rule++;
    }
    REQUIRE(tg_transfer_rule_name(rule) != NULL);
    return false;
}

static void open_list(tg_list *list, int64_t *values, uint32_t *open)
{
    for (int i = 0; i < TG_MAX_RANK; i++, *open >>= 1) {
        values[i] = list->values[i];
        list->values[i] = *open & 1 ? TG_OPEN : values[i];
    }
}

static void open_address(uint64_t *address, uint64_t *value, uint32_t *open)
{
    *value = *address;
    *address = *open & 1 ? TG_OPEN_ADDRESS : *value;
    *open >>= 1;
}

/* Folding and then binding must agree with `lowering`, which is NULL for a refusal. */
static void check_folding(request given, const tg_lowering *lowering)
{
    tg_transfer *transfer = &given.transfer;
    tg_transfer_values values = TG_TRANSFER_VALUES_INIT;
    open_list(&transfer->sizes, values.sizes, &given.open);
    open_list(&transfer->strides, values.strides, &given.open);
    open_list(&transfer->tile, values.tile, &given.open);
    open_address(&transfer->address, &values.address, &given.open);
    open_address(&transfer->shared_address, &values.shared_address, &given.open);
    open_address(&transfer->barrier_address, &values.barrier_address, &given.open);

    tg_error error = TG_ERROR_INIT;
    tg_folded_transfer *folded = NULL;
    tg_lowering bound = TG_LOWERING_INIT;
    const bool is_bound =
        passed(tg_transfer_fold(transfer, given.target, &folded, &error), &error) &&
        passed(tg_transfer_bind(folded, &values, &bound, &error), &error);
    REQUIRE(is_bound == (lowering != NULL));
    REQUIRE(!is_bound || memcmp(&bound, lowering, sizeof bound) == 0);
    tg_folded_transfer_destroy(folded);
}

/* The buffer has just the size that the lowering asks for, so the sanitizer sees any overrun. */
static void emulate(const request *given, const tg_lowering *lowering)
{
    if (lowering->moved_bytes > MAX_EMULATED_BYTES || lowering->buffer_bytes > MAX_EMULATED_BYTES ||
        given->tensor_bytes > MAX_EMULATED_BYTES) {
        return;
    }
    const size_t sizes[] = {given->tensor_bytes, lowering->buffer_bytes};
    void *memory[] = {calloc(sizes[0] + !sizes[0], 1), calloc(sizes[1] + !sizes[1], 1)};
    const size_t from = given->transfer.direction == TG_DIRECTION_STORE;
    tg_error error = TG_ERROR_INIT;
    passed(tg_transfer_emulate(&given->transfer, given->target, memory[from], sizes[from],
                               memory[!from], sizes[!from], &error),
           &error);
    free(memory[0]);
    free(memory[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const request given = read_request(data, size);
    const tg_transfer *transfer = &given.transfer;
    tg_error error = TG_ERROR_INIT;
    tg_lowering lowering = TG_LOWERING_INIT;
    tg_ptx_form form = TG_PTX_FORM_INIT;
    const bool is_sound = passed(tg_transfer_verify(transfer, given.target, &error), &error);
    const bool has_form = passed(tg_transfer_ptx(transfer, given.target, &form, &error), &error);
    REQUIRE(has_form == (is_sound && given.target != TG_TARGET_GFX1250));

    const bool is_lowered =
        passed(tg_transfer_lower(transfer, given.target, &lowering, &error), &error);
    REQUIRE(is_lowered == is_sound || (is_sound && strcmp(error.rule, "value_missing") == 0));
    check_folding(given, is_lowered ? &lowering : NULL);
    if (is_lowered) {
        emulate(&given, &lowering);
    }
    return 0;
}
