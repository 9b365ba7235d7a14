#include "inspect/description.h"

#include "cli/kinds.h"
#include "inspect/layers.h"

#include <time.h>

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

/* As its option spells it, if it is above what that has by default. */
static void append_pair(cli_text *words, const char *name, const uint32_t pair[2], uint32_t usual)
{
    if (pair[0] > usual || pair[1] > usual) {
        CLI_APPEND(words->string, ", %s %u", name, pair[0]);
        if (pair[1] != pair[0]) {
            CLI_APPEND(words->string, "x%u", pair[1]);
        }
    }
}

cli_text describe_layers(const tg_problem *problem)
{
    cli_text words = {""};
    const tg_convolution *its = &problem->convolution;
    for (uint32_t i = 0; problem->hidden_count > 0 && i <= problem->hidden_count + 1; i++) {
        CLI_APPEND(words.string, "%s%" PRId64, i > 0 ? "-" : ", network ",
                   layers_width(problem, i));
    }
    if (layers_has_images(problem)) {
        CLI_APPEND(words.string, ", %ux%u convolution of %ux%ux%" PRId64, its->window[0],
                   its->window[1], its->image[0], its->image[1], layers_line_length(problem));
        append_pair(&words, "stride", its->stride, 1);
        append_pair(&words, "padding", its->padding, 0);
        append_pair(&words, "dilation", its->dilation, 1);
    }
    return words;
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
    CLI_APPEND(words.string, "%s", describe_layers(problem).string);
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

cli_text describe_extras(const tg_problem *problem)
{
    cli_text words = {""};
    const bool is_network = problem->hidden_count > 0;
    if (problem->c_type != TG_TYPE_NONE) {
        CLI_APPEND(words.string, ", %s C", tg_type_name(problem->c_type));
    }
    if (problem->bias_type != (is_network ? TG_TYPE_F32 : TG_TYPE_NONE)) {
        CLI_APPEND(words.string, ", %s bias%s%s", tg_type_name(problem->bias_type),
                   problem->flags & TG_BIAS_PER_ROW ? " for each row" : "",
                   problem->flags & TG_BIAS_PER_GROUP ? " for each group" : "");
    }
    const tg_activation activation =
        is_network ? problem->hidden[0].activation : problem->activation;
    const tg_activation of_gate =
        problem->flags & TG_GATED ? TG_ACTIVATION_SILU : TG_ACTIVATION_NONE;
    if (problem->flags & TG_ACTIVATION_GRADIENT) {
        CLI_APPEND(words.string, ", gradient of %s at %s values", tg_activation_name(activation),
                   tg_type_name(problem->pre_activation_type));
    } else if (activation != (is_network ? TG_ACTIVATION_RELU : of_gate)) {
        CLI_APPEND(words.string, ", %s", tg_activation_name(activation));
    }
    if (problem->d_layout == TG_COLUMN_MAJOR) {
        CLI_APPEND(words.string, ", column-major D");
    }
    if (problem->max_batch_count > 1) {
        CLI_APPEND(words.string, ", %" PRId64 " batches", problem->max_batch_count);
    }
    return words;
}

double describe_operations(const tg_problem *problem)
{
    double weights = 0;
    for (uint32_t layer = 0; layer <= problem->hidden_count; layer++) {
        weights += (double)layers_width(problem, layer) * (double)layers_width(problem, layer + 1);
    }
    return 2 * (double)product_rows(problem, problem->max_m) * weights *
           (double)problem->max_batch_count;
}

const char *describe_speed_unit(tg_type a_type)
{
    return type_is_small_integer(a_type) ? "GOP/s" : "GFLOP/s";
}

json_t *describe_origin(json_t *measurement)
{
    const time_t now = time(NULL);
    const struct tm *utc = gmtime(&now);
    char date[sizeof "2000-01-01T00:00:00Z"];
    json_object_set_new(measurement, "version", json_string(tg_version()));
    if (utc != NULL && strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", utc) > 0) {
        json_object_set_new(measurement, "date", json_string(date));
    }
    return measurement;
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

static json_t *widths_as_json(const tg_problem *problem)
{
    json_t *widths = problem->hidden_count > 0 ? json_array() : json_null();
    for (uint32_t i = 0; problem->hidden_count > 0 && i <= problem->hidden_count + 1; i++) {
        json_array_append_new(widths, json_integer(layers_width(problem, i)));
    }
    return widths;
}

static json_t *pair_as_json(const uint32_t pair[2], uint32_t for_zero)
{
    return json_pack("[II]", (json_int_t)(pair[0] ? pair[0] : for_zero),
                     (json_int_t)(pair[1] ? pair[1] : for_zero));
}

static json_t *convolution_as_json(const tg_problem *problem)
{
    const tg_convolution *its = &problem->convolution;
    /* clang-format off */
    return !layers_has_images(problem) ? json_null() : json_pack("{so so so so so}",
        "image", pair_as_json(its->image, 0),
        "window", pair_as_json(its->window, 0),
        "stride", pair_as_json(its->stride, 1),
        "padding", pair_as_json(its->padding, 0),
        "dilation", pair_as_json(its->dilation, 1));
    /* clang-format on */
}

json_t *describe_as_json(const tg_problem *problem, json_t *more)
{
    /* clang-format off */
    json_t *members = json_pack("{sI sI sI ss ss ss ss so so so sb sI sI so sb sb so sb so so ss}",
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
        "widths", widths_as_json(problem),
        "convolution", convolution_as_json(problem),
        "form", describe_form(problem).string);
    /* clang-format on */
    if (json_object_update_new(members, more) != 0) {
        json_decref(members);
        return NULL;
    }
    return members;
}
