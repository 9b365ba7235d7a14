/* A transfer for each form of the PTX instruction. */
#ifndef TG_TESTS_RUNTIME_TRANSFER_FORMS_H
#define TG_TESTS_RUNTIME_TRANSFER_FORMS_H

#include "support/testing.h"
#include "table.h"

#include <tilegemm/transfer.h>

/* A load that is sound in everything but, perhaps, the pairing of this mode and rank. */
static inline tg_transfer form_transfer(tg_transfer_mode mode, int rank)
{
    tg_transfer t = TG_TRANSFER_INIT;
    t.mode = mode;
    t.swizzle = TG_SWIZZLE_128;
    t.sizes.count = t.strides.count = rank;
    t.tile.count = mode == TG_MODE_TILE || mode == TG_MODE_TILE_GATHER4 ? rank : 2;
    for (int i = 0; i < TG_MAX_RANK; i++) {
        t.sizes.values[i] = 64;
        t.strides.values[i] = i < rank ? INT64_C(1) << (6 * (rank - 1 - i)) : 0;
        t.tile.values[i] = i == t.tile.count - 1 ? 64 : 1;
    }
    return t;
}

/* The load that a row of tma-load-forms.tsv describes. */
static inline tg_transfer form_of_row(const table *row)
{
    static const char *const modes[] = {"tile", "im2col", "im2col_w", "im2col_w_128",
                                        "tile_gather4"};
    tg_transfer_mode mode = TG_MODE_TILE;
    while (mode < TG_MODE_TILE_GATHER4 && !table_cell_is(row, "mode", modes[mode])) {
        mode++;
    }
    assert_string_equal(table_cell(row, "mode"), modes[mode]);

    tg_transfer t = form_transfer(mode, (int)table_number(row, "rank"));
    t.buffer_space = table_cell_is(row, "dest", "cta") ? TG_MEMORY_SHARED : TG_MEMORY_CLUSTER;
    t.multicast_mask = table_number(row, "multicast") ? 3 : 0;
    t.flags = table_number(row, "cache_hint") ? TG_TRANSFER_CACHE_HINT : 0;
    t.cta_group = (uint32_t)table_number(row, "cta_group");
    t.coordinates.count = table_number(row, "coords");
    t.offsets.count = table_number(row, "offsets");
    return t;
}

#endif
