#include "inspect/shape_list.h"

#include <stdlib.h>
#include <string.h>

static const double most_flops_on_a_cpu = 5e9;

cli_exit shape_list_add(shape_list *list, const shape_row *rows, size_t count)
{
    shape_row *grown = realloc(list->rows, (list->count + count) * sizeof *grown);
    if (grown == NULL) {
        return CLI_REFUSE("out of host memory for the shapes");
    }
    memcpy(grown + list->count, rows, count * sizeof *rows);
    list->rows = grown;
    list->count += count;
    return CLI_SUCCESS;
}

void shape_list_release(shape_list *list)
{
    free(list->rows);
}

cli_exit shape_list_parse_shape(const char *option, const char *text, void *target)
{
    shape_row row = {0};
    CLI_TRY(cli_parse_shape(option, text, &row.shape));
    return shape_list_add(target, &row, 1);
}

cli_exit shape_list_parse_suite(const char *option, const char *text, void *target)
{
    uint32_t named = 0;
    for (uint32_t i = 0; i < SUITE_COUNT; i++) {
        if (strcmp(text, suites[i].name) == 0 || strcmp(text, "all") == 0) {
            named |= 1U << i;
        }
    }
    ((shape_list *)target)->suites |= named;
    return named ? CLI_SUCCESS : CLI_REFUSE("--%s is '%s', but must be " SUITE_NAMES, option, text);
}

cli_exit shape_list_parse_layout(const char *option, const char *text, void *target)
{
    shape_list *list = target;
    cli_layout layout;
    CLI_TRY(cli_parse_layout(option, text, &layout));
    for (size_t i = 0; i < list->layout_count; i++) {
        if (list->layouts[i].a == layout.a && list->layouts[i].b == layout.b) {
            return CLI_SUCCESS;
        }
    }
    list->layouts[list->layout_count++] = layout;
    return CLI_SUCCESS;
}

cli_exit shape_list_finish(shape_list *list)
{
    if (list->table == NULL) {
        return list->column_major
                   ? CLI_REFUSE("--column-major describes a table, so it needs --shapes")
                   : CLI_SUCCESS;
    }
    shape_row *rows = NULL;
    size_t count = 0;
    CLI_TRY(shape_table_read(list->table, list->column_major, &rows, &count));
    const cli_exit status = shape_list_add(list, rows, count);
    free(rows);
    return status;
}

static bool has_shape(const shape_list *list, cli_shape shape)
{
    for (size_t i = 0; i < list->count; i++) {
        if (!list->rows[i].has_layout && memcmp(&list->rows[i].shape, &shape, sizeof shape) == 0) {
            return true;
        }
    }
    return false;
}

cli_exit shape_list_add_suites(shape_list *list, bool cpu)
{
    size_t left_out = 0;
    for (uint32_t i = 0; i < SUITE_COUNT; i++) {
        for (size_t j = 0; j < suites[i].count && (list->suites >> i & 1U); j++) {
            const cli_shape shape = suites[i].shapes[j];
            if (cpu && 2 * (double)(shape.m * shape.n * shape.k) > most_flops_on_a_cpu) {
                left_out++;
            } else if (!has_shape(list, shape)) {
                CLI_TRY(shape_list_add(list, &(shape_row){.shape = shape}, 1));
            }
        }
    }
    if (left_out > 0) {
        cli_say(
            "on a CPU the suites leave out products of over %g billion operations: %zu of these",
            most_flops_on_a_cpu * 1e-9, left_out);
    }
    return CLI_SUCCESS;
}

size_t shape_list_layouts(const shape_list *list, const shape_row *row, const cli_layout **layouts)
{
    static const cli_layout nt = {TG_ROW_MAJOR, TG_COLUMN_MAJOR};
    if (list->layout_count > 0) {
        *layouts = list->layouts;
        return list->layout_count;
    }
    *layouts = row->has_layout ? &row->layout : &nt;
    return 1;
}
