/* Every row of tma-load-forms.tsv on every target, through the library and through the command. */
#include "command.h"
#include "forms.h"

enum { ROWS = 600 };

/* Starting the command 1,800 times is slow under the sanitizers, so by default it sees one row in
 * 7, which is coprime with every column's period. */
static int command_row_step = 7;

static bool is_accepted(const table *row, tg_target target)
{
    return table_cell_is(row, "mlir_accepts", "yes") &&
           !table_cell_is(row, tg_target_name(target), "no");
}

static bool draws_warning(const table *row, tg_target target)
{
    return table_cell_is(row, tg_target_name(target), "warn");
}

static void check_library(const table *row, tg_target target)
{
    const tg_transfer transfer = form_of_row(row);
    tg_ptx_form form = TG_PTX_FORM_INIT;
    tg_error error = TG_ERROR_INIT;
    const tg_status status = tg_transfer_ptx(&transfer, target, &form, &error);
    if ((status == TG_OK) != is_accepted(row, target)) {
        fail_msg("%s on %s: \"%s\"", table_cell(row, "opcode"), tg_target_name(target),
                 error.message);
    }
    if (status != TG_OK) {
        assert_string_not_equal(error.rule, "");
        return;
    }
    assert_string_equal(form.opcode, table_cell(row, "opcode"));
    assert_int_equal(form.coordinate_count, table_number(row, "coords"));
    assert_int_equal(form.offset_count, table_number(row, "offsets"));
    assert_int_equal(form.advice[0] != '\0', draws_warning(row, target));
}

static void check_command(const table *row, tg_target target)
{
    /* A tensor of lower rank is the tail of each list. */
    static const char *const strides[] = {"1", "64,1", "4096,64,1", "262144,4096,64,1",
                                          "16777216,262144,4096,64,1"};
    const int64_t rank = table_number(row, "rank");
    const int64_t dropped = TG_MAX_RANK - rank;
    const process_result result =
        run_transfer("--json --target %s --type f16 --sizes %s --strides %s --tile %s --mode %s "
                     "--destination %s %s %s %s%s",
                     tg_target_name(target), &"64,64,64,64,64"[3 * dropped], strides[rank - 1],
                     &"1,1,1,1,64"[2 * dropped], table_cell(row, "mode"), table_cell(row, "dest"),
                     table_number(row, "multicast") ? "--multicast 0x3" : "",
                     table_number(row, "cache_hint") ? "--cache-hint" : "",
                     table_number(row, "cta_group") ? "--cta-group " : "",
                     table_number(row, "cta_group") ? table_cell(row, "cta_group") : "");

    if (!is_accepted(row, target)) {
        const tg_transfer transfer = form_of_row(row);
        tg_error error = TG_ERROR_INIT;
        assert_int_not_equal(tg_transfer_verify(&transfer, target, &error), TG_OK);
        assert_refused(result, error.rule);
        return;
    }
    json_t *document = result_json(result);
    assert_string_equal(json_string_value(json_object_get(document, "opcode")),
                        table_cell(row, "opcode"));
    assert_int_equal(strstr(result.err, "warning") != NULL, draws_warning(row, target));
    json_decref(document);
}

static void check_rows(void (*check)(const table *row, tg_target target), int row_step)
{
    table row;
    int count = 0;
    for (table_open(&row, "tma-load-forms.tsv"); table_next(&row); count++) {
        if (count % row_step != 0) {
            continue;
        }
        for (tg_target target = TG_TARGET_SM_90A; target <= TG_TARGET_SM_120; target++) {
            check(&row, target);
        }
    }
    assert_int_equal(count, ROWS);
}

static void library_matches_every_row(void **state)
{
    (void)state;
    check_rows(check_library, 1);
}

static void command_matches_the_rows(void **state)
{
    (void)state;
    check_rows(check_command, command_row_step);
}

static void operands_are_in_the_instructions_order(void **state)
{
    (void)state;
    tg_transfer t = form_transfer(TG_MODE_IM2COL, 4);
    t.flags = TG_TRANSFER_CACHE_HINT;
    t.direction = TG_DIRECTION_STORE;
    tg_ptx_form form = TG_PTX_FORM_INIT;
    assert_int_equal(tg_transfer_ptx(&t, TG_TARGET_SM_90A, &form, NULL), TG_OK);
    assert_string_equal(
        form.opcode,
        "cp.async.bulk.tensor.4d.global.shared::cta.im2col_no_offs.bulk_group.L2::cache_hint");
    assert_string_equal(form.operands, "[%map, {%c0, %c1, %c2, %c3}], [%buffer], %policy");

    t.direction = TG_DIRECTION_LOAD;
    t.buffer_space = TG_MEMORY_CLUSTER;
    t.multicast_mask = 5;
    t.sizes.values[0] = TG_OPEN;
    assert_int_equal(tg_transfer_ptx(&t, TG_TARGET_SM_90A, &form, NULL), TG_OK);
    assert_string_equal(
        form.operands,
        "[%buffer], [%map, {%c0, %c1, %c2, %c3}], [%barrier], {%o0, %o1}, %mask, %policy");
    assert_int_equal(form.ptx_version, 80);
}

static void amd_has_no_ptx(void **state)
{
    (void)state;
    tg_transfer t = form_transfer(TG_MODE_TILE, 2);
    t.swizzle = TG_SWIZZLE_NONE;
    tg_ptx_form form = TG_PTX_FORM_INIT;
    tg_error error = TG_ERROR_INIT;
    assert_int_equal(tg_transfer_ptx(&t, TG_TARGET_GFX1250, &form, &error), TG_UNSUPPORTED);
    assert_contains(error.message, "gfx1250 has no PTX");
}

int main(int argc, char **argv)
{
    if (has_argument(argc, argv, "--full")) {
        command_row_step = 1;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(library_matches_every_row),
        cmocka_unit_test(command_matches_the_rows),
        cmocka_unit_test(operands_are_in_the_instructions_order),
        cmocka_unit_test(amd_has_no_ptx),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
