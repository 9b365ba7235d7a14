#include "transfer/fold.h"

#include "base/sized_struct.h"
#include "transfer/verify.h"

#include <stdlib.h>
#include <string.h>

static void count_bytes(const tg_folded_transfer *folded, const int64_t *slots,
                        tg_lowering *lowering)
{
    const tg_footprint footprint = tg_measure_tile(&folded->layout, &slots[TG_SLOT_TILE]);
    lowering->moved_bytes = footprint.moved_bytes;
    lowering->buffer_bytes = footprint.buffer_bytes;
}

static void fold_verified(const tg_verifier *verified, tg_folded_transfer *folded)
{
    *folded = (tg_folded_transfer){
        .layout = tg_lay_out_tile(&verified->transfer, verified->format),
        .target = verified->target,
        .transfer = verified->transfer,
    };
    tg_engine_placement placements[TG_SLOT_COUNT] = {{0}};
    tg_engine_of(verified->target)->encode(verified, &folded->known, placements);

    for (int slot = 0; slot < TG_SLOT_COUNT; slot++) {
        const tg_field *field = &verified->slots[slot];
        folded->slots[slot] = field->value;
        if (field->open != NULL) {
            folded->open[folded->open_count++] =
                (tg_open_slot){*field->open, placements[slot], (uint16_t)slot};
            folded->tile_is_open |= slot >= TG_SLOT_TILE && slot < TG_SLOT_ADDRESS;
        } else {
            tg_place(&folded->known, placements[slot], field->value);
        }
    }
    if (!folded->tile_is_open) {
        count_bytes(folded, folded->slots, &folded->known);
    }
}

tg_status tg_folded_transfer_init(tg_folded_transfer *folded, const tg_transfer *transfer,
                                  tg_target target, tg_error *error)
{
    tg_verifier verifier;
    TG_TRY(tg_verify(&verifier, transfer, target, error));
    fold_verified(&verifier, folded);
    return TG_OK;
}

tg_status tg_transfer_fold(const tg_transfer *transfer, tg_target target,
                           tg_folded_transfer **folded, tg_error *error)
{
    TG_CLEAR_RESULT(folded, error);
    tg_verifier verifier;
    TG_TRY(tg_verify(&verifier, transfer, target, error));
    *folded = malloc(sizeof **folded);
    if (*folded == NULL) {
        return TG_FAIL_MEMORY(error, "a folded transfer");
    }
    fold_verified(&verifier, *folded);
    return TG_OK;
}

void tg_folded_transfer_destroy(tg_folded_transfer *folded)
{
    free(folded);
}

static tg_status check_lowering(const tg_lowering *lowering, tg_error *error)
{
    return tg_sized_struct_fits(lowering, TG_SIZE_THROUGH(tg_lowering, dwords), "lowering", error);
}

/* Member by member: GCC copies the whole struct with a string instruction that is slow to start. */
static void copy_lowering(tg_lowering *to, const tg_lowering *from)
{
    to->encoding = from->encoding;
    to->moved_bytes = from->moved_bytes;
    to->buffer_bytes = from->buffer_bytes;
    to->tensor_map = from->tensor_map;
    memcpy(to->dwords, from->dwords, sizeof to->dwords);
}

tg_status tg_transfer_lower(const tg_transfer *transfer, tg_target target, tg_lowering *lowering,
                            tg_error *error)
{
    TG_TRY(check_lowering(lowering, error));
    tg_verifier verifier;
    TG_TRY(tg_verify_static(&verifier, transfer, target, error));
    tg_folded_transfer folded;
    fold_verified(&verifier, &folded);
    copy_lowering(lowering, &folded.known);
    return TG_OK;
}

/* Lowers from scratch. Binding only learns that some value is wrong; this finds the rule. */
static tg_status lower_slots(const tg_folded_transfer *folded, const int64_t *slots,
                             tg_lowering *lowering, tg_error *error)
{
    tg_transfer whole = folded->transfer;
    memcpy(whole.sizes.values, &slots[TG_SLOT_SIZES], sizeof whole.sizes.values);
    memcpy(whole.strides.values, &slots[TG_SLOT_STRIDES], sizeof whole.strides.values);
    memcpy(whole.tile.values, &slots[TG_SLOT_TILE], sizeof whole.tile.values);
    whole.address = (uint64_t)slots[TG_SLOT_ADDRESS];
    whole.shared_address = (uint64_t)slots[TG_SLOT_SHARED_ADDRESS];
    whole.barrier_address = (uint64_t)slots[TG_SLOT_BARRIER_ADDRESS];
    whole.struct_size = sizeof whole;
    return tg_transfer_lower(&whole, folded->target, lowering, error);
}

static bool strides_nest(const int64_t *slots, int64_t rank)
{
    const int64_t *sizes = &slots[TG_SLOT_SIZES];
    const int64_t *strides = &slots[TG_SLOT_STRIDES];
    for (int64_t i = 1; i < rank; i++) {
        if (strides[i - 1] < tg_nested_stride(sizes[i], strides[i])) {
            return false;
        }
    }
    return true;
}

_Static_assert(TG_SIZE_THROUGH(tg_transfer_values, barrier_address) ==
                   offsetof(tg_transfer_values, sizes) + (TG_SLOT_COUNT * sizeof(int64_t)),
               "tg_transfer_values is read as an array of slots");

static tg_status bind_values(const tg_folded_transfer *folded, const tg_transfer_values *values,
                             tg_lowering *lowering, tg_error *error)
{
    if (values->reserved != 0) {
        return tg_check_range("values.reserved", values->reserved, 0, 0, error);
    }
    const int64_t *given =
        (const int64_t *)((const char *)values + offsetof(tg_transfer_values, sizes));
    const tg_open_slot *const end = folded->open + folded->open_count;
    int64_t slots[TG_SLOT_COUNT];
    memcpy(slots, folded->slots, sizeof slots);
    bool all_hold = true;
    for (const tg_open_slot *open = folded->open; open != end; open++) {
        slots[open->slot] = given[open->slot];
        all_hold &= tg_domain_holds(&open->domain, slots[open->slot]);
    }
    const bool must_nest = folded->transfer.flags & TG_TRANSFER_NESTED_STRIDES;
    if (!all_hold || (must_nest && !strides_nest(slots, folded->transfer.sizes.count))) {
        return lower_slots(folded, slots, lowering, error);
    }

    copy_lowering(lowering, &folded->known);
    for (const tg_open_slot *open = folded->open; open != end; open++) {
        tg_place(lowering, open->placement, slots[open->slot]);
    }
    if (folded->tile_is_open) {
        count_bytes(folded, slots, lowering);
    }
    return TG_OK;
}

tg_status tg_transfer_bind(const tg_folded_transfer *folded, const tg_transfer_values *values,
                           tg_lowering *lowering, tg_error *error)
{
    TG_REQUIRE(folded, error);
    TG_TRY(check_lowering(lowering, error));
    if (values != NULL && values->struct_size == sizeof *values) { /* Spares a copy. */
        return bind_values(folded, values, lowering, error);
    }
    tg_transfer_values ours;
    TG_TRY(tg_sized_struct_read(values, &ours, sizeof ours,
                                TG_SIZE_THROUGH(tg_transfer_values, barrier_address), "values",
                                error));
    return bind_values(folded, &ours, lowering, error);
}
