#include "cli/commands.h"
#include "files/array_file.h"
#include "files/output.h"
#include "inspect/profile.h"
#include "matmul/product.h"
#include "matmul/scales.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct matmul_options {
    const char *operands[TG_OPERAND_COUNT];
    const char *output;
    product_request request; /* The options fill in what does not depend on the files. */
    type_wishes types;
    scale_wishes scales;
    bool transpose_a, transpose_b, json;
} matmul_options;

static cli_exit parse_scales_order(const char *option, const char *word, void *target)
{
    const bool as_file = strcmp(word, "file") == 0;
    *(scales_order *)target = as_file ? SCALES_AS_FILE : SCALES_AS_OPERAND;
    return as_file || strcmp(word, "operand") == 0
               ? CLI_SUCCESS
               : CLI_REFUSE("--%s is '%s', but must be file or operand", option, word);
}

static cli_exit check_options(matmul_options *options)
{
    product_request *request = &options->request;
    tg_problem *problem = &request->problem;
    const bool has_c = options->operands[TG_OPERAND_C] != NULL;
    if (options->json && output_is_stdout(options->output)) {
        return CLI_REFUSE("%s: is stdout, where the JSON goes; write to another file",
                          options->output);
    }
    if (isnan(request->beta)) {
        request->beta = has_c ? 1 : 0;
    }
    if (request->beta != 0 && !has_c) {
        return CLI_REFUSE("--beta is %g, but there is no --c for it to scale", request->beta);
    }
    if (isnan(problem->slope)) {
        problem->slope = 0;
    } else if (problem->activation != TG_ACTIVATION_LEAKY_RELU) {
        return CLI_REFUSE("--slope is only for --activation leaky-relu");
    } else if (problem->slope == 0) { /* The library would take 0 for its default. */
        problem->activation = TG_ACTIVATION_RELU;
    }
    options->types.has_float_epilogue =
        request->alpha != 1 || (request->beta != 0 && request->beta != 1) ||
        (problem->activation != TG_ACTIVATION_NONE && problem->activation != TG_ACTIVATION_RELU);
    return CLI_SUCCESS;
}

static cli_exit parse_options(int argc, char **argv, matmul_options *options)
{
    *options = (matmul_options){.request = {.problem = TG_PROBLEM_INIT, .alpha = 1}};
    product_request *request = &options->request;
    tg_problem *problem = &request->problem;
    request->beta = problem->slope = NAN; /* Not given. */
    const cli_option table[] = {
        {"output", "FILE", "where D goes: FILE.npy, or FILE.safetensors as tensor D",
         cli_parse_text, &options->output, 'o'},
        {"c", "FILE", "add beta * C, broadcast to the result", cli_parse_text,
         &options->operands[TG_OPERAND_C], 0},
        {"bias", "FILE", "add one value to each column", cli_parse_text,
         &options->operands[TG_OPERAND_BIAS], 0},
        {"alpha", "X", "scale A * B (default 1)", cli_parse_float, &request->alpha, 0},
        {"beta", "X", "scale C (default 1 with --c)", cli_parse_float, &request->beta, 0},
        CLI_ACTIVATION_OPTION(&problem->activation),
        {"slope", "X", "of leaky-relu below zero (default 0.01)", cli_parse_float, &problem->slope,
         0},
        {"transpose-a", NULL, "A's file holds K x M", cli_parse_flag, &options->transpose_a, 0},
        {"transpose-b", NULL, "B's file holds N x K, as PyTorch weights do", cli_parse_flag,
         &options->transpose_b, 0},
        CLI_IN_TYPE_OPTION(&options->types.in),
        CLI_B_TYPE_OPTION(&options->types.b),
        CLI_OUT_TYPE_OPTION(&options->types.out),
        {"a-scales", "FILE", "scales of an 8-bit A; the shape gives the block", cli_parse_text,
         &options->operands[TG_OPERAND_A_SCALES], 0},
        {"b-scales", "FILE", "scales of weights or an 8-bit B", cli_parse_text,
         &options->operands[TG_OPERAND_B_SCALES], 0},
        {"b-zeros", "FILE", "zero points: a weight is (stored - zero) * scale", cli_parse_text,
         &options->operands[TG_OPERAND_B_ZEROS], 0},
        {"scale-block", "SIZE", "a block's side, where the shapes leave it open",
         cli_parse_scale_block, &options->scales.block, 0},
        {"scales-as", "file|operand",
         "scales and zeros lie as a transposed input's file, or as M x K and K x N",
         parse_scales_order, &options->scales.order, 0},
        {"groups", "FILE", "G + 1 ascending offsets of rows of A; B is G x K x N", cli_parse_text,
         &options->operands[TG_OPERAND_GROUP_OFFSETS], 0},
        CLI_BATCH_INVARIANT_OPTION(&request->batch_invariant),
        CLI_SPEED_OPTIONS(&problem->flags),
        CLI_DEVICE_OPTION(&request->device),
        CLI_KERNEL_OPTION(&problem->kernel),
        CLI_TUNING_OPTION(&request->tuning_path),
        CLI_JSON_OPTION(&options->json),
        {.name = NULL},
    };
    const cli_syntax syntax = {
        "matmul A B -o D.npy [OPTIONS]",
        "Computes D = activation(alpha * A * B + beta * C + bias). An operand is FILE.npy,\n"
        "FILE.safetensors:TENSOR, FILE.gguf:TENSOR or INDEX.json:TENSOR. Ranks and broadcasting\n"
        "follow numpy.matmul, up to rank 3. A and B keep their files' type unless --in-type\n"
        "converts them.",
        table, 2};
    CLI_TRY(cli_parse(&syntax, argc, argv, options->operands));

    if (options->output == NULL) {
        return CLI_REFUSE("-o is missing; usage: tilegemm %s", syntax.usage);
    }
    return check_options(options);
}

