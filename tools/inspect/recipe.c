#include "inspect/recipe.h"

#include "cli/random.h"
#include "inspect/description.h"
#include "inspect/packed.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* ---- Formats of weights -------------------------------------------------------------------- */

/* Every format has weights of this shape. */
static const cli_shape any_shape = {0, TG_MAX_BLOCK_SIDE, TG_MAX_BLOCK_SIDE};

/* GGUF's types leave nothing open. The others get what their checkpoints most often have. */
static tg_status describe_format(const product_recipe *recipe, cli_shape shape, tg_problem *problem,
                                 tg_error *error)
{
    enum { USUAL_BITS = 4 };
    static const struct {
        const char *name;
        uint32_t depth;
    } checkpoints[] = {{"gptq", 128}, {"gptq-v2", 128}, {"awq", 128}, {"mlx", 64}};
    tg_weights_source source = TG_WEIGHTS_SOURCE_INIT;
    source.format = recipe->format;
    source.k = shape.k;
    source.n = shape.n;
    for (size_t i = 0; i < sizeof checkpoints / sizeof *checkpoints; i++) {
        if (strcasecmp(recipe->format, checkpoints[i].name) == 0) {
            source.bits = recipe->bits != 0 ? (uint32_t)recipe->bits : USUAL_BITS;
            source.depth = recipe->scale_block != 0 ? recipe->scale_block : checkpoints[i].depth;
            source.scale_type = recipe->in_type == TG_TYPE_BF16 ? TG_TYPE_BF16 : TG_TYPE_F16;
            source.scale_type = recipe->scale_type ? recipe->scale_type : source.scale_type;
        }
    }
    return tg_weights_describe(&source, problem, error);
}

/* The option that would change what the format fixes, or NULL. */
static const char *option_against_format(const product_recipe *recipe)
{
    tg_problem problem = TG_PROBLEM_INIT;
    const bool is_gguf = tg_weights_describe(&(tg_weights_source){sizeof(tg_weights_source),
                                                                  .format = recipe->format},
                                             &problem, NULL) == TG_OK;
    const struct {
        bool is_against;
        const char *name;
    } options[] = {{is_gguf && recipe->bits != 0, "bits"},
                   {is_gguf && recipe->scale_block != 0, "scale-block"},
                   {is_gguf && recipe->scale_type != TG_TYPE_NONE, "scale-type"},
                   {recipe->b_block.is_given, "b-scales"},
                   {recipe->has_zeros, "b-zeros"},
                   {recipe->has_offsets, "b-offsets"}};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        if (options[i].is_against) {
            return options[i].name;
        }
    }
    return NULL;
}

static cli_exit check_format(const product_recipe *recipe, cli_shape shape)
{
    if (recipe->format == NULL) {
        return recipe->bits != 0 ? CLI_REFUSE("--bits is for a format; use --b-type gptq")
                                 : CLI_SUCCESS;
    }
    const char *option = option_against_format(recipe);
    if (option != NULL) {
        return CLI_REFUSE("--%s does not go with the format %s, which settles that", option,
                          recipe->format);
    }
    tg_problem problem = TG_PROBLEM_INIT;
    CLI_TRY_TG(describe_format(recipe, shape, &problem, &error));
    return CLI_SUCCESS;
}

cli_text recipe_form(const product_recipe *recipe, const tg_problem *problem)
{
    const cli_text form = describe_form(problem);
    return recipe->format ? cli_format("%s: %s", recipe->format, form.string) : form;
}

cli_text recipe_work(const product_recipe *recipe, const tg_problem *problem)
{
    return cli_format("%s%s", recipe_form(recipe, problem).string, describe_extras(problem).string);
}

json_t *recipe_as_json(const product_recipe *recipe, const tg_problem *problem, json_t *more)
{
    json_t *members = describe_as_json(problem, more);
    json_object_update_new(members,
                           json_pack("{ss ss?}", "form", recipe_form(recipe, problem).string,
                                     "b_format", recipe->format));
    return members;
}

/* ---- Options ------------------------------------------------------------------------------- */

