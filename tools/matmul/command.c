#include "cli/commands.h"
#include "files/array_file.h"
#include "matmul/destination.h"

#include <math.h>
#include <string.h>

/* Of the files: those of the operands, and then the gate's twins of them. */
enum { GATE = TG_OPERAND_COUNT, FILE_COUNT = 2 * TG_OPERAND_COUNT };

typedef struct matmul_options {
    const char *files[FILE_COUNT];
    destination to;
    product_request request; /* The options fill in what does not depend on the files. */
    request_wishes wishes;
} matmul_options;

static cli_exit parse_scales_order(const char *option, const char *word, void *target)
{
    const bool as_file = strcmp(word, "file") == 0;
    *(scales_order *)target = as_file ? SCALES_AS_FILE : SCALES_AS_OPERAND;
    return as_file || strcmp(word, "operand") == 0
               ? CLI_SUCCESS
               : CLI_REFUSE("--%s is '%s', but must be file or operand", option, word);
}

/* Nothing says whether B's scales or bias would be the gate's too, so each side names its own. */
static cli_exit check_gate(const char *const files[FILE_COUNT])
{
    static const char *const twins[TG_OPERAND_COUNT][2] = {
        [TG_OPERAND_BIAS] = {"bias", "gate-bias"},
        [TG_OPERAND_B_SCALES] = {"b-scales", "gate-scales"},
        [TG_OPERAND_B_ZEROS] = {"b-zeros", "gate-zeros"},
        [TG_OPERAND_B_OFFSETS] = {"b-offsets", "gate-offsets"}};
    const bool is_gated = files[GATE + TG_OPERAND_B] != NULL;
    for (tg_operand id = 0; id < TG_OPERAND_COUNT; id++) {
        const bool has_twin = files[GATE + id] != NULL;
        if (has_twin && !is_gated) {
            return CLI_REFUSE("--%s needs --gate", twins[id][1]);
        }
        if (is_gated && twins[id][0] != NULL && has_twin != (files[id] != NULL)) {
            return CLI_REFUSE("--%s is for %s alone, so give --%s too; it may be the same file",
                              twins[id][has_twin], has_twin ? "the gate" : "B",
                              twins[id][!has_twin]);
        }
    }
    return is_gated && files[TG_OPERAND_C] != NULL ? CLI_REFUSE("--c cannot go with --gate")
                                                   : CLI_SUCCESS;
}

static cli_exit check_experts(const char *const files[FILE_COUNT])
{
    if (files[TG_OPERAND_EXPERT_IDS] == NULL) {
        return files[TG_OPERAND_EXPERT_WEIGHTS] != NULL
                   ? CLI_REFUSE("--expert-weights needs --experts")
                   : CLI_SUCCESS;
    }
    if (files[TG_OPERAND_GROUP_OFFSETS] != NULL) {
        return CLI_REFUSE("--groups and --experts both choose B's matrices; give only one");
    }
    return files[TG_OPERAND_C] != NULL ? CLI_REFUSE("--c cannot go with --experts") : CLI_SUCCESS;
}

static cli_exit check_options(matmul_options *options)
{
    product_request *request = &options->request;
    tg_problem *problem = &request->problem;
    const bool has_c = options->files[TG_OPERAND_C] != NULL;
    CLI_TRY(check_gate(options->files));
    CLI_TRY(check_experts(options->files));
    if (isnan(request->beta)) {
        request->beta = has_c ? 1 : 0;
    }
    if (request->beta != 0 && !has_c) {
        return CLI_REFUSE("--beta is %g, but there is no --c for it to scale", request->beta);
    }
    CLI_TRY(request_settle_slope(&problem->slope, &problem->activation, 1));
    options->wishes.types.has_float_epilogue =
        request->alpha != 1 || (request->beta != 0 && request->beta != 1) ||
        (problem->activation != TG_ACTIVATION_NONE && problem->activation != TG_ACTIVATION_RELU);
    return CLI_SUCCESS;
}

/* clang-format off */
#define FILE_OPTION(name, file, help) {name, "FILE", help, cli_parse_text, &options->files[file], 0}
/* clang-format on */

