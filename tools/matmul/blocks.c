#include "matmul/blocks.h"

#include "matmul/view.h"

tg_problem blocks_problem(const file_array *b)
{
    tg_weights_source source = TG_WEIGHTS_SOURCE_INIT;
    source.format = b->block_format;
    tg_problem problem = TG_PROBLEM_INIT;
    tg_weights_describe(&source, &problem, NULL); /* Files have only the formats that it knows. */
    return problem;
}

static tg_weights_source source_of(const file_array *array, int64_t matrix)
{
    const matrix_view view = view_of(array, true);
    const size_t size = array->elements.count / (size_t)view_matrices(&view);
    tg_weights_source source = TG_WEIGHTS_SOURCE_INIT;
    source.format = array->block_format;
    source.k = view.rows.size;
    source.n = view.columns.size;
    source.codes = (tg_bytes){array->elements.bytes + ((size_t)matrix * size), size};
    return source;
}

cli_exit blocks_import(const file_array *b, const file_array *gate, tg_operand id,
                       size_t matrix_size, void *to)
{
    const matrix_view view = view_of(b, true);
    for (int64_t matrix = 0; matrix < view_matrices(&view); matrix++) {
        const tg_weights_source gates = source_of(gate != NULL ? gate : b, matrix);
        tg_weights_source source = source_of(b, matrix);
        source.gate = gate != NULL ? &gates : NULL;
        CLI_TRY_TG(
            tg_weights_import(&source, id, (char *)to + ((size_t)matrix * matrix_size), &error));
    }
    return CLI_SUCCESS;
}