cli_exit recipe_parse_b_type(const char *option, const char *text, void *target)
{
    product_recipe *recipe = target;
    if (tg_type_from_name(text) != TG_TYPE_NONE || strcasecmp(text, "nf4") == 0) {
        return cli_parse_b_type(option, tg_type_from_name(text) ? text : "nf4", &recipe->b_type);
    }
    recipe->format = text;
    tg_problem problem = TG_PROBLEM_INIT;
    tg_error error = TG_ERROR_INIT;
    return describe_format(&(product_recipe){.format = text}, any_shape, &problem, &error) == TG_OK
               ? CLI_SUCCESS
               : CLI_REFUSE("--%s must be a type that --in-type takes, or " CLI_CODE_NAMES
                            ", or a format: %s",
                            option, error.message);
}

/* A number, or the letter that stands for all of that side. Returns what follows it, or NULL. */
static const char *read_side(const char *text, char letter, uint32_t *side)
{
    int64_t size = TG_WHOLE;
    const bool is_whole = toupper((unsigned char)*text) == letter;
    const char *rest = is_whole ? text + 1 : cli_read_size(text, &size);
    *side = (uint32_t)size;
    return is_whole || size > 0 ? rest : NULL;
}

static bool read_block(const char *text, bool of_a, block_option *block)
{
    *block = (block_option){.is_given = true, .has_scales = strcmp(text, "none") != 0};
    if (!block->has_scales || strcmp(text, "tensor") == 0) {
        return true;
    }
    if (strcmp(text, of_a ? "row" : "column") == 0) {
        block->lines = 1;
        return true;
    }
    const char *rest = read_side(text, of_a ? 'M' : 'K', of_a ? &block->lines : &block->depth);
    if (rest == NULL || tolower((unsigned char)*rest) != 'x') {
        return false;
    }
    rest = read_side(rest + 1, of_a ? 'K' : 'N', of_a ? &block->depth : &block->lines);
    return rest != NULL && *rest == '\0';
}

cli_exit recipe_parse_block(const char *option, const char *text, void *target)
{
    const bool of_a = strcmp(option, "a-scales") == 0;
    return read_block(text, of_a, target)
               ? CLI_SUCCESS
               : CLI_REFUSE("--%s is '%s', but must be none, tensor, %s or a block such as %s",
                            option, text, of_a ? "row" : "column",
                            of_a ? "1x128" : "32x1 or 128x128");
}

cli_exit recipe_parse_groups(const char *option, const char *text, void *target)
{
    product_recipe *recipe = target;
    int64_t count = 0;
    int64_t total = 0;
    const char *rest = text;
    for (int64_t size = 0; cli_take_size(&rest, &size); count++) {
        total += size;
    }
    if (count == 0 || *rest != '\0') {
        return CLI_REFUSE("--%s is '%s', but must be a count such as 8, or the rows of each group, "
                          "such as 5,0,27",
                          option, text);
    }
    recipe->group_sizes = count > 1 ? text : NULL;
    recipe->group_count = count > 1 ? count : total;
    if (recipe->group_count < 1 || recipe->group_count > TG_MAX_GROUP_COUNT) {
        return CLI_REFUSE("--%s gives %" PRId64 " groups, but there may be from 1 to %d", option,
                          recipe->group_count, TG_MAX_GROUP_COUNT);
    }
    return CLI_SUCCESS;
}

/* ---- The problem --------------------------------------------------------------------------- */

/* `usual` is the block that --scale-block stands for. */
static tg_scaling scaling_of(block_option given, block_option usual, tg_type type,
                             tg_type zero_type)
{
    const block_option block = given.is_given ? given : usual;
    return block.has_scales ? (tg_scaling){type, zero_type, block.lines, block.depth}
                            : (tg_scaling){.zero_type = zero_type, .lines = zero_type != 0};
}

static void set_scalings(const product_recipe *recipe, tg_problem *problem)
{
    enum { NF4_BLOCK = 64 }; /* With scales of f32, as bitsandbytes has them. */
    const bool is_nf4 = problem->b_type == TG_TYPE_NF4;
    const bool weights =
        type_is_wide_float(problem->a_type) && !type_is_wide_float(problem->b_type);
    const uint32_t side = recipe->scale_block == 0 && is_nf4 ? NF4_BLOCK : recipe->scale_block;
    const tg_type usual_type = weights && !is_nf4 ? problem->a_type : TG_TYPE_F32;
    const tg_type type = recipe->scale_type != TG_TYPE_NONE ? recipe->scale_type : usual_type;
    const block_option a = {.has_scales = side != 0 && !weights, .lines = 1, .depth = side};
    const block_option b = {.has_scales = side != 0, .lines = weights ? 1 : side, .depth = side};
    problem->a_scaling =
        scaling_of(recipe->a_block, a, type, recipe->has_a_zeros ? problem->a_type : TG_TYPE_NONE);
    if (recipe->format == NULL) {
        problem->b_scaling = scaling_of(recipe->b_block, b, type,
                                        recipe->has_zeros ? type_unpacked(problem->b_type) : 0);
        problem->b_offset_type = recipe->has_offsets ? type : TG_TYPE_NONE;
    }
}

