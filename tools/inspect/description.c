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

static void append_scales(cli_text *words, const tg_scaling *scaling, bool of_a)
{
    if (scaling->scale_type == TG_TYPE_NONE) {
        return;
    }
    const char *type = tg_type_name(scaling->scale_type);
    const bool has_zeros = scaling->zero_type != TG_TYPE_NONE;
    if (scaling->lines == TG_WHOLE && scaling->depth == TG_WHOLE) {
        CLI_APPEND(words->string, ", one %s scale%s for ", type, has_zeros ? " and zero" : "");
    } else {
        CLI_APPEND(words->string, ", %s scales%s for each %s of ", type,
                   has_zeros ? " and zeros" : "", name_block(scaling, of_a).string);
    }
    CLI_APPEND(words->string, of_a ? "A" : "B");
}

cli_text describe_form(const tg_problem *problem)
{
    cli_text words = cli_format("%s", tg_type_name(problem->a_type));
    if (problem->b_type != problem->a_type) {
        CLI_APPEND(words.string, " by %s", tg_type_name(problem->b_type));
    }
    CLI_APPEND(words.string, " in");
    append_scales(&words, &problem->a_scaling, true);
    append_scales(&words, &problem->b_scaling, false);
    CLI_APPEND(words.string, ", %s out", tg_type_name(problem->d_type));
    if (problem->group_count > 0) {
        CLI_APPEND(words.string, ", %" PRId64 " group%s", problem->group_count,
                   problem->group_count > 1 ? "s" : "");
    }
    if (problem->flags & TG_BATCH_INVARIANT) {
        CLI_APPEND(words.string, ", batch-invariant");
    }
    if (allowed_shortcuts(problem) != 0) {
        CLI_APPEND(words.string, ", %s allowed",
                   cli_shortcut_names(allowed_shortcuts(problem), " and ").string);
    }
    if (problem->flags & TG_CONSTANT_WEIGHTS) {
        CLI_APPEND(words.string, ", constant weights");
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

static json_t *allowed_as_json(const tg_problem *problem)
{
    json_t *names = json_array();
    FOR_EACH_SHORTCUT (flag, allowed_shortcuts(problem)) {
        json_array_append_new(names, json_string(tg_shortcut_name(flag)));
    }
    return names;
}

json_t *describe_as_json(const tg_problem *problem, json_t *more)
{
    /* clang-format off */
    json_t *members = json_pack("{sI sI sI ss ss ss ss so so sI sb so sb ss}",
        "m", (json_int_t)problem->max_m,
        "n", (json_int_t)problem->n,
        "k", (json_int_t)problem->k,
        "layout", cli_layout_name(cli_layout_of(problem)),
        "in_type", tg_type_name(problem->a_type),
        "b_type", tg_type_name(problem->b_type),
        "out_type", tg_type_name(problem->d_type),
        "a_scales", scales_as_json(&problem->a_scaling, true),
        "b_scales", scales_as_json(&problem->b_scaling, false),
        "groups", (json_int_t)problem->group_count,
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
