#include "inspect/packed.h"

#include "inspect/profile.h"

/* The leading dimension of a single line counts for nothing. */
static bool is_aligned(tg_type type, tg_layout layout, int64_t rows, int64_t columns, int64_t bytes)
{
    const int64_t lines = layout == TG_ROW_MAJOR ? rows : columns;
    const int64_t width = layout == TG_ROW_MAJOR ? columns : rows;
    return lines == 1 || width * (tg_type_bits(type) / 8) % bytes == 0;
}

static bool inputs_are_aligned(const tg_problem *problem, int64_t a_bytes, int64_t b_bytes)
{
    const bool reads_nothing = problem->max_m == 0 || problem->n == 0 || problem->k == 0;
    return reads_nothing ||
           (is_aligned(problem->a_type, problem->a_layout, problem->max_m, problem->k, a_bytes) &&
            is_aligned(problem->b_type, problem->b_layout, problem->k, problem->n, b_bytes));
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

    if (inputs_are_aligned(&problem, TG_FAST_ALIGNMENT, TG_FAST_ALIGNMENT)) {
        problem.input_alignment = TG_FAST_ALIGNMENT;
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

    /* With one M, there is an aligned interval and then, unless it was promised away, a fallback.
     */
    const json_t *intervals = json_object_get(*explanation, "intervals");
    const json_t *fast = json_array_get(intervals, 0);
    const bool aligned =
        inputs_are_aligned(problem, json_integer_value(json_object_get(fast, "a_alignment")),
                           json_integer_value(json_object_get(fast, "b_alignment")));
    *kernel = json_array_get(intervals, aligned ? 0 : 1);
    return CLI_SUCCESS;
}
