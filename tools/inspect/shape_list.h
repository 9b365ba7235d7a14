/* The products that bench and tune are asked for: shapes, a table and suites, in some layouts. */
#ifndef TILEGEMM_INSPECT_SHAPE_LIST_H
#define TILEGEMM_INSPECT_SHAPE_LIST_H

#include "files/shape_table.h"
#include "inspect/layers.h"

#define SUITE_NAMES "squares, transformer, pixels, ragged or all"

/* Starts zeroed. Its rows are to be freed whatever happens. */
typedef struct shape_list {
    shape_row *rows;
    size_t count;
    cli_layout layouts[4]; /* None leaves it to each row, or else to nt. */
    size_t layout_count;

    const char *table;
    bool column_major;
    uint32_t suites; /* A bit for each. */
} shape_list;

cli_parser shape_list_parse_shape, shape_list_parse_suite, shape_list_parse_layout;

/* clang-format off */
#define SHAPE_LIST_OPTIONS(list) \
    {"shape", "MxNxK", "a product", shape_list_parse_shape, list, CLI_REPEATABLE}, \
    {"shapes", "FILE", "a table with columns m, n, k and optionally trans_a, trans_b", \
     cli_parse_text, (void *)&(list)->table, 0}, \
    {"column-major", NULL, "read that table in BLAS convention", cli_parse_flag, \
     &(list)->column_major, 0}, \
    {"suite", "NAME", SUITE_NAMES, shape_list_parse_suite, list, CLI_REPEATABLE}, \
    {"layout", "nn|nt|tn|tt", "A and B, where t is transposed (default nt)", \
     shape_list_parse_layout, list, CLI_REPEATABLE}
/* clang-format on */

/* Once the options are parsed: reads the table. */
cli_exit shape_list_finish(shape_list *list);

/* Once the device is known: adds the suites, on a CPU without their largest products. */
void shape_list_add_suites(shape_list *list, bool cpu);

/* The same for a network or a convolution, which is the one product unless there are others. */
void shape_list_add_layers(shape_list *list, const layer_recipe *layers, bool cpu);

void shape_list_add(shape_list *list, const shape_row *rows, size_t count);

static inline bool shape_list_is_empty(const shape_list *list)
{
    return list->count == 0 && list->suites == 0;
}

/* The layouts of a row. Returns how many there are. */
size_t shape_list_layouts(const shape_list *list, const shape_row *row, const cli_layout **layouts);

#endif