/* The scale that zeros have if they come alone. */
static file_array unit_scale(void)
{
    static const float one = 1;
    return (file_array){
        .name = "the scale",
        .elements = {element_type_of(TG_TYPE_F32), false, (const unsigned char *)&one, 1}};
}

static cli_exit build_request(matmul_options *options, array_file files[TG_OPERAND_COUNT])
{
    product_request *request = &options->request;
    const file_array **arrays = request->arrays;
    for (tg_operand id = TG_OPERAND_A; id < TG_OPERAND_COUNT; id++) {
        if (options->operands[id] != NULL) {
            CLI_TRY(array_file_open(options->operands[id], &files[id]));
            arrays[id] = &files[id].array;
        }
    }
    if (arrays[TG_OPERAND_B_ZEROS] != NULL && arrays[TG_OPERAND_B_SCALES] == NULL) {
        files[TG_OPERAND_B_SCALES].array = unit_scale();
        arrays[TG_OPERAND_B_SCALES] = &files[TG_OPERAND_B_SCALES].array;
    }
    product_geometry *geometry = &request->geometry;
    CLI_TRY(geometry_resolve(arrays, options->transpose_a, options->transpose_b, geometry));
    if (arrays[TG_OPERAND_GROUP_OFFSETS] != NULL) {
        CLI_TRY(geometry_check_groups(arrays[TG_OPERAND_GROUP_OFFSETS], geometry->shape.m));
    }
    if (request->beta == 0) {
        arrays[TG_OPERAND_C] = NULL; /* Only its shape counts. */
    }
    const type_choice *types = request->types;
    const scale_wishes wishes = options->scales;
    tg_problem *problem = &request->problem;
    CLI_TRY(types_choose(arrays, options->types, request->types));
    CLI_TRY(scales_resolve(arrays, types, TG_OPERAND_A, wishes, geometry, &problem->a_scaling));
    return scales_resolve(arrays, types, TG_OPERAND_B, wishes, geometry, &problem->b_scaling);
}

static cli_exit multiply(matmul_options *options, array_file files[TG_OPERAND_COUNT],
                         product_result *result)
{
    const product_request *request = &options->request;
    CLI_TRY(build_request(options, files));
    const tg_type out_type = request->types[TG_OPERAND_D].host;
    CLI_TRY(array_file_check_output(options->output, out_type));
    CLI_TRY(product_run(request, result));
    CLI_TRY(
        array_file_write(options->output, out_type, &request->geometry.result, result->d.owned));
    if (options->json) {
        return cli_print_json(json_incref(result->report));
    }
    if (!output_is_stream(options->output)) { /* It may be this very stream. */
        printf("%s: %s %s, from %s on %s\n", options->output, tg_type_name(out_type),
               shape_to_text(&request->geometry.result).string,
               member_text(result->report, "kernel"), member_text(result->report, "device_name"));
    }
    return CLI_SUCCESS;
}

cli_exit matmul_command(int argc, char **argv)
{
    matmul_options options;
    CLI_TRY(parse_options(argc, argv, &options));
    array_file files[TG_OPERAND_COUNT] = {{.array.name = NULL}};
    product_result result = {.d.owned = NULL};
    const cli_exit status = multiply(&options, files, &result);
    free(result.d.owned);
    json_decref(result.report);
    for (tg_operand id = TG_OPERAND_A; id < TG_OPERAND_COUNT; id++) {
        array_file_close(&files[id]);
    }
    return status;
}