static cli_exit parse_options(int argc, char **argv, matmul_options *options)
{
    *options = (matmul_options){.request = {.problem = TG_PROBLEM_INIT, .alpha = 1}};
    product_request *request = &options->request;
    request_wishes *wishes = &options->wishes;
    tg_problem *problem = &request->problem;
    request->beta = problem->slope = NAN; /* Not given. */
    const cli_option table[] = {
        OUTPUT_OPTION(&options->to),
        FILE_OPTION("c", TG_OPERAND_C, "add beta * C, broadcast to the result"),
        FILE_OPTION("bias", TG_OPERAND_BIAS,
                    "add one value to each column; G x N gives a row to each of B's G"),
        {"alpha", "X", "scale A * B (default 1)", cli_parse_float, &request->alpha, 0},
        {"beta", "X", "scale C (default 1 with --c)", cli_parse_float, &request->beta, 0},
        CLI_ACTIVATION_OPTION(&problem->activation),
        SLOPE_OPTION(&problem->slope),
        {"transpose-a", NULL, "A's file holds K x M", cli_parse_flag, &wishes->transpose_a, 0},
        {"transpose-b", NULL, "B's file holds N x K, as PyTorch and GGUF weights do",
         cli_parse_flag, &wishes->transpose_b, 0},
        CLI_IN_TYPE_OPTION(&wishes->types.in),
        CLI_B_TYPE_OPTION(&wishes->types.b),
        CLI_OUT_TYPE_OPTION(&wishes->types.out),
        FILE_OPTION("a-scales", TG_OPERAND_A_SCALES,
                    "scales of an 8-bit A; the shape gives the block"),
        FILE_OPTION("a-zeros", TG_OPERAND_A_ZEROS, "zero points of an 8-bit integer A"),
        FILE_OPTION("b-scales", TG_OPERAND_B_SCALES, "scales of weights or an 8-bit B"),
        FILE_OPTION("b-zeros", TG_OPERAND_B_ZEROS, "zero points: B is (stored - zero) * scale"),
        FILE_OPTION("b-offsets", TG_OPERAND_B_OFFSETS, "a weight is stored * scale + offset"),
        {"scale-block", "SIZE", "a block's side, where the shapes leave it open",
         cli_parse_scale_block, &wishes->scales.block, 0},
        {"scales-as", "file|operand",
         "scales and the like lie as a transposed input's file, or as M x K and K x N",
         parse_scales_order, &wishes->scales.order, 0},
        FILE_OPTION("gate", GATE + TG_OPERAND_B,
                    "a second B: D = activation(A * gate) times A * B"),
        FILE_OPTION("gate-bias", GATE + TG_OPERAND_BIAS, "the gate's --bias"),
        FILE_OPTION("gate-scales", GATE + TG_OPERAND_B_SCALES, "the gate's --b-scales"),
        FILE_OPTION("gate-zeros", GATE + TG_OPERAND_B_ZEROS, "the gate's --b-zeros"),
        FILE_OPTION("gate-offsets", GATE + TG_OPERAND_B_OFFSETS, "the gate's --b-offsets"),
        FILE_OPTION("groups", TG_OPERAND_GROUP_OFFSETS,
                    "G + 1 ascending offsets of rows of A; B is G x K x N"),
        FILE_OPTION("experts", TG_OPERAND_EXPERT_IDS,
                    "M x T ids of B's G matrices; D is M x T x N"),
        FILE_OPTION("expert-weights", TG_OPERAND_EXPERT_WEIGHTS,
                    "M x T; D is the weighted sum, M x N"),
        CLI_BATCH_INVARIANT_OPTION(&request->batch_invariant),
        CLI_SPEED_OPTIONS(&problem->flags),
        CLI_DEVICE_OPTION(&request->device),
        CLI_KERNEL_OPTION(&problem->kernel),
        CLI_TUNING_OPTION(&request->tuning_path),
        CLI_JSON_OPTION(&options->to.json),
        {.name = NULL},
    };
    const cli_syntax syntax = {
        "matmul A B -o D.npy [OPTIONS]",
        "Computes D = activation(alpha * A * B + beta * C + bias). An operand is FILE.npy,\n"
        "FILE.safetensors:TENSOR, FILE.gguf:TENSOR or INDEX.json:TENSOR. Ranks and broadcasting\n"
        "follow numpy.matmul, up to rank 4, and a batch axis of B may also divide A's. A and B\n"
        "keep their files' types unless --in-type converts them.",
        table, 2};
    CLI_TRY(cli_parse(&syntax, argc, argv, options->files));
    CLI_TRY(destination_check(&options->to, syntax.usage));
    return check_options(options);
}

static cli_exit multiply(matmul_options *options, array_file files[FILE_COUNT])
{
    product_request *request = &options->request;
    for (int i = 0; i < FILE_COUNT; i++) {
        if (options->files[i] != NULL) {
            CLI_TRY(array_file_open(options->files[i], &files[i]));
            (i < GATE ? request->arrays : request->gate_arrays)[i % GATE] = &files[i].array;
        }
    }
    CLI_TRY(request_resolve(request, options->wishes));
    return destination_fill(&options->to, request);
}

cli_exit matmul_command(int argc, char **argv)
{
    matmul_options options;
    CLI_TRY(parse_options(argc, argv, &options));
    array_file files[FILE_COUNT] = {{.array.name = NULL}};
    const cli_exit status = multiply(&options, files);
    for (int i = 0; i < FILE_COUNT; i++) {
        array_file_close(&files[i]);
    }
    return status;
}
