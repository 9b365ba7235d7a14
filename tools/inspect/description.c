#include "inspect/description.h"

#include "cli/kinds.h"
#include "cli/options.h"

static cli_text name_side(uint32_t side, char whole)
{
    return side == TG_WHOLE ? cli_format("%c", whole) : cli_format("%u", side);
}

/* As --a-scales and --b-scales spell it. */
static cli_text name_block(const tg_scaling *scaling, bool of_a)
{
    if (scaling->depth == TG_WHOLE && scaling->lines <= 1) {
        const char *line = of_a ? "row" : "column";
        return cli_format("%s", scaling->lines == TG_WHOLE ? "tensor" : line);
    }
    const cli_text lines = name_side(scaling->lines, of_a ? 'M' : 'N');
    const cli_text depth = name_side(scaling->depth, 'K');
    return cli_format("%sx%s", of_a ? lines.string : depth.string,
                      of_a ? depth.string : lines.string);
}

static bool has_blocks(const tg_scaling *scaling)
{
    return scaling->scale_type != TG_TYPE_NONE || scaling->zero_type != TG_TYPE_NONE;
}

static void append_blocks(cli_text *words, const tg_problem *problem, bool of_a)
{
    const tg_scaling *scaling = of_a ? &problem->a_scaling : &problem->b_scaling;
    if (!has_blocks(scaling)) {
        return;
    }
    const bool is_single = scaling->lines == TG_WHOLE && scaling->depth == TG_WHOLE;
    const char *plural = is_single ? "" : "s";
    const tg_type offset_type = of_a ? TG_TYPE_NONE : problem->b_offset_type;
    CLI_APPEND(words->string, is_single ? ", one " : ", ");
    if (scaling->scale_type != TG_TYPE_NONE) {
        const bool has_more = scaling->zero_type != TG_TYPE_NONE || offset_type != TG_TYPE_NONE;
        CLI_APPEND(words->string, "%s scale%s %s", tg_type_name(scaling->scale_type), plural,
                   has_more ? "and " : "");
    }
    if (scaling->zero_type != TG_TYPE_NONE) {
        CLI_APPEND(words->string, "zero%s ", plural);
    }
    if (offset_type != TG_TYPE_NONE && offset_type != scaling->scale_type) {
        CLI_APPEND(words->string, "%s ", tg_type_name(offset_type));
    }
    if (offset_type != TG_TYPE_NONE) {
        CLI_APPEND(words->string, "offset%s ", plural);
    }
    if (is_single) {
        CLI_APPEND(words->string, "for %s", of_a ? "A" : "B");
    } else {
        CLI_APPEND(words->string, "for each %s of %s", name_block(scaling, of_a).string,
                   of_a ? "A" : "B");
    }
}

static void append_groups(cli_text *words, const tg_problem *problem)
{
    const char *plural = problem->group_count > 1 ? "s" : "";
    if (problem->experts_per_token > 0) {
        CLI_APPEND(words->string, ", %u of %" PRId64 " expert%s%s%s", problem->experts_per_token,
                   problem->group_count, plural,
                   problem->flags & TG_ROW_PER_CHOICE ? ", a row of A for each" : "",
                   problem->expert_weight_type != TG_TYPE_NONE ? ", weighted sum" : "");
    } else if (problem->group_count > 0) {
        CLI_APPEND(words->string, ", %" PRId64 " group%s", problem->group_count, plural);
    }
}

cli_text describe_form(const tg_problem *problem)
{
    cli_text words = cli_format("%s", tg_type_name(problem->a_type));
    if (problem->b_type != problem->a_type) {
        CLI_APPEND(words.string, " by %s", tg_type_name(problem->b_type));
    }
    CLI_APPEND(words.string, " in");
    append_blocks(&words, problem, true);
    append_blocks(&words, problem, false);
    CLI_APPEND(words.string, ", %s out%s", tg_type_name(problem->d_type),
               problem->flags & TG_GATED ? ", gated" : "");
    append_groups(&words, problem);
    if (problem->flags & TG_BATCH_INVARIANT) {
        CLI_APPEND(words.string, ", batch-invariant");
    }
    if (tg_problem_shortcuts(problem) != 0) {
        CLI_APPEND(words.string, ", %s allowed",
                   cli_shortcut_names(tg_problem_shortcuts(problem), " and ").string);
    }
    if (problem->flags & TG_CONSTANT_WEIGHTS) {
        CLI_APPEND(words.string, ", constant weights");
    }
    return words;
}

double describe_operations(const tg_problem *problem)
{
    const double rows = (double)product_rows(problem, problem->max_m);
    return 2 * rows * (double)problem->n * (double)problem->k;
}

const char *describe_speed_unit(tg_type a_type)
{
    return type_is_small_integer(a_type) ? "GOP/s" : "GFLOP/s";
}

static json_t *type_as_json(tg_type type)
{
    return type != TG_TYPE_NONE ? json_string(tg_type_name(type)) : json_null();
}

static json_t *scales_as_json(const tg_scaling *scaling, bool of_a)
{
    return has_blocks(scaling) ? json_pack("{ss so sb}", "block", name_block(scaling, of_a).string,
                                           "type", type_as_json(scaling->scale_type), "zeros",
                                           scaling->zero_type != TG_TYPE_NONE)
                               : json_null();
}

static json_t *allowed_as_json(const tg_problem *problem)
{
    json_t *names = json_array();
    FOR_EACH_SHORTCUT (flag, tg_problem_shortcuts(problem)) {
        json_array_append_new(names, json_string(tg_shortcut_name(flag)));
    }
    return names;
}

json_t *describe_as_json(const tg_problem *problem, json_t *more)
{
    /* clang-format off */
    json_t *members = json_pack("{sI sI sI ss ss ss ss so so so sb sI sI so sb sb so sb ss}",
        "m", (json_int_t)problem->max_m,
        "n", (json_int_t)problem->n,
        "k", (json_int_t)problem->k,
        "layout", cli_layout_name(cli_layout_of(problem)),
        "in_type", tg_type_name(problem->a_type),
        "b_type", tg_type_name(problem->b_type),
        "out_type", tg_type_name(problem->d_type),
        "a_scales", scales_as_json(&problem->a_scaling, true),
        "b_scales", scales_as_json(&problem->b_scaling, false),
        "b_offsets", type_as_json(problem->b_offset_type),
        "gated", (problem->flags & TG_GATED) != 0,
        "groups", (json_int_t)problem->group_count,
        "experts_per_token", (json_int_t)problem->experts_per_token,
        "expert_weights", type_as_json(problem->expert_weight_type),
        "row_per_choice", (problem->flags & TG_ROW_PER_CHOICE) != 0,
        "batch_invariant", (problem->flags & TG_BATCH_INVARIANT) != 0,
        "allowed", allowed_as_json(problem),
        "constant_weights", (problem->flags & TG_CONSTANT_WEIGHTS) != 0,
        "form", describe_form(problem).string);
    /* clang-format on */
    if (json_object_update_new(members, more) != 0) {
        json_decref(members);
        return NULL;
    }
    return members;
}
