#include "inspect/packed.h"

#include "cli/kinds.h"
#include "inspect/layers.h"
#include "inspect/profile.h"

/* The length of a single line counts for nothing, unless another matrix follows it. */
static bool is_aligned(const tg_problem *problem, bool of_a, int64_t bytes)
{
    const int64_t side = of_a ? problem->max_m : problem->n;
    const bool along_k = k_is_contiguous(problem, of_a);
    const bool is_alone = problem->max_batch_count <= 1 && (of_a || problem->group_count <= 1);
    const int64_t lines = along_k ? side : problem->k;
    const int64_t length = along_k ? problem->k : side;
    const int64_t size = (int64_t)type_bytes(of_a ? problem->a_type : problem->b_type);
    if (of_a && layers_has_images(problem)) {
        return layers_line_length(problem) * size % bytes == 0;
    }
    return (lines == 1 && is_alone) || length * size % bytes == 0;
}

static bool inputs_are_aligned(const tg_problem *problem, int64_t a_bytes, int64_t b_bytes)
{
    const bool reads_nothing = problem->max_m == 0 || problem->n == 0 || problem->k == 0;
    const bool is_b_padded = has_weights(problem) || problem->hidden_count > 0;
    return reads_nothing || (is_aligned(problem, true, a_bytes) &&
                             (is_b_padded || is_aligned(problem, false, b_bytes)));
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

/* The aligned intervals come first, and then, unless they were promised away, the fallbacks. */
json_t *packed_interval(const json_t *explanation, const tg_problem *problem)
{
    const int64_t rows = product_rows(problem, problem->max_m);
    const bool copies_a = problem->experts_per_token > 0; /* Into aligned rows of the workspace. */
    FOR_EACH_IN (interval, explanation, "intervals") {
        if (member_integer(interval, "max_m") >= rows &&
            member_integer(interval, "min_m") <= rows &&
            (!member_flag(interval, "aligned") ||
             inputs_are_aligned(problem, copies_a ? 1 : member_integer(interval, "a_alignment"),
                                member_integer(interval, "b_alignment")))) {
            return interval;
        }
    }
    return NULL;
}
