#include "inspect/packed.h"

#include "inspect/profile.h"

enum { ALIGNED_BYTES = 16 };

/* The leading dimension of a single line counts for nothing. */
static bool is_aligned(tg_type type, tg_layout layout, int64_t rows, int64_t columns)
{
    const int64_t lines = layout == TG_ROW_MAJOR ? rows : columns;
    const int64_t width = layout == TG_ROW_MAJOR ? columns : rows;
    return lines == 1 || width * (tg_type_bits(type) / 8) % ALIGNED_BYTES == 0;
}

tg_problem packed_problem(cli_shape shape, tg_type in_type, tg_type out_type, cli_layout layout)
{
    tg_problem problem = TG_PROBLEM_INIT;
    problem.min_m = problem.max_m = shape.m;
    problem.n = shape.n;
    problem.k = shape.k;
    problem.a_type = problem.b_type = in_type;
    problem.d_type = out_type;
    problem.a_layout = layout.a;
    problem.b_layout = layout.b;
    problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;

    const bool reads_nothing = shape.m == 0 || shape.n == 0 || shape.k == 0;
    if (reads_nothing || (is_aligned(in_type, layout.a, shape.m, shape.k) &&
                          is_aligned(in_type, layout.b, shape.k, shape.n))) {
        problem.input_alignment = ALIGNED_BYTES;
    }
    return problem;
}

cli_exit packed_explain(const tg_schedule *schedule, const tg_problem *problem,
                        json_t **explanation, json_t **kernel)
{
    tg_error error = TG_ERROR_INIT;
    char *text = NULL;
    CLI_TRY(cli_check(tg_schedule_explain(schedule, &text, &error), &error));
    CLI_TRY(cli_adopt_json(text, explanation));

    const bool aligned = problem->input_alignment >= ALIGNED_BYTES;
    const json_t *intervals = json_object_get(*explanation, "intervals");
    *kernel = json_array_get(intervals, 0);
    for (size_t i = 1; i < json_array_size(intervals); i++) {
        if (member_flag(json_array_get(intervals, i), "aligned") == aligned) {
            *kernel = json_array_get(intervals, i);
        }
    }
    return CLI_SUCCESS;
}