/* A bias or a pre-activation that is needed, and has been given no type, has D's. */
static void set_training(const product_recipe *recipe, tg_problem *problem)
{
    problem->d_layout = recipe->has_column_major_d ? TG_COLUMN_MAJOR : TG_ROW_MAJOR;
    problem->pre_activation_type = recipe->pre_activation_type;
    if (recipe->has_activation_gradient && problem->pre_activation_type == TG_TYPE_NONE) {
        problem->pre_activation_type = problem->d_type;
    }
    if (recipe->has_bias_per_row && problem->bias_type == TG_TYPE_NONE) {
        problem->bias_type = problem->d_type;
    }
    problem->flags |= (recipe->has_activation_gradient ? TG_ACTIVATION_GRADIENT : 0U) |
                      (recipe->has_bias_gradient ? TG_BIAS_GRADIENT : 0U) |
                      (recipe->has_bias_per_row ? TG_BIAS_PER_ROW : 0U);
}

tg_problem recipe_problem(const product_recipe *recipe, cli_shape shape, cli_layout layout)
{
    tg_problem problem = TG_PROBLEM_INIT;
    problem.a_type = recipe->in_type != TG_TYPE_NONE ? recipe->in_type : TG_TYPE_F16;
    problem.b_type = recipe->b_type != TG_TYPE_NONE ? recipe->b_type : problem.a_type;
    if (recipe->format != NULL) {
        describe_format(recipe, any_shape, &problem, NULL); /* recipe_check reports a failure. */
    }
    set_scalings(recipe, &problem);
    const bool needs_floats =
        has_scales(&problem) || recipe->is_gated || recipe->has_expert_weights;
    problem.d_type = recipe->out_type != TG_TYPE_NONE
                         ? recipe->out_type
                         : cli_default_out_type(problem.a_type, needs_floats);
    problem.c_type =
        recipe->c_type == TG_TYPE_NONE && recipe->beta != 0 ? problem.d_type : recipe->c_type;
    problem.max_batch_count = recipe->batch_count > 0 ? recipe->batch_count : 1;
    problem.bias_type = recipe->bias_type;
    problem.activation = recipe->is_gated && recipe->activation == TG_ACTIVATION_NONE
                             ? TG_ACTIVATION_SILU
                             : recipe->activation;
    problem.group_count = recipe->group_count;
    problem.experts_per_token = (uint32_t)recipe->experts_per_token;
    problem.expert_weight_type = recipe->has_expert_weights ? TG_TYPE_F32 : TG_TYPE_NONE;
    problem.flags = recipe->speed_flags | (recipe->batch_invariant ? TG_BATCH_INVARIANT : 0U) |
                    (recipe->is_gated ? TG_GATED : 0U) |
                    (recipe->has_bias_per_group ? TG_BIAS_PER_GROUP : 0U) |
                    (recipe->has_row_per_choice ? TG_ROW_PER_CHOICE : 0U);
    set_training(recipe, &problem);
    layers_describe(&recipe->layers, &problem);
    return packed_problem(problem, shape, layout);
}

