/* Every row of tdm-descriptors.tsv, through the library and through the command. A refused row's
 * note is the name of its rule. */
#include "command.h"
#include "support/testing.h"
#include "table.h"

#include <tilegemm/transfer.h>

enum { ROWS = 156, SPECIAL_ROWS = 6 };

static bool is_encodable(const table *row)
{
    return table_cell_is(row, "verdict", "valid") || table_cell_is(row, "verdict", "corrected");
}

static void assert_dwords(const table *row, const uint32_t *dwords)
{
    static const char *const groups[] = {"g0", "g1", "g2", "g3"};
    int64_t expected[TG_TDM_DWORDS] = {0};
    int count = 0;
    for (int group = 0; group < 4; group++) {
        count += table_numbers(row, groups[group], 16, &expected[count], TG_TDM_DWORDS - count);
    }
    assert_int_equal(count, TG_TDM_DWORDS);
    for (int i = 0; i < TG_TDM_DWORDS; i++) {
        if (dwords[i] != expected[i]) {
            fail_msg("row %s: dword %d is %08x, not %08x", table_cell(row, "id"), i, dwords[i],
                     (uint32_t)expected[i]);
        }
    }
}

static tg_list list_of(const table *row, const char *column)
{
    tg_list list = {0};
    list.count = table_numbers(row, column, 10, list.values, TG_MAX_RANK);
    return list;
}

static tg_transfer transfer_of(const table *row)
{
    tg_transfer t = TG_TRANSFER_INIT;
    t.element = TG_ELEMENT_UNSIGNED(table_number(row, "elem_bits"));
    t.sizes = list_of(row, "sizes");
    t.strides = list_of(row, "strides");
    t.tile = list_of(row, "tile");
    t.address = (uint64_t)table_number(row, "global_addr");
    t.shared_address = (uint64_t)table_number(row, "lds_addr");
    t.padding = (tg_padding){table_number(row, "pad_interval"), table_number(row, "pad_amount")};
    t.multicast_mask = (uint64_t)table_number(row, "workgroup_mask");
    t.flags = table_number(row, "early_timeout") ? TG_TRANSFER_EARLY_TIMEOUT : 0;
    t.barrier_address = (uint64_t)table_number(row, "barrier_addr");
    t.barrier_space = table_cell_is(row, "barrier_addr", "-") ? TG_MEMORY_NONE : TG_MEMORY_SHARED;
    const tg_list iterate = list_of(row, "iterate");
    t.iteration = (tg_iteration){iterate.values[0], iterate.values[1], iterate.values[2]};

    /* no_base_op has no counterpart: one check of the width serves both of MLIR's operations. */
    if (table_cell_is(row, "special", "barrier_in_global")) {
        t.barrier_space = TG_MEMORY_GLOBAL;
    } else if (table_cell_is(row, "special", "source_in_lds")) {
        t.tensor_space = TG_MEMORY_SHARED;
    } else if (table_cell_is(row, "special", "dest_in_global")) {
        t.buffer_space = TG_MEMORY_GLOBAL;
    } else if (table_cell_is(row, "special", "lds_elem_32")) {
        t.buffer_element = TG_ELEMENT_UNSIGNED(32);
    }
    return t;
}

static void library_matches_every_row(void **state)
{
    (void)state;
    table row;
    int count = 0;
    for (table_open(&row, "tdm-descriptors.tsv"); table_next(&row); count++) {
        const tg_transfer transfer = transfer_of(&row);
        tg_lowering lowering = TG_LOWERING_INIT;
        tg_error error = TG_ERROR_INIT;
        const tg_status status = tg_transfer_lower(&transfer, TG_TARGET_GFX1250, &lowering, &error);
        if (is_encodable(&row)) {
            assert_string_equal(error.message, "");
            assert_dwords(&row, lowering.dwords);
        } else {
            assert_string_equal(error.rule, table_cell(&row, "note"));
        }
        assert_int_equal(status, is_encodable(&row) ? TG_OK : TG_INVALID_ARGUMENT);
    }
    assert_int_equal(count, ROWS);
}

static process_result run_row(const table *row)
{
    static const char *const options[][2] = {
        {"sizes", "--sizes "},
        {"strides", "--strides "},
        {"tile", "--tile "},
        {"global_addr", "--address "},
        {"lds_addr", "--shared-address "},
        {"workgroup_mask", "--multicast "},
        {"barrier_addr", "--barrier "},
        {"iterate", "--iterate "},
        {"pad_interval", "--pad "},
    };
    char line[1024] = "";
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (!table_cell_is(row, options[i][0], "-")) {
            snprintf(line + strlen(line), sizeof line - strlen(line), " %s%s", options[i][1],
                     table_cell(row, options[i][0]));
        }
    }
    if (!table_cell_is(row, "pad_amount", "-")) {
        snprintf(line + strlen(line), sizeof line - strlen(line), ",%s",
                 table_cell(row, "pad_amount"));
    }
    const int64_t bits = table_number(row, "elem_bits");
    return run_transfer("--json --target gfx1250 --type %c%d %s %s",
                        bits == 16 || bits == 32 || bits == 64 ? 'f' : 'u', (int)bits, line,
                        table_number(row, "early_timeout") ? "--early-timeout" : "");
}

static void command_matches_every_row_that_it_can_express(void **state)
{
    (void)state;
    table row;
    int count = 0;
    for (table_open(&row, "tdm-descriptors.tsv"); table_next(&row);) {
        if (!table_cell_is(&row, "special", "-")) {
            continue;
        }
        count++;
        if (!is_encodable(&row)) {
            assert_refused(run_row(&row), table_cell(&row, "note"));
            continue;
        }
        json_t *document = result_json(run_row(&row));
        const json_t *numbers = json_object_get(document, "dwords");
        assert_int_equal(json_array_size(numbers), TG_TDM_DWORDS);
        uint32_t dwords[TG_TDM_DWORDS];
        for (size_t i = 0; i < TG_TDM_DWORDS; i++) {
            dwords[i] = (uint32_t)json_integer_value(json_array_get(numbers, i));
            assert_true(dwords[i] == json_integer_value(json_array_get(numbers, i)));
        }
        assert_dwords(&row, dwords);
        json_decref(document);
    }
    assert_int_equal(count, ROWS - SPECIAL_ROWS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(library_matches_every_row),
        cmocka_unit_test(command_matches_every_row_that_it_can_express),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
