/* A product, described once. A tg_problem is lowered to this at the API's edge, and nothing inside
 * the library reads it again. */
#ifndef TG_PRODUCT_PRODUCT_H
#define TG_PRODUCT_PRODUCT_H

#include "product/epilogue.h"
#include "product/formats.h"

#include <assert.h>

/* One T for each tg_operand: an array for code that treats them alike, and names for code that
 * means one of them. */
#define TG_EACH_OPERAND(T, array)                                                                  \
    union {                                                                                        \
        T array[TG_OPERAND_COUNT];                                                                 \
        struct {                                                                                   \
            T a, b, c, d, bias, workspace, a_scales, b_scales, b_zeros, group_offsets, a_zeros,    \
                b_offsets, expert_ids, expert_weights, pre_activation, bias_gradient;              \
        };                                                                                         \
    }

enum {
    TG_SHORTCUTS = TG_ALLOW_TF32 | TG_ALLOW_UNPROMOTED_FP8 | TG_ALLOW_PRESCALED_WEIGHTS |
                   TG_ALLOW_F16_SUMS | TG_ALLOW_QUANTISED_A
};

/* How a routed product differs from the grouped one that its kernels compute. See routing.h. */
typedef struct tg_routing {
    uint32_t choices;        /* For each token; 0 if the product is not routed. */
    uint32_t choices_in_row; /* That share a row of the caller's A: all, or 1. */
    tg_type weight_type, d_type;
} tg_routing;

/* The layers before the last. See network.h. */
typedef struct tg_network {
    uint32_t hidden_count; /* 0 if the product is no network. */
    tg_hidden_layer hidden[TG_MAX_LAYERS - 1];
    float slope; /* Of those that leak. */
} tg_network;

/* It has no padding, so equal products are equal bytes. */
typedef struct tg_product {
    int64_t min_m, max_m, n, k, max_batch_count;
    int64_t group_count; /* 0 if there are no groups. */
    uint64_t input_alignment, workspace_limit;
    TG_EACH_OPERAND(tg_format, formats);
    tg_epilogue epilogue;
    tg_routing routing;
    tg_convolution convolution; /* All 0, or with no 0 that stands for 1. */
    tg_network network;
    uint32_t is_batch_invariant, has_constant_weights, has_bias_per_group;
    uint32_t variable_axes; /* A bit for each of N and K that a dispatch gives. */
    uint32_t shortcuts;     /* Those of TG_SHORTCUTS that the caller allows, and that apply. */
} tg_product;

static_assert(offsetof(tg_product, bias_gradient) ==
                  offsetof(tg_product, formats[TG_OPERAND_COUNT - 1]),
              "TG_EACH_OPERAND names every operand");

static_assert(sizeof(tg_product) == offsetof(tg_product, shortcuts) + sizeof(uint32_t),
              "a product ends with no padding");

/* ---- Inputs -------------------------------------------------------------------------------- */

/* TG_OPERAND_A and TG_OPERAND_B. A line of an input is a row of A or a column of B. */
enum { TG_INPUT_COUNT = 2 };

static inline tg_axis tg_line_axis(tg_operand input)
{
    return input == TG_OPERAND_A ? TG_AXIS_M : TG_AXIS_N;
}

static inline const tg_format *tg_scales_of(const tg_product *product, tg_operand input)
{
    return input == TG_OPERAND_A ? &product->a_scales : &product->b_scales;
}

static inline const tg_format *tg_zeros_of(const tg_product *product, tg_operand input)
{
    return input == TG_OPERAND_A ? &product->a_zeros : &product->b_zeros;
}

/* Whichever of those two an input has, which says what its blocks are. */
static inline const tg_format *tg_blocks_of(const tg_product *product, tg_operand input)
{
    const tg_format *scales = tg_scales_of(product, input);
    return tg_is_present(scales) ? scales : tg_zeros_of(product, input);
}

/* Whether B is packed weights, which kernels dequantise. */
static inline bool tg_are_weights(tg_type a_type, tg_type b_type)
{
    return tg_type_is_code(b_type) && !tg_type_is_integer(a_type);
}

static inline bool tg_has_weights(const tg_product *product)
{
    return tg_are_weights(product->a.type, product->b.type);
}

