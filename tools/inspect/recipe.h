/* The options by which bench, plan and tune describe a product without files. They give its form,
 * which is its types, scales, gate, groups and flags, and for some commands its layers and
 * epilogue. */
#ifndef TILEGEMM_INSPECT_RECIPE_H
#define TILEGEMM_INSPECT_RECIPE_H

#include "cli/kinds.h"
#include "inspect/layers.h"

/* What one scale covers, as in tg_scaling. */
typedef struct block_option {
    bool is_given, has_scales;
    uint32_t lines, depth;
} block_option;

/* Zeroed, it is a plain product of f16. */
typedef struct product_recipe {
    tg_type in_type, b_type, out_type, scale_type; /* TG_TYPE_NONE: the default. */
    tg_type c_type, bias_type;                     /* TG_TYPE_NONE: there is none. */
    tg_activation activation;
    float beta;          /* 0: not given, which is 1 if there is a C. */
    int64_t batch_count; /* 0: not given. */
    block_option a_block, b_block;
    uint32_t scale_block; /* 0: not given. */
    const char *format;   /* Of weights, for tg_weights_describe, in place of b_type; or NULL. */
    int64_t bits;         /* Of its codes. 0: not given. */
    bool has_zeros, has_a_zeros, has_offsets; /* The first is of B. */
    bool is_gated, has_bias_per_group, batch_invariant;
    bool has_expert_weights, has_row_per_choice;
    tg_flags speed_flags; /* Shortcuts, and TG_CONSTANT_WEIGHTS. */
    int64_t group_count, experts_per_token;
    const char *group_sizes; /* With commas between them; NULL for drawn ones. */
    layer_recipe layers;
    tg_type pre_activation_type; /* TG_TYPE_NONE: there is none, unless a gradient needs it. */
    bool has_activation_gradient, has_bias_gradient, has_bias_per_row, has_column_major_d;
} product_recipe;

cli_parser recipe_parse_b_type, recipe_parse_block, recipe_parse_groups;

/* clang-format off */
#define RECIPE_OPTIONS(recipe) \
    CLI_IN_TYPE_OPTION(&(recipe)->in_type), \
    {"b-type", "TYPE|FORMAT", RECIPE_B_TYPE_HELP, recipe_parse_b_type, recipe, 0}, \
    RECIPE_OPTIONS_BUT_INPUT_TYPES(recipe)
#define RECIPE_B_TYPE_HELP "type of B alone, a code such as s4, or a format such as q4_k or gptq"
#define RECIPE_OPTIONS_BUT_INPUT_TYPES(recipe) \
    {"bits", "N", "of a code of gptq or mlx (default 4)", cli_parse_size, &(recipe)->bits, 0}, \
    CLI_OUT_TYPE_OPTION(&(recipe)->out_type), \
    {"scale-block", "16|32|...|1024", "scale each such stretch of weights, or 8-bit inputs by blocks", \
     cli_parse_scale_block, &(recipe)->scale_block, 0}, \
    {"a-scales", "BLOCK", "what one scale of A covers: none, tensor, row or 1x128", \
     recipe_parse_block, &(recipe)->a_block, 0}, \
    {"b-scales", "BLOCK", "the same for B: none, tensor, column, or KxN as in 32x1 and 128x128", \
     recipe_parse_block, &(recipe)->b_block, 0}, \
    {"a-zeros", NULL, "give an 8-bit A a zero point for each scale, or else for each row", \
     cli_parse_flag, &(recipe)->has_a_zeros, 0}, \
    {"b-zeros", NULL, "the same for B, or for scaled weights", cli_parse_flag, \
     &(recipe)->has_zeros, 0}, \
    {"b-offsets", NULL, "give each scale of the weights an offset of its type", cli_parse_flag, \
     &(recipe)->has_offsets, 0}, \
    {"scale-type", "TYPE", CLI_SCALE_TYPE_NAMES " (default: A's for weights, or f32)", \
     cli_parse_scale_type, &(recipe)->scale_type, 0}, \
    {"gated", NULL, "take B's columns in pairs, and give SiLU of the first times the second", \
     cli_parse_flag, &(recipe)->is_gated, 0}, \
    {"groups", "COUNT|ROWS,ROWS,...", "share A's rows among that many matrices B, or as listed", \
     recipe_parse_groups, recipe, 0}, \
    {"experts-per-token", "T", "route each of M tokens to that many of the groups' matrices", \
     cli_parse_size, &(recipe)->experts_per_token, 0}, \
    {"expert-weights", NULL, "add up each token's results, with weights", cli_parse_flag, \
     &(recipe)->has_expert_weights, 0}, \
    {"row-per-choice", NULL, "give A a row for each choice of an expert", cli_parse_flag, \
     &(recipe)->has_row_per_choice, 0}, \
    CLI_BATCH_INVARIANT_OPTION(&(recipe)->batch_invariant), \
    CLI_SPEED_OPTIONS(&(recipe)->speed_flags)

#define EPILOGUE_OPTIONS(recipe) \
    {"c-type", "TYPE", "add a C of this type", cli_parse_type, &(recipe)->c_type, 0}, \
    {"bias-type", "TYPE", "add a bias of this type", cli_parse_type, &(recipe)->bias_type, 0}, \
    {"bias-per-group", NULL, "give each group or expert a bias of its own", cli_parse_flag, \
     &(recipe)->has_bias_per_group, 0}, \
    {"bias-per-row", NULL, "give each row a bias, in place of each column", cli_parse_flag, \
     &(recipe)->has_bias_per_row, 0}, \
    CLI_ACTIVATION_OPTION(&(recipe)->activation), \
    {"pre-activation-type", "TYPE", "also store what goes into the activation, in this type", \
     cli_parse_type, &(recipe)->pre_activation_type, 0}, \
    {"activation-gradient", NULL, "read that instead, and multiply by the activation's slope there", \
     cli_parse_flag, &(recipe)->has_activation_gradient, 0}, \
    {"bias-gradient", NULL, "also sum each column of D", cli_parse_flag, \
     &(recipe)->has_bias_gradient, 0}, \
    {"column-major-d", NULL, "store D, C and the pre-activation transposed", cli_parse_flag, \
     &(recipe)->has_column_major_d, 0}
/* clang-format on */

/* Refuses options that do not go together, or with this M. The planner judges the rest. */
cli_exit recipe_check(const product_recipe *recipe, int64_t m);

/* The same, and refuses a shape that its layers, or weights of its format, cannot have. */
cli_exit recipe_check_shape(const product_recipe *recipe, cli_shape shape);

/* For packed operands of that one shape, with no workspace limit. */
tg_problem recipe_problem(const product_recipe *recipe, cli_shape shape, cli_layout layout);

/* As describe_form and describe_as_json, but these also name the format, as "b_format". */
cli_text recipe_form(const product_recipe *recipe, const tg_problem *problem);
json_t *recipe_as_json(const product_recipe *recipe, const tg_problem *problem, json_t *more);

/* Its form, and then its epilogue and batches: all that a time depends on, but for the shape. */
cli_text recipe_work(const product_recipe *recipe, const tg_problem *problem);

/* Fills group_count + 1 offsets. Drawn sizes differ by up to 16 times, alike in every run. */
void recipe_group_offsets(const product_recipe *recipe, int64_t m, int32_t *offsets);

#endif
