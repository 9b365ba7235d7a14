#include "vulkan/solvers/program.h"

#include "base/arithmetic.h"
#include "base/types.h"
#include "product/convolution.h"
#include "product/network.h"
#include "product/routing.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

static_assert(TG_SHADER_WHOLE == TG_WHOLE, "shaders give the sides of blocks as the API does");
static_assert(TG_SHADER_SUPERBLOCK == TG_SUPERBLOCK, "and those of records of scales");
static_assert(TG_VECTOR_BYTES == TG_FAST_ALIGNMENT, "aligned kernels load whole vectors");

static_assert(TG_ACTIVATION_COUNT <= 1 << TG_ACTIVATION_BITS && TG_MAX_LAYER_WIDTH <= UINT8_MAX &&
                  TG_MAX_LAYERS <= 8,
              "shaders/network.glsl has room for them");

enum {
    MODULE_NAME_SIZE = 48,
    REDUCE_TILE_M = 4,
    REDUCE_TILE_N = 64,
    COLUMN_SUM_THREADS = 128,
    COLUMN_SUM_TILE_N = 4 /* Narrow, since a network's few columns must make several workgroups. */
};

const tg_embedded_file *tg_find_module(const char *format, ...)
{
    char name[MODULE_NAME_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    return tg_embedded_find(tg_spirv_modules, name);
}

const char *tg_narrow_suffix(const tg_product *product)
{
    bool narrow = false;
    for (tg_operand operand = TG_INPUT_COUNT; operand < TG_OPERAND_COUNT; operand++) {
        const tg_type type = product->formats[operand].type;
        narrow |= tg_type_bits(type) == 16 || type == TG_TYPE_S8_F16;
    }
    return narrow ? "_narrow" : "";
}

const char *tg_dequantising_suffix(const tg_product *product, tg_type element)
{
    return product->a.type != element || product->b.type != element ? "_dequantising" : "";
}

static void set_epilogue(const tg_product *product, uint32_t *constants)
{
    constants[TG_ID_C_TYPE] = product->c.type;
    constants[TG_ID_D_TYPE] = product->d.type;
    constants[TG_ID_BIAS_TYPE] = product->bias.type;
    constants[TG_ID_ACTIVATION] = product->epilogue.activation;
    memcpy(&constants[TG_ID_SLOPE], &product->epilogue.slope, sizeof(float));
    constants[TG_ID_GATED] = tg_is_gated(product);
    constants[TG_ID_LONG_SUMS] = tg_has_long_sums(product);
    constants[TG_ID_D_TRANSPOSED] = tg_epilogue_needs(&product->epilogue, TG_STEP_TRANSPOSE);
    constants[TG_ID_BIAS_PER_ROW] = tg_epilogue_needs(&product->epilogue, TG_STEP_ROW_BIAS);
    constants[TG_ID_PRE_ACTIVATION_TYPE] = product->pre_activation.type;
    constants[TG_ID_TAKES_GRADIENT] = tg_epilogue_needs(&product->epilogue, TG_STEP_GRADIENT);
    constants[TG_ID_SUMS_COLUMNS] = tg_sums_columns(product);
}

/* With no window, the rest are 1, since expressions of constants divide by some. */
static void set_convolution(const tg_convolution *convolution, uint32_t *constants)
{
    for (uint32_t axis = 0; axis < TG_IMAGE_AXES; axis++) {
        constants[TG_ID_WINDOW_Y + axis] = TG_MAX(convolution->window[axis], axis);
        constants[TG_ID_STRIDE_Y + axis] = TG_MAX(convolution->stride[axis], 1);
    }
}

static void set_layers(const tg_product *product, uint32_t *constants)
{
    const tg_network *network = &product->network;
    constants[TG_ID_HIDDEN_COUNT] = network->hidden_count;
    constants[TG_ID_WIDTHS_0] = (uint32_t)product->k;
    for (uint32_t layer = 0; layer < tg_layer_count(product); layer++) {
        const uint32_t byte = layer + 1;
        constants[TG_ID_WIDTHS_0 + (byte / sizeof *constants)] |=
            (uint32_t)tg_place_of_layer(product, layer).outputs
            << (byte % sizeof *constants * CHAR_BIT);
    }
    for (uint32_t layer = 0; layer < network->hidden_count; layer++) {
        constants[TG_ID_HIDDEN_ACTIVATIONS] |= network->hidden[layer].activation
                                               << (layer * TG_ACTIVATION_BITS);
    }
    memcpy(&constants[TG_ID_SLOPE], &network->slope, sizeof(float));
}

static void set_inputs(const tg_product *product, uint32_t *constants)
{
    for (tg_operand input = 0; input < TG_INPUT_COUNT; input++) {
        const tg_format *blocks = tg_blocks_of(product, input);
        uint32_t *own = tg_constants_of(constants, input);
        own[TG_ID_A_TYPE] = product->formats[input].type;
        own[TG_ID_A_K_CONTIGUOUS] = tg_is_k_contiguous(&product->formats[input]);
        own[TG_ID_A_SCALE_TYPE] = tg_scales_of(product, input)->type;
        own[TG_ID_A_BLOCK_LINES] = blocks->block[tg_line_axis(input)];
        own[TG_ID_A_BLOCK_K] = blocks->block[TG_AXIS_K];
    }
    constants[TG_ID_A_HAS_ZEROS] = tg_is_present(&product->a_zeros);
    constants[TG_ID_B_OFFSET_TYPE] = product->b_offsets.type;
    constants[TG_ID_B_HAS_ZEROS] = tg_is_present(&product->b_zeros);
    constants[TG_ID_GROUPED] = product->group_count > 0;
    constants[TG_ID_INVARIANT] = product->is_batch_invariant != 0;
}

/* lavapipe gives each core an equal run of workgroups. Groups make rows of tiles unequal, so there
 * each core must take all of them, for some of the columns. */
static uint32_t raster_group_rows(const tg_profile *profile, const tg_product *product)
{
    enum { USUAL = 8, WHOLE_GRID = 1 << 16 };
    return profile->kind == TG_KIND_CPU && product->group_count > 0 ? WHOLE_GRID : USUAL;
}

static tg_program gemm_program(const tg_profile *profile, const tg_product *product,
                               const tg_kernel *kernel)
{
    tg_program program = {0};
    ((const tg_vulkan_solver *)kernel->solver)->describe(profile, product, kernel, &program);
    program.constants[TG_ID_RASTER_GROUP_ROWS] = raster_group_rows(profile, product);
    program.constants[TG_ID_PRESCALES] |= (kernel->shortcuts & TG_ALLOW_PRESCALED_WEIGHTS) != 0;
    program.constants[TG_ID_GATHERS_LONG_WORDS] = profile->kind == TG_KIND_CPU;
    set_inputs(product, program.constants);
    set_epilogue(product, program.constants);
    set_convolution(&product->convolution, program.constants);
    if (tg_is_network(product)) {
        set_layers(product, program.constants);
    }
    return program;
}

static tg_program column_sums_program(void)
{
    return (tg_program){.module = tg_find_module("column_sums_f32"),
                        .constants = {[TG_ID_THREADS] = COLUMN_SUM_THREADS,
                                      [TG_ID_TILE_N] = COLUMN_SUM_TILE_N,
                                      [TG_ID_SCRATCH_WORDS] = COLUMN_SUM_THREADS,
                                      [TG_ID_PART_M] = 1,
                                      [TG_ID_PART_N] = 1}};
}

static tg_program reduce_program(const tg_product *product)
{
    tg_program program = {
        .module = tg_find_module("reduce_%s%s", tg_type_name(tg_sum_type(product)),
                                 tg_narrow_suffix(product)),
        .constants = {[TG_ID_THREADS] = REDUCE_TILE_M * REDUCE_TILE_N / TG_QUAD,
                      [TG_ID_TILE_M] = REDUCE_TILE_M,
                      [TG_ID_TILE_N] = REDUCE_TILE_N,
                      /* Unused, but expressions of constants divide by them. */
                      [TG_ID_PART_M] = 1,
                      [TG_ID_PART_N] = 1},
    };
    set_epilogue(product, program.constants);
    if (tg_has_scales(product)) { /* Its parts are f32 already, whatever the scales were. */
        program.constants[TG_ID_A_SCALE_TYPE] = TG_TYPE_F32;
        program.constants[TG_ID_LONG_SUMS] = false;
    }
    return program;
}

static tg_program routing_program(const tg_product *product)
{
    const tg_routing *routing = &product->routing;
    const bool has_bytes = tg_type_bits(product->a.type) == CHAR_BIT;
    const bool is_narrow = product->a.type != TG_TYPE_F32 || tg_type_bits(routing->d_type) == 16 ||
                           tg_type_bits(routing->weight_type) == 16;
    return (tg_program){.module = tg_find_module("routing_%s%s", has_bytes ? "int8" : "f32",
                                                 is_narrow ? "_narrow" : ""),
                        .constants = {[TG_ID_THREADS] = TG_ROUTE_THREADS,
                                      [TG_ID_SCRATCH_WORDS] = 2 * TG_ROUTE_THREADS,
                                      [TG_ID_PART_M] = 1,
                                      [TG_ID_PART_N] = 1},
                        .arguments = {.pass = TG_PASS_ROUTE}};
}

/* Each part of a split K is an ordinary product whose D is the bare sums. */
static tg_program parts_program(const tg_profile *profile, const tg_product *product,
                                const tg_kernel *kernel)
{
    /* It keeps the layout that the kernel was offered with, which may have room for long sums. */
    tg_product parts = tg_without_epilogue(*product);
    parts.d.type = tg_has_long_sums(product) ? TG_TYPE_F32 : tg_sum_type(product);
    tg_program program = gemm_program(profile, &parts, kernel);
    parts.d.type = tg_sum_type(product);
    set_epilogue(&parts, program.constants);
    return program;
}

uint32_t tg_kernel_programs(const tg_profile *profile, const tg_product *product,
                            const tg_kernel *kernel, tg_program programs[TG_MAX_PASSES])
{
    const bool splits = kernel->split_k > 1;
    programs[0] = (splits ? parts_program : gemm_program)(profile, product, kernel);
    programs[0].arguments = tg_lay_out_arguments(
        profile, product, splits ? TG_PASS_PARTS : TG_PASS_WHOLE, programs[0].constants);
    if (tg_is_routed(product)) {
        programs[1] = routing_program(product);
        return 2;
    }
    if (!splits && !tg_sums_columns(product)) {
        return 1;
    }
    programs[1] = splits ? reduce_program(product) : column_sums_program();
    programs[1].arguments = tg_lay_out_arguments(
        profile, product, splits ? TG_PASS_REDUCE : TG_PASS_SUM_COLUMNS, programs[1].constants);
    return 2;
}

bool tg_programs_equal(const tg_program *a, const tg_program *b)
{
    return a->module == b->module && a->subgroup_size == b->subgroup_size &&
           memcmp(a->constants, b->constants, sizeof a->constants) == 0;
}
