#include "inspect/packed.h"

#include "inspect/profile.h"
#include "inspect/recipe.h"

/* The length of a single line counts for nothing, unless another matrix follows it. */
static bool is_aligned(const tg_problem *problem, bool of_a, int64_t bytes)
{
    const int64_t side = of_a ? problem->max_m : problem->n;
    const bool along_k =
        of_a ? problem->a_layout == TG_ROW_MAJOR : problem->b_layout == TG_COLUMN_MAJOR;
    const bool is_alone = problem->max_batch_count <= 1 && (of_a || problem->group_count <= 1);
    const int64_t lines = along_k ? side : problem->k;
    const int64_t length = along_k ? problem->k : side;
    const int64_t size = (int64_t)type_bytes(of_a ? problem->a_type : problem->b_type);
    return (lines == 1 && is_alone) || length * size % bytes == 0;
}

static bool inputs_are_aligned(const tg_problem *problem, int64_t a_bytes, int64_t b_bytes)
{
    const bool reads_nothing = problem->max_m == 0 || problem->n == 0 || problem->k == 0;
    return reads_nothing || (is_aligned(problem, true, a_bytes) &&
                             (has_weights(problem) || is_aligned(problem, false, b_bytes)));
}

tg_problem packed_problem(tg_problem problem, cli_shape shape, cli_layout layout)
{
    problem.min_m = problem.max_m = shape.m;
    problem.n = shape.n;
    problem.k = shape.k;
    problem.a_layout = layout.a;
    problem.b_layout = layout.b;
    problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;

    if (inputs_are_aligned(&problem, TG_FAST_ALIGNMENT, TG_FAST_ALIGNMENT)) {
        problem.input_alignment = TG_FAST_ALIGNMENT;
    }
    return problem;
}

int64_t packed_b_stride(const tg_problem *problem)
{
    const int64_t grain = b_grain(problem);
    return block_count(problem->k, (uint32_t)grain) * grain * problem->n;
}

static void say_dropped(const json_t *dropped)
{
    for (size_t i = 0; i < json_array_size(dropped); i++) {
        const json_t *entry = json_array_get(dropped, i);
        cli_say("%s is dropped, as it failed its self-check on this driver: %s",
                member_text(entry, "kernel"), member_text(entry, "reason"));
    }
}

cli_exit packed_explain(const tg_schedule *schedule, const tg_problem *problem,
                        json_t **explanation, json_t **kernel)
{
    tg_error error = TG_ERROR_INIT;
    char *text = NULL;
    CLI_TRY(cli_check(tg_schedule_explain(schedule, &text, &error), &error));
    CLI_TRY(cli_adopt_json(text, explanation));
    say_dropped(json_object_get(*explanation, "dropped"));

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
