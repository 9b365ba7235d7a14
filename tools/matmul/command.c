#include "cli/commands.h"
#include "files/array_file.h"
#include "files/output.h"
#include "inspect/description.h"
#include "matmul/product.h"
#include "matmul/scales.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct matmul_options {
    const char *operands[OPERAND_COUNT];
    const char *output, *device, *kernel, *tuning;
    float alpha, beta;
    tg_activation activation;
    type_wishes types;
    scale_wishes scales;
    bool transpose_a, transpose_b, batch_invariant, json;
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
    const bool has_c = options->operands[OPERAND_C] != NULL;
    if (options->json && output_is_stdout(options->output)) {
        return CLI_REFUSE("%s: is stdout, where the JSON goes; write to another file",
                          options->output);
    }
    if (isnan(options->beta)) {
        options->beta = has_c ? 1 : 0;
    }
    if (options->beta != 0 && !has_c) {
        return CLI_REFUSE("--beta is %g, but there is no --c for it to scale", options->beta);
    }
    options->types.has_float_epilogue =
        options->alpha != 1 || (options->beta != 0 && options->beta != 1) ||
        (options->activation != TG_ACTIVATION_NONE && options->activation != TG_ACTIVATION_RELU);
    return CLI_SUCCESS;
}

static cli_exit parse_options(int argc, char **argv, matmul_options *options)
{
    *options = (matmul_options){.alpha = 1, .beta = NAN}; /* No --beta gives NaN. */
    const cli_option table[] = {
        {"output", "FILE", "where D goes: FILE.npy, or FILE.safetensors as tensor D",
         cli_parse_text, &options->output, 'o'},
        {"c", "FILE", "add beta * C, broadcast to the result", cli_parse_text,
         &options->operands[OPERAND_C], 0},
        {"bias", "FILE", "add one value to each column", cli_parse_text,
         &options->operands[OPERAND_BIAS], 0},
        {"alpha", "X", "scale A * B (default 1)", cli_parse_float, &options->alpha, 0},
        {"beta", "X", "scale C (default 1 with --c)", cli_parse_float, &options->beta, 0},
        CLI_ACTIVATION_OPTION(&options->activation),
        {"transpose-a", NULL, "A's file holds K x M", cli_parse_flag, &options->transpose_a, 0},
        {"transpose-b", NULL, "B's file holds N x K, as PyTorch weights do", cli_parse_flag,
         &options->transpose_b, 0},
        CLI_IN_TYPE_OPTION(&options->types.in),
        CLI_B_TYPE_OPTION(&options->types.b),
        CLI_OUT_TYPE_OPTION(&options->types.out),
        {"a-scales", "FILE", "scales of an 8-bit A; the shape gives the block", cli_parse_text,
         &options->operands[OPERAND_A_SCALES], 0},
        {"b-scales", "FILE", "scales of weights or an 8-bit B", cli_parse_text,
         &options->operands[OPERAND_B_SCALES], 0},
        {"b-zeros", "FILE", "zero points: a weight is (stored - zero) * scale", cli_parse_text,
         &options->operands[OPERAND_B_ZEROS], 0},
        {"scale-block", "SIZE", "a block's side, where the shapes leave it open",
         cli_parse_scale_block, &options->scales.block, 0},
        {"scales-as", "file|operand",
         "scales and zeros lie as a transposed input's file, or as M x K and K x N",
         parse_scales_order, &options->scales.order, 0},
        {"groups", "FILE", "G + 1 ascending offsets of rows of A; B is G x K x N", cli_parse_text,
         &options->operands[OPERAND_GROUPS], 0},
        CLI_BATCH_INVARIANT_OPTION(&options->batch_invariant),
        CLI_DEVICE_OPTION(&options->device),
        CLI_KERNEL_OPTION(&options->kernel),
        CLI_TUNING_OPTION(&options->tuning),
        CLI_JSON_OPTION(&options->json),
        {.name = NULL},
    };
    const cli_syntax syntax = {
        "matmul A B -o D.npy [OPTIONS]",
        "Computes D = activation(alpha * A * B + beta * C + bias). An operand is FILE.npy,\n"
        "FILE.safetensors:TENSOR or INDEX.json:TENSOR. Ranks and broadcasting follow "
        "numpy.matmul,\n"
        "up to rank 3. A and B keep their files' type unless --in-type converts them.",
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

static cli_exit build_request(const matmul_options *options, array_file files[OPERAND_COUNT],
                              product_request *request)
{
    *request = (product_request){.alpha = options->alpha,
                                 .beta = options->beta,
                                 .activation = options->activation,
                                 .batch_invariant = options->batch_invariant,
                                 .device = options->device,
                                 .kernel = options->kernel,
                                 .tuning_path = options->tuning};
    const file_array **arrays = request->arrays;
    for (operand_id id = OPERAND_A; id < OPERAND_COUNT; id++) {
        if (options->operands[id] != NULL) {
            CLI_TRY(array_file_open(options->operands[id], &files[id]));
            arrays[id] = &files[id].array;
        }
    }
    if (arrays[OPERAND_B_ZEROS] != NULL && arrays[OPERAND_B_SCALES] == NULL) {
        files[OPERAND_B_SCALES].array = unit_scale();
        arrays[OPERAND_B_SCALES] = &files[OPERAND_B_SCALES].array;
    }
    product_geometry *geometry = &request->geometry;
    CLI_TRY(geometry_resolve(arrays, options->transpose_a, options->transpose_b, geometry));
    if (arrays[OPERAND_GROUPS] != NULL) {
        CLI_TRY(groups_check(arrays[OPERAND_GROUPS], geometry->shape.m, &request->grouped_rows));
    }
    if (options->beta == 0) {
        arrays[OPERAND_C] = NULL; /* Only its shape counts. */
    }
    const product_types *types = &request->types;
    const scale_wishes wishes = options->scales;
    CLI_TRY(types_choose(arrays, options->types, &request->types));
    CLI_TRY(scales_resolve(arrays, types, OPERAND_A, wishes, geometry, &request->a_scaling));
    return scales_resolve(arrays, types, OPERAND_B, wishes, geometry, &request->b_scaling);
}

static cli_exit report(const matmul_options *options, const product_request *request,
                       const product_result *result)
{
    const product_geometry *geometry = &request->geometry;
    const char *out_type = tg_type_name(request->types.result.host);
    if (!options->json) {
        if (!output_is_stream(options->output)) { /* It may be this very stream. */
            printf("%s: %s %s, from %s on %s\n", options->output, out_type,
                   shape_to_text(&geometry->result).string, result->kernel, result->device);
        }
        return CLI_SUCCESS;
    }
    const tg_problem problem = product_problem(request);
    /* clang-format off */
    return cli_print_json(describe_as_json(&problem, json_pack("{s:s, s:s, s:I, s:s, s:O, s:O, s:o}",
        "kernel", result->kernel,
        "device_name", result->device,
        "batch_count", (json_int_t)geometry->batch_count,
        "out_type", out_type,
        "self_checked", json_object_get(result->explanation, "self_checked"),
        "dropped", json_object_get(result->explanation, "dropped"),
        "shape", shape_to_json(&geometry->result))));
    /* clang-format on */
}

static cli_exit multiply(const matmul_options *options, array_file files[OPERAND_COUNT],
                         product_result *result)
{
    product_request request;
    CLI_TRY(build_request(options, files, &request));
    const tg_type out_type = request.types.result.host;
    CLI_TRY(array_file_check_output(options->output, out_type));
    CLI_TRY(product_run(&request, result));
    CLI_TRY(array_file_write(options->output, out_type, &request.geometry.result, result->d.owned));
    return report(options, &request, result);
}

cli_exit matmul_command(int argc, char **argv)
{
    matmul_options options;
    CLI_TRY(parse_options(argc, argv, &options));
    array_file files[OPERAND_COUNT] = {{.array.name = NULL}};
    product_result result = {.d.owned = NULL};
    const cli_exit status = multiply(&options, files, &result);
    product_result_release(&result);
    for (operand_id id = OPERAND_A; id < OPERAND_COUNT; id++) {
        array_file_close(&files[id]);
    }
    return status;
}
