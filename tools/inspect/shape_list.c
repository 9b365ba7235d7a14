#include "inspect/shape_list.h"

#include <string.h>

#include "cli/host.h"
#include "files/input.h"

/* ---- The built-in suites ------------------------------------------------------------------- */

enum { MOST_SHAPES = 24, PIXELS = 1280 * 720 };

/* clang-format off */
/* A decoder layer 4,096 wide: the fused query, key and value, with a quarter as many keys as
 * queries; the attention's output; and the feed-forward network's way up and way down. */
#define LAYER(tokens) \
    {tokens, 6144, 4096}, {tokens, 4096, 4096}, {tokens, 14336, 4096}, {tokens, 4096, 14336}

static const struct {
    const char *name;
    cli_shape shapes[MOST_SHAPES]; /* Those that are not used are zero. */
} suites[] = {
    {"squares", {{256, 256, 256},    {512, 512, 512},    {1024, 1024, 1024},
                 {2048, 2048, 2048}, {4096, 4096, 4096}, {8192, 8192, 8192}}},
    {"transformer", {LAYER(1), LAYER(8), LAYER(32), LAYER(128), LAYER(512), LAYER(4096)}},
    /* The layers of small networks that run on each pixel of a frame. */
    {"pixels", {{PIXELS, 32, 16}, {PIXELS, 32, 32}, {PIXELS, 3, 32}, {PIXELS, 64, 64}}},
    /* Rows that are multiples of 16 bytes but not of a tile, and rows that are neither. */
    {"ragged", {{77, 3000, 1000},   {5, 50257, 768},    {333, 777, 5555},
                {1000, 1000, 1000}, {1023, 1025, 1027}, {4000, 4000, 4000}}},
};
/* clang-format on */
enum { SUITE_COUNT = sizeof suites / sizeof *suites };

static const double most_flops_on_a_cpu = 5e9;

/* ---- The list ------------------------------------------------------------------------------ */

void shape_list_add(shape_list *list, const shape_row *rows, size_t count)
{
    list->rows = host_resize(list->rows, list->count + count, sizeof *rows);
    memcpy(list->rows + list->count, rows, count * sizeof *rows);
    list->count += count;
}

cli_exit shape_list_parse_shape(const char *option, const char *word, void *target)
{
    shape_row row = {0};
    CLI_TRY(cli_parse_shape(option, word, &row.shape));
    shape_list_add(target, &row, 1);
    return CLI_SUCCESS;
}

cli_exit shape_list_parse_suite(const char *option, const char *word, void *target)
{
    uint32_t named = 0;
    for (uint32_t i = 0; i < SUITE_COUNT; i++) {
        if (strcmp(word, suites[i].name) == 0 || strcmp(word, "all") == 0) {
            named |= 1U << i;
        }
    }
    ((shape_list *)target)->suites |= named;
    return named ? CLI_SUCCESS : CLI_REFUSE("--%s is '%s', but must be " SUITE_NAMES, option, word);
}

cli_exit shape_list_parse_layout(const char *option, const char *word, void *target)
{
    shape_list *list = target;
    cli_layout layout;
    CLI_TRY(cli_parse_layout(option, word, &layout));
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
    char *bytes = NULL;
    size_t size = 0;
    CLI_TRY(input_read(list->table, "a table of shapes", SHAPE_TABLE_MAX_BYTES, &bytes, &size));
    shape_row *rows = NULL;
    size_t count = 0;
    const cli_exit status =
        shape_table_parse(list->table, bytes, size, list->column_major, &rows, &count);
    free(bytes);
    CLI_TRY(status);
    shape_list_add(list, rows, count);
    free(rows);
    return CLI_SUCCESS;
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

void shape_list_add_suites(shape_list *list, bool cpu)
{
    size_t left_out = 0;
    for (uint32_t i = 0; i < SUITE_COUNT; i++) {
        for (size_t j = 0; j < MOST_SHAPES && suites[i].shapes[j].m > 0 && (list->suites >> i & 1U);
             j++) {
            const cli_shape shape = suites[i].shapes[j];
            if (cpu && 2 * (double)(shape.m * shape.n * shape.k) > most_flops_on_a_cpu) {
                left_out++;
            } else if (!has_shape(list, shape)) {
                shape_list_add(list, &(shape_row){.shape = shape}, 1);
            }
        }
    }
    if (left_out > 0) {
        cli_say(
            "on a CPU the suites leave out products of over %g billion operations: %zu of these",
            most_flops_on_a_cpu * 1e-9, left_out);
    }
}

void shape_list_add_layers(shape_list *list, const layer_recipe *layers, bool cpu)
{
    if (layers_are_given(layers) && shape_list_is_empty(list)) {
        shape_list_add(list, &(shape_row){.shape = layers_shape(layers, cpu)}, 1);
    }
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