/* The library refuses these too, but in its own terms, and cannot name the options that help. */
static cli_exit check_scales(const product_recipe *recipe, const tg_problem *problem)
{
    const bool weights = has_weights(problem);
    const bool has_wide_a = type_is_wide_float(problem->a_type);
    if (!has_wide_a && tg_type_bits(problem->b_type) < 8) {
        return CLI_REFUSE("A is %s, but %s weights multiply f16, bf16 or f32; use --in-type f16",
                          tg_type_name(problem->a_type), tg_type_name(problem->b_type));
    }
    if (recipe->has_a_zeros && !is_integer(problem->a_type)) {
        return CLI_REFUSE("only an A of 8-bit integers has zeros; use --in-type u8");
    }
    const bool is_shifted =
        recipe->has_offsets || (recipe->has_zeros && !is_integer(problem->a_type));
    if (is_shifted && !weights) {
        return CLI_REFUSE("%s for scaled weights; use%s --b-type u4%s",
                          recipe->has_offsets ? "offsets are" : "zeros are for 8-bit integers, or",
                          has_wide_a ? "" : " --in-type f16",
                          has_scales(problem) ? "" : " --scale-block 128");
    }
    const bool may_scale = !type_is_wide_float(problem->b_type);
    if ((is_shifted || recipe->scale_type != TG_TYPE_NONE) && !has_scales(problem)) {
        const char *shift = recipe->has_offsets ? "an offset" : "a zero point";
        return CLI_REFUSE("%s needs scales%s", is_shifted ? shift : "a type for scales",
                          may_scale ? "; use --scale-block 128"
                                    : ", which only weights and 8-bit inputs have");
    }
    tg_operand_shape shape = TG_OPERAND_SHAPE_INIT;
    tg_error error = TG_ERROR_INIT;
    tg_problem_operand(problem, TG_OPERAND_A, 0, 0, &shape, &error);
    return recipe->scale_block != 0 && error.value == recipe->scale_block &&
                   strstr(error.field, "_scaling.") != NULL && strstr(error.field, "type") == NULL
               ? CLI_REFUSE("%s; use --scale-block 128", error.message)
               : CLI_SUCCESS;
}

static cli_exit check_groups(const product_recipe *recipe, int64_t m)
{
    const int64_t choices = recipe->experts_per_token;
    if (choices == 0 && (recipe->has_expert_weights || recipe->has_row_per_choice)) {
        return CLI_REFUSE("--%s is for routed experts; use%s --experts-per-token 1",
                          recipe->has_expert_weights ? "expert-weights" : "row-per-choice",
                          recipe->group_count > 0 ? "" : " --groups 8");
    }
    if (choices > recipe->group_count || (choices > 0 && recipe->group_sizes != NULL)) {
        return CLI_REFUSE("--experts-per-token needs a count of experts that is no smaller; use "
                          "--groups %" PRId64,
                          choices > recipe->group_count ? 4 * choices : recipe->group_count);
    }
    const char *rest = recipe->group_sizes;
    int64_t total = 0;
    for (int64_t size = 0; rest != NULL && cli_take_size(&rest, &size);) {
        total += size;
    }
    if (rest != NULL && total != m) {
        return CLI_REFUSE("the sizes in --groups add up to %" PRId64 ", but M is %" PRId64, total,
                          m);
    }
    return CLI_SUCCESS;
}

static cli_exit check_form(const product_recipe *recipe, cli_shape shape)
{
    CLI_TRY(check_format(recipe, shape));
    const tg_problem problem =
        recipe_problem(recipe, (cli_shape){0}, (cli_layout){TG_ROW_MAJOR, TG_COLUMN_MAJOR});
    CLI_TRY(check_scales(recipe, &problem));
    return check_groups(recipe, shape.m);
}

cli_exit recipe_check(const product_recipe *recipe, int64_t m)
{
    CLI_TRY(layers_check(&recipe->layers));
    return check_form(recipe, (cli_shape){m, any_shape.n, any_shape.k});
}

cli_exit recipe_check_shape(const product_recipe *recipe, cli_shape shape)
{
    CLI_TRY(layers_check_shape(&recipe->layers, shape));
    return check_form(recipe, shape);
}

void recipe_group_offsets(const product_recipe *recipe, int64_t m, int32_t *offsets)
{
    enum { LARGEST_SHARE = 16 };
    random_source source = {4};
    const char *listed = recipe->group_sizes;
    offsets[0] = 0;
    for (int64_t group = 0; group < recipe->group_count; group++) {
        int64_t share = random_between(&source, 1, LARGEST_SHARE);
        if (listed != NULL) {
            cli_take_size(&listed, &share);
        }
        offsets[group + 1] = offsets[group] + (int32_t)share;
    }
    const int64_t total = offsets[recipe->group_count];
    for (int64_t group = 1; group <= recipe->group_count; group++) {
        offsets[group] = (int32_t)(offsets[group] * m / total);
    }
}
