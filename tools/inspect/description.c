#include "inspect/description.h"

#include "inspect/recipe.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(description *words, const char *format, ...) CLI_PRINTF(2, 3);

static void append(description *words, const char *format, ...)
{
    const size_t used = strlen(words->string);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words->string + used, sizeof words->string - used, format, arguments);
    va_end(arguments);
}

static void append_side(description *words, uint32_t side, char whole)
{
    if (side == TG_WHOLE) {
        append(words, "%c", whole);
    } else {
        append(words, "%u", side);
    }
}

/* As --a-scales and --b-scales spell it. */
static description name_block(const tg_scaling *scaling, bool of_a)
{
    description name = {""};
    if (scaling->depth == TG_WHOLE && scaling->lines <= 1) {
        const char *line = of_a ? "row" : "column";
        append(&name, "%s", scaling->lines == TG_WHOLE ? "tensor" : line);
    } else {
        append_side(&name, of_a ? scaling->lines : scaling->depth, of_a ? 'M' : 'K');
        append(&name, "x");
        append_side(&name, of_a ? scaling->depth : scaling->lines, of_a ? 'K' : 'N');
    }
    return name;
}

static void append_scales(description *words, const tg_scaling *scaling, bool of_a)
{
    if (scaling->scale_type == TG_TYPE_NONE) {
        return;
    }
    const char *type = tg_type_name(scaling->scale_type);
    const bool has_zeros = scaling->zero_type != TG_TYPE_NONE;
    if (scaling->lines == TG_WHOLE && scaling->depth == TG_WHOLE) {
        append(words, ", one %s scale%s for ", type, has_zeros ? " and zero" : "");
    } else {
        append(words, ", %s scales%s for each %s of ", type, has_zeros ? " and zeros" : "",
               name_block(scaling, of_a).string);
    }
    append(words, of_a ? "A" : "B");
}

description describe_form(const tg_problem *problem)
{
    description words = {""};
    append(&words, "%s", tg_type_name(problem->a_type));
    if (problem->b_type != problem->a_type) {
        append(&words, " by %s", tg_type_name(problem->b_type));
    }
    append(&words, " in");
    append_scales(&words, &problem->a_scaling, true);
    append_scales(&words, &problem->b_scaling, false);
    append(&words, ", %s out", tg_type_name(problem->d_type));
    if (problem->group_count > 0) {
        append(&words, ", %" PRId64 " group%s", problem->group_count,
               problem->group_count > 1 ? "s" : "");
    }
    if (problem->flags & TG_BATCH_INVARIANT) {
        append(&words, ", batch-invariant");
    }
    return words;
}

const char *describe_speed_unit(tg_type a_type)
{
    return type_is_small_integer(a_type) ? "GOP/s" : "GFLOP/s";
}

static json_t *scales_as_json(const tg_scaling *scaling, bool of_a)
{
    return scaling->scale_type == TG_TYPE_NONE
               ? json_null()
               : json_pack("{ss ss sb}", "block", name_block(scaling, of_a).string, "type",
                           tg_type_name(scaling->scale_type), "zeros",
                           scaling->zero_type != TG_TYPE_NONE);
}

json_t *describe_as_json(const tg_problem *problem, json_t *more)
{
    const cli_layout layout = {problem->a_layout, problem->b_layout};
    /* clang-format off */
    json_t *members = json_pack("{sI sI sI ss ss ss ss so so sI sb ss}",
        "m", (json_int_t)problem->max_m,
        "n", (json_int_t)problem->n,
        "k", (json_int_t)problem->k,
        "layout", cli_layout_name(layout),
        "in_type", tg_type_name(problem->a_type),
        "b_type", tg_type_name(problem->b_type),
        "out_type", tg_type_name(problem->d_type),
        "a_scales", scales_as_json(&problem->a_scaling, true),
        "b_scales", scales_as_json(&problem->b_scaling, false),
        "groups", (json_int_t)problem->group_count,
        "batch_invariant", (problem->flags & TG_BATCH_INVARIANT) != 0,
        "form", describe_form(problem).string);
    /* clang-format on */
    if (json_object_update_new(members, more) != 0) {
        json_decref(members);
        return NULL;
    }
    return members;
}