static inline bool tg_has_zeros(const tg_product *product)
{
    return tg_is_present(&product->a_zeros) || tg_is_present(&product->b_zeros);
}

static inline bool tg_has_scales(const tg_product *product)
{
    return tg_is_present(&product->a_scales) || tg_is_present(&product->b_scales);
}

/* How much of K is summed before scales are applied, or TG_WHOLE. If both inputs have a depth, it
 * is the same. */
static inline uint32_t tg_scale_depth(const tg_product *product)
{
    return TG_MAX(product->a_scales.block[TG_AXIS_K], product->b_scales.block[TG_AXIS_K]);
}

/* Of a product of 8-bit integers. */
static inline bool tg_has_zero_points(const tg_product *product)
{
    return tg_type_is_integer(product->a.type) && tg_has_zeros(product);
}

/* The basic formats are two inputs of one kind, or a 16-bit A and weights of 4 or 8 bits, with
 * float scales for blocks of 128, or for weights also of 32 or 64. Others need a general kernel. */
bool tg_has_general_formats(const tg_product *product);

static inline bool tg_is_gated(const tg_product *product)
{
    return tg_epilogue_needs(&product->epilogue, TG_STEP_GATE);
}

static inline bool tg_is_convolution(const tg_product *product)
{
    return product->convolution.window[0] != 0;
}

static inline bool tg_is_network(const tg_product *product)
{
    return product->network.hidden_count > 0;
}

/* Such an epilogue, unlike the rest, decides which kernels can run the product. */
static inline bool tg_trains(const tg_product *product)
{
    return tg_epilogue_needs(&product->epilogue, TG_TRAINING_STEPS);
}

static inline bool tg_sums_columns(const tg_product *product)
{
    return tg_is_present(&product->bias_gradient);
}

/* ---- Sums ---------------------------------------------------------------------------------- */

/* Of a finished accumulator: f32, or s32 for unscaled integers. */
static inline tg_type tg_sum_type(const tg_product *product)
{
    return product->workspace.type;
}

/* The most K whose products an s32 can sum without wrapping, for a product that must not wrap and
 * has no blocks of K to prevent it. TG_MAX_SIZE for any other. */
int64_t tg_unwrapped_depth(const tg_product *product);

/* Whether each accumulator needs a second word, and is rounded to f32 once it is complete. */
static inline bool tg_has_long_sums(const tg_product *product)
{
    return product->k > tg_unwrapped_depth(product);
}

/* The power of two in a scaled product's alpha; otherwise 1. It is applied with the scales, and the
 * rest of alpha afterwards, so that what lies between is as near to D's size as it can be. */
float tg_alpha_power(const tg_product *product, float alpha);

/* The product whose D is row-major, and holds alpha times the sums. */
tg_product tg_without_epilogue(tg_product product);

/* ---- Groups -------------------------------------------------------------------------------- */

/* Also sizes the offsets, of which there is one more. */
void tg_set_group_count(tg_product *product, int64_t count);

/* The rows that one matrix of B multiplies, if the groups share `m` evenly. */
static inline int64_t tg_rows_in_group(const tg_product *product, int64_t m)
{
    return (int64_t)tg_divide_up((uint64_t)m, (uint64_t)TG_MAX(product->group_count, 1));
}

/* Rows of tiles to launch, enough for any offsets. Group g's tiles take the slots from
 * offsets[g] / tile_rows + g on. That rises with g, so a workgroup finds its group by bisection,
 * with no sum over the groups before it. Clamping each offset that it reads between those that
 * bound its search gives all workgroups the same disjoint groups, whatever the offsets hold.
 *
 * If there are fewer rows than such slots, each row is a slot, which has the tile that starts
 * there.
 */
static inline bool tg_slots_are_rows(const tg_product *product, uint64_t m, uint32_t tile_rows)
{
    return m < (m / tile_rows) + (uint64_t)product->group_count;
}

static inline uint64_t tg_row_slots(const tg_product *product, uint64_t m, uint32_t tile_rows)
{
    if (product->group_count == 0) {
        return tg_divide_up(m, tile_rows);
    }
    return tg_slots_are_rows(product, m, tile_rows)
               ? m
               : (m / tile_rows) + (uint64_t)product->group_count;
}

#endif
