/* Each case takes a sound transfer and sets one member twice: to a value that passes, at the very
 * limit where there is one, and to a value that breaks the rule. */
#ifndef TG_TESTS_RUNTIME_TRANSFER_RULE_CASES_H
#define TG_TESTS_RUNTIME_TRANSFER_RULE_CASES_H

#include <tilegemm/transfer.h>

typedef struct sample {
    tg_target target;
    tg_transfer transfer;
} sample;

/* clang-format off */
#define SAMPLE(target, type, ...)                                                                  \
    {TG_TARGET_##target, {.struct_size = sizeof(tg_transfer), .element = (type),                   \
                          .tensor_space = TG_MEMORY_GLOBAL, __VA_ARGS__}}
#define CTA .buffer_space = TG_MEMORY_SHARED
#define CLUSTER .buffer_space = TG_MEMORY_CLUSTER
#define STORE CTA, .direction = TG_DIRECTION_STORE
#define BARRIER .barrier_space = TG_MEMORY_SHARED
#define MATRIX .sizes = {2, {64, 256}}, .strides = {2, {256, 1}}
#define CUBE .sizes = {3, {4, 8, 128}}, .strides = {3, {1024, 128, 1}}
#define IMAGES .sizes = {4, {2, 8, 8, 64}}, .strides = {4, {4096, 512, 64, 1}}
#define PIXELS .tile = {2, {32, 16}}
#define BOX(n) .lower_corner = {n, {0}}, .upper_corner = {n, {0}}

static const sample tiled = SAMPLE(SM_90A, TG_TYPE_F16, CTA, MATRIX, .tile = {2, {16, 32}});
static const sample detailed = SAMPLE(SM_90A, TG_TYPE_F16, CLUSTER, BARRIER, MATRIX, .tile = {2, {15, 32}},
    .steps = {2, {2, 1}}, .coordinates = {2, {0}}, .swizzle = TG_SWIZZLE_64);
static const sample buffered = SAMPLE(SM_90A, TG_TYPE_F16, CTA, MATRIX, .tile = {2, {15, 32}},
    .steps = {2, {2, 4}}, .buffer_shape = {2, {8, 32}});
static const sample nested = SAMPLE(SM_90A, TG_TYPE_U8, CTA, CUBE, .tile = {3, {1, 1, 16}},
    .flags = TG_TRANSFER_NESTED_STRIDES);
static const sample stored = SAMPLE(SM_100A, TG_TYPE_F16, STORE, MATRIX, .tile = {2, {16, 32}}, .coordinates = {2, {0}});
static const sample sm_120 = SAMPLE(SM_120, TG_TYPE_U8, CLUSTER, MATRIX, .tile = {2, {16, 128}});
static const sample cube = SAMPLE(SM_100A, TG_TYPE_F16, CTA, CUBE, .tile = {3, {2, 2, 8}});
static const sample sliced = SAMPLE(SM_90A, TG_TYPE_F16, CTA, CUBE, .tile = {3, {2, 2, 99}},
    .interleave = TG_INTERLEAVE_32, .swizzle = TG_SWIZZLE_32);
static const sample gather = SAMPLE(SM_120, TG_TYPE_F16, CTA, MATRIX, .tile = {2, {1, 32}},
    .mode = TG_MODE_TILE_GATHER4, .buffer_shape = {2, {4, 32}});
static const sample conv_1d = SAMPLE(SM_90A, TG_TYPE_F16, CTA, PIXELS, BOX(1), .mode = TG_MODE_IM2COL,
    .sizes = {3, {2, 99999, 64}}, .strides = {3, {1 << 23, 64, 1}}, .offsets = {1, {0}});
static const sample conv_2d = SAMPLE(SM_90A, TG_TYPE_F16, CTA, IMAGES, PIXELS, BOX(2), .mode = TG_MODE_IM2COL,
    .offsets = {2, {0}});
static const sample conv_3d = SAMPLE(SM_90A, TG_TYPE_F16, CTA, PIXELS, BOX(3), .mode = TG_MODE_IM2COL,
    .sizes = {5, {2, 8, 8, 8, 64}}, .strides = {5, {32768, 4096, 512, 64, 1}}, .offsets = {3, {0}});
static const sample conv_placed = SAMPLE(SM_90A, TG_TYPE_F16, CTA, IMAGES, PIXELS, .mode = TG_MODE_IM2COL,
    .lower_corner = {2, {-1, -2}}, .upper_corner = {2, {-3, -4}}, .coordinates = {4, {0, 2, 0, 0}});
static const sample conv_store = SAMPLE(SM_90A, TG_TYPE_F16, STORE, IMAGES, PIXELS, BOX(2), .mode = TG_MODE_IM2COL);
static const sample wide = SAMPLE(SM_100A, TG_TYPE_F16, CTA, IMAGES, PIXELS, BOX(1), .mode = TG_MODE_IM2COL_W,
    .swizzle = TG_SWIZZLE_64, .offsets = {2, {0}});
static const sample wide_128 = SAMPLE(SM_100A, TG_TYPE_F16, CTA, IMAGES, .tile = {2, {0, 16}},
    .mode = TG_MODE_IM2COL_W_128, .swizzle = TG_SWIZZLE_64, .offsets = {2, {0}});
static const sample u4 = SAMPLE(SM_120, TG_ELEMENT_UNSIGNED(4), CTA, MATRIX, .tile = {2, {16, 32}});
static const sample u4_padded = SAMPLE(SM_100A, TG_ELEMENT_U4_PADDED, CTA, CUBE, .tile = {3, {2, 2, 128}},
    .coordinates = {3, {0}});
static const sample u6_store = SAMPLE(SM_100A, TG_ELEMENT_U6_PADDED, STORE, CUBE, .tile = {3, {2, 2, 128}});
static const sample tdm = SAMPLE(GFX1250, TG_TYPE_F16, CTA, BARRIER, MATRIX, .tile = {2, {3, 5}},
    .steps = {2, {1, 1}}, .coordinates = {2, {0}});
static const sample tdm_full = SAMPLE(GFX1250, TG_TYPE_F16, CTA, CUBE, .tile = {3, {3, 5, 7}}, .padding = {8, 1},
    .iteration = {0, 0, 2}, .multicast_mask = 3, .flags = TG_TRANSFER_EARLY_TIMEOUT);
static const sample tdm_store = SAMPLE(GFX1250, TG_TYPE_F16, STORE, MATRIX, .tile = {2, {3, 5}});
static const sample tdm_4d = SAMPLE(GFX1250, TG_TYPE_F16, CTA, IMAGES, .tile = {4, {1, 1, 1, 1}});
static const sample tdm_padded = SAMPLE(GFX1250, TG_TYPE_F16, CTA, MATRIX, .tile = {2, {3, 5}}, .padding = {8, 1});

typedef struct rule_case {
    const char *rule;
    const sample *base;
    size_t offset, size; /* Of the member. */
    int64_t good, bad;
    const char *field; /* What the refusal blames... */
    int64_t value, limit;
} rule_case;

#define MEMBER(member) offsetof(tg_transfer, member), sizeof(((tg_transfer *)0)->member)
#define BITS(n) (INT64_C(1) << (n))

/* The refusal blames the member itself, an entry of a list, or something else. */
#define SELF(rule, base, member, good, bad, limit) {#rule, &(base), MEMBER(member), good, bad, #member, bad, limit}
/* NOLINTBEGIN(bugprone-macro-parentheses): offsetof takes no parentheses in a member. */
#define ITEM(rule, base, list, i, good, bad, limit)                                                \
    {#rule, &(base), MEMBER(list.values[i]), good, bad, #list "[" #i "]", bad, limit}
/* NOLINTEND(bugprone-macro-parentheses) */
#define OTHER(rule, base, member, good, bad, field, value, limit)                                  \
    {#rule, &(base), MEMBER(member), good, bad, field, value, limit}

static const rule_case rule_cases[] = {
    SELF(unknown_value, tiled, flags, 5, 8, 7),
    SELF(unknown_value, tiled, direction, 1, 2, 1),
    SELF(unknown_value, tiled, mode, 0, 5, 4),
    SELF(unknown_value, tiled, element, TG_TYPE_F64, 0, 0),
    SELF(unknown_value, tiled, tensor_space, 1, 4, 3),
    SELF(unknown_value, tiled, buffer_space, 3, 4, 3),
    SELF(unknown_value, tiled, barrier_space, 2, 4, 3),
    SELF(unknown_value, tiled, cta_group, 0, 3, 2),
    SELF(unknown_value, cube, swizzle, 6, 7, 6),
    SELF(unknown_value, cube, interleave, 1, 3, 2),
    SELF(unknown_value, tiled, fill, 1, 2, 1),
    SELF(unknown_value, tiled, l2_promotion, 3, 4, 3),
    ITEM(value_missing, tiled, tile, 0, 1, TG_OPEN, 0),
    SELF(value_missing, tiled, address, 0, TG_OPEN, 0),
    OTHER(feature_not_on_target, tiled, padding.amount, 0, 4, "padding", 1, 0),
    OTHER(feature_not_on_target, tiled, iteration.count, 0, 4, "iteration", 1, 0),
    SELF(feature_not_on_target, tiled, flags, 0, TG_TRANSFER_EARLY_TIMEOUT, 0),
    SELF(feature_not_on_target, tdm, flags, 0, TG_TRANSFER_CACHE_HINT, 0),
    SELF(feature_not_on_target, tdm, mode, 0, 1, 0),
    SELF(feature_not_on_target, tdm, swizzle, 0, 1, 0),
    SELF(feature_not_on_target, tdm, interleave, 0, 1, 0),
    SELF(feature_not_on_target, tdm, fill, 0, 1, 0),
    SELF(feature_not_on_target, tdm, l2_promotion, 0, 1, 0),
    SELF(feature_not_on_target, tdm, cta_group, 0, 1, 0),
    ITEM(feature_not_on_target, tdm, steps, 0, 1, 2, 1),
    ITEM(feature_not_on_target, tdm, coordinates, 1, 0, 8, 0),
    SELF(strides_empty, tiled, strides.count, 2, 0, 1),
    SELF(rank_over_5, conv_3d, sizes.count, 5, 6, 5),
    SELF(stride_rank_mismatch, tiled, strides.count, 2, 3, 2),
    SELF(tile_rank_mismatch, tiled, tile.count, 2, 1, 2),
    SELF(tile_rank_mismatch, conv_2d, tile.count, 2, 4, 2),
    SELF(step_rank_mismatch, detailed, steps.count, 0, -1, 2),
    SELF(corner_count, conv_2d, lower_corner.count, 0, 1, 2),
    SELF(corner_count, wide, upper_corner.count, 1, 2, 1),
    SELF(corner_count, tiled, upper_corner.count, 0, 1, 0),
    SELF(coordinate_count, tiled, coordinates.count, 2, 3, 2),
    SELF(coordinate_count, gather, coordinates.count, 5, 2, 5),
    SELF(offset_count, conv_3d, offsets.count, 3, 2, 3),
    SELF(offset_count, wide, offsets.count, 2, 1, 2),
    SELF(offset_count, conv_store, offsets.count, 0, 2, 0),
    OTHER(element_width, tiled, element, TG_ELEMENT_UNSIGNED(64), TG_ELEMENT_UNSIGNED(128), "element", 128, 64),
    OTHER(element_width, tdm, element, TG_ELEMENT_UNSIGNED(8), TG_ELEMENT_U6_PADDED, "element", 6, 8),
    ITEM(negative_size, tdm, sizes, 1, 0, -1, 0),
    ITEM(negative_stride, tiled, strides, 0, 0, -8, 0),
    ITEM(inner_stride_not_1, tiled, strides, 1, 1, 2, 1),
    ITEM(strides_not_nested, nested, strides, 0, 1024, 1008, 1024),
    ITEM(tile_empty, tdm, tile, 1, 1, 0, 1),
    ITEM(tile_empty, conv_2d, tile, 0, 1, 0, 1),
    SELF(source_not_global, tiled, tensor_space, TG_MEMORY_GLOBAL, TG_MEMORY_SHARED, TG_MEMORY_GLOBAL),
    SELF(element_type_mismatch, tiled, buffer_element, TG_TYPE_F16, TG_TYPE_BF16, TG_TYPE_F16),
    SELF(element_type_mismatch, nested, buffer_element, TG_ELEMENT_UNSIGNED(8), TG_TYPE_S8, TG_TYPE_U8),
    SELF(element_type_mismatch, u4, buffer_element, TG_TYPE_U4, TG_TYPE_S4, TG_ELEMENT_UNSIGNED(4)),
    SELF(buffer_rank_mismatch, buffered, buffer_shape.count, 2, 3, 2),
    ITEM(buffer_not_static, buffered, buffer_shape, 0, 8, TG_OPEN, 1),
    ITEM(buffer_shape_mismatch, buffered, tile, 0, 16, 17, 16),
    ITEM(buffer_shape_mismatch, buffered, tile, 0, 15, 14, 15),
    ITEM(buffer_shape_mismatch, buffered, tile, 1, 32, 40, 32),
    ITEM(buffer_shape_mismatch, gather, buffer_shape, 0, 4, 1, 4),
    SELF(shared_addr_over_32_bits, tdm, shared_address, BITS(32) - 1, BITS(32), BITS(32) - 1),
    SELF(shared_addr_over_32_bits, detailed, barrier_address, BITS(32) - 8, BITS(32), BITS(32) - 1),
    SELF(barrier_without_space, tiled, barrier_address, 0, 8, 0),
    SELF(barrier_not_8_aligned, detailed, barrier_address, 8, 4, 8),
    SELF(multicast_over_16_bits, detailed, multicast_mask, 0xFFFF, 0x10000, 0xFFFF),
    SELF(multicast_with_store, tdm_store, multicast_mask, 0, 1, 0),

    SELF(buffer_not_shared, tiled, buffer_space, TG_MEMORY_CLUSTER, TG_MEMORY_GLOBAL, TG_MEMORY_SHARED),
    SELF(barrier_not_shared, detailed, barrier_space, TG_MEMORY_CLUSTER, TG_MEMORY_GLOBAL, TG_MEMORY_SHARED),
    SELF(barrier_not_shared, tiled, barrier_space, TG_MEMORY_SHARED, TG_MEMORY_CLUSTER, TG_MEMORY_SHARED),
    SELF(barrier_with_store, stored, barrier_space, TG_MEMORY_NONE, TG_MEMORY_SHARED, TG_MEMORY_NONE),
    SELF(cluster_with_store, stored, buffer_space, TG_MEMORY_SHARED, TG_MEMORY_CLUSTER, TG_MEMORY_SHARED),
    OTHER(im2col_rank_below_3, tiled, mode, TG_MODE_TILE, TG_MODE_IM2COL, "sizes.count", 2, 3),
    OTHER(gather4_rank_not_2, cube, mode, TG_MODE_TILE, TG_MODE_TILE_GATHER4, "sizes.count", 3, 2),
    OTHER(multicast_needs_cluster, tiled, multicast_mask, 0, 1, "buffer_space", TG_MEMORY_SHARED, TG_MEMORY_CLUSTER),
    OTHER(cta_group_needs_cluster, cube, cta_group, 0, 1, "buffer_space", TG_MEMORY_SHARED, TG_MEMORY_CLUSTER),
    SELF(cta_group_not_on_target, sm_120, cta_group, 0, 2, 0),
    SELF(mode_not_on_target, conv_2d, mode, TG_MODE_IM2COL, TG_MODE_IM2COL_W, TG_MODE_IM2COL),
    OTHER(mode_not_on_target, gather, direction, 0, 1, "mode", TG_MODE_TILE_GATHER4, TG_MODE_IM2COL),
    ITEM(coordinate_over_32_bits, detailed, coordinates, 0, INT32_MAX, BITS(31), INT32_MAX),
    ITEM(coordinate_over_32_bits, detailed, coordinates, 0, INT32_MIN, -BITS(31) - 1, INT32_MIN),
    ITEM(coordinate_misaligned, detailed, coordinates, 1, -8, -4, 8),
    ITEM(coordinate_misaligned, u4_padded, coordinates, 2, 128, 64, 128),
    ITEM(coordinate_negative_with_store, stored, coordinates, 0, 0, -1, 0),
    ITEM(coordinate_outside_box, conv_placed, coordinates, 2, -2, -3, -2),
    ITEM(coordinate_outside_box, conv_placed, sizes, 1, 6, 5, 6),
    ITEM(offset_out_of_range, conv_1d, offsets, 0, 65535, 65536, 65535),
    ITEM(offset_out_of_range, conv_2d, offsets, 1, 255, 256, 255),
    ITEM(offset_out_of_range, conv_3d, offsets, 2, 31, 32, 31),
    ITEM(offset_out_of_range, conv_3d, offsets, 0, 0, -1, 0),
    ITEM(offset_out_of_range, wide, offsets, 0, 511, 512, 511),
    ITEM(offset_out_of_range, wide, offsets, 1, 31, 32, 31),
    ITEM(offset_out_of_range, wide_128, offsets, 0, 31, 32, 31),

    SELF(format_not_on_target, tiled, swizzle, TG_SWIZZLE_128, TG_SWIZZLE_128_ATOM_32, TG_SWIZZLE_128),
    OTHER(format_not_on_target, u4, buffer_space, TG_MEMORY_SHARED, TG_MEMORY_CLUSTER, "element", 4, 8),
    SELF(global_addr_over_63_bits, tiled, address, INT64_MAX - 15, -16, INT64_MAX),
    SELF(global_addr_misaligned, tiled, address, 16, 8, 16),
    SELF(global_addr_misaligned, sliced, address, 32, 16, 32),
    SELF(global_addr_misaligned, u6_store, address, 32, 16, 32),
    SELF(shared_addr_misaligned, detailed, shared_address, 128, 64, 128),
    ITEM(size_out_of_range, tiled, sizes, 0, 1, 0, 1),
    ITEM(size_out_of_range, tiled, sizes, 1, BITS(32), BITS(32) + 1, BITS(32)),
    ITEM(stride_misaligned, tiled, strides, 0, 8, 260, 8),
    ITEM(stride_misaligned, sliced, strides, 1, 16, 8, 16),
    ITEM(stride_misaligned, u4, strides, 0, 32, 16, 32),
    ITEM(stride_misaligned, u4_padded, strides, 0, 64, 32, 64),
    ITEM(stride_misaligned, u6_store, strides, 0, 128, 64, 128),
    ITEM(stride_over_40_bits, tiled, strides, 0, BITS(39) - 8, BITS(39), BITS(39) - 1),
    ITEM(stride_over_40_bits, tiled, strides, 0, 0, BITS(62), BITS(39) - 1),
    ITEM(step_out_of_range, detailed, steps, 0, 8, 9, 8),
    ITEM(step_out_of_range, detailed, steps, 1, 1, 0, 1),
    ITEM(tile_over_256, tiled, tile, 0, 256, 257, 256),
    ITEM(tile_over_256, conv_2d, tile, 1, 256, 264, 256),
    ITEM(row_misaligned, tiled, tile, 1, 8, 12, 8),
    ITEM(row_misaligned, u4, tile, 1, 32, 16, 32),
    ITEM(row_over_swizzle, detailed, tile, 1, 32, 40, 32),
    ITEM(row_over_swizzle, wide, tile, 1, 8, 64, 32),
    ITEM(gather4_tile_not_one_row, gather, tile, 0, 1, 4, 1),
    ITEM(pixels_over_1024, conv_2d, tile, 0, 1024, 1025, 1024),
    ITEM(corner_out_of_range, conv_1d, lower_corner, 0, 32767, 32768, 32767),
    ITEM(corner_out_of_range, conv_1d, upper_corner, 0, -32768, -32769, -32768),
    ITEM(corner_out_of_range, conv_2d, lower_corner, 1, -128, -129, -128),
    ITEM(corner_out_of_range, conv_3d, upper_corner, 2, 15, 16, 15),
    ITEM(corner_out_of_range, wide, upper_corner, 0, 32767, 32768, 32767),
    OTHER(corner_box_empty, conv_2d, upper_corner.values[0], -7, -8, "sizes[1]", 8, 9),
    OTHER(corner_box_empty, wide, lower_corner.values[0], 7, 8, "sizes[2]", 8, 9),
    ITEM(corner_outside_with_store, conv_store, lower_corner, 0, 0, -1, 0),
    ITEM(corner_outside_with_store, conv_store, upper_corner, 1, 0, 1, 0),
    SELF(wide_swizzle, wide, swizzle, TG_SWIZZLE_128_ATOM_32, TG_SWIZZLE_NONE, TG_SWIZZLE_128),
    SELF(wide_swizzle, wide, swizzle, TG_SWIZZLE_128, TG_SWIZZLE_128_ATOM_64, TG_SWIZZLE_128),
    SELF(flip_with_store, stored, swizzle, TG_SWIZZLE_128_ATOM_64, TG_SWIZZLE_128_ATOM_32_FLIP_8, TG_SWIZZLE_128_ATOM_32),
    OTHER(interleave_rank_below_3, tiled, interleave, 0, TG_INTERLEAVE_16, "sizes.count", 2, 3),
    SELF(interleave_with_mode, wide, interleave, 0, TG_INTERLEAVE_16, 0),
    SELF(interleave_32_swizzle, sliced, swizzle, TG_SWIZZLE_32, TG_SWIZZLE_64, TG_SWIZZLE_32),
    SELF(nan_fill_not_float, nested, fill, TG_FILL_ZERO, TG_FILL_NAN, TG_FILL_ZERO),
    ITEM(packed_size_misaligned, u4, sizes, 1, 2, 3, 2),
    ITEM(packed_size_misaligned, u4_padded, sizes, 2, 256, 192, 128),
    ITEM(padded_row_not_128, u6_store, tile, 2, 128, 256, 128),
    SELF(padded_swizzle, u4_padded, swizzle, TG_SWIZZLE_128_ATOM_32, TG_SWIZZLE_128_ATOM_64, TG_SWIZZLE_128),
    SELF(padded_swizzle, u6_store, swizzle, TG_SWIZZLE_128_ATOM_64, TG_SWIZZLE_64, TG_SWIZZLE_128),
    SELF(u4_padded_with_store, u4_padded, direction, TG_DIRECTION_LOAD, TG_DIRECTION_STORE, TG_DIRECTION_LOAD),
    SELF(u6_padded_with_interleave, u6_store, interleave, 0, TG_INTERLEAVE_16, 0),

    SELF(dest_not_lds, tdm, buffer_space, TG_MEMORY_SHARED, TG_MEMORY_CLUSTER, TG_MEMORY_SHARED),
    SELF(barrier_not_in_lds, tdm, barrier_space, TG_MEMORY_NONE, TG_MEMORY_GLOBAL, TG_MEMORY_SHARED),
    SELF(barrier_over_19_bits, tdm, barrier_address, BITS(19) - 8, BITS(19), BITS(19) - 1),
    SELF(global_addr_over_57_bits, tdm, address, BITS(57) - 1, BITS(57), BITS(57) - 1),
    ITEM(size_over_32_bits, tdm, sizes, 0, BITS(32) - 1, BITS(32), BITS(32) - 1),
    ITEM(stride_over_48_bits, tdm, strides, 0, BITS(48) - 1, BITS(48), BITS(48) - 1),
    ITEM(tile_over_16_bits, tdm, tile, 0, 65535, 65536, 65535),
    SELF(early_timeout_without_mask, tdm_full, multicast_mask, 1, 0, 1),
    SELF(pad_interval_below_2, tdm_full, padding.interval, 2, 0, 2),
    SELF(pad_interval_over_256, tdm_full, padding.interval, 256, 512, 256),
    SELF(pad_interval_not_power_of_two, tdm_full, padding.interval, 32, 24, 32),
    SELF(pad_amount_zero, tdm_full, padding.amount, 1, 0, 1),
    SELF(pad_amount_over_128, tdm_full, padding.amount, 128, 129, 128),
    OTHER(pad_with_store, tdm_padded, direction, 0, TG_DIRECTION_STORE, "padding.amount", 1, 0),
    OTHER(iterate_with_rank_over_3, tdm_4d, iteration.count, 0, 1, "sizes.count", 4, 3),
    SELF(iterate_count_zero, tdm_full, iteration.count, 1, -1, 1),
    SELF(iterate_count_over_256, tdm_full, iteration.count, 256, 257, 256),
    SELF(iterate_increment_out_of_range, tdm_full, iteration.global_increment, BITS(48) - 1, BITS(48), BITS(48) - 1),
    SELF(iterate_increment_out_of_range, tdm_full, iteration.shared_increment, BITS(32) - 1, BITS(32), BITS(32) - 1),
    SELF(iterate_increment_out_of_range, tdm_full, iteration.shared_increment, 0, -1, 0),
};

/* For the host reference, with this many bytes of each memory. */
enum { MEMORY_BYTES = 8192 };

static const rule_case reference_cases[] = {
    SELF(layout_not_documented, cube, interleave, 0, TG_INTERLEAVE_16, 0),
    SELF(layout_not_documented, cube, element, TG_TYPE_F32, TG_ELEMENT_TF32, 0),
    SELF(layout_not_documented, u4_padded, element, TG_TYPE_U8, TG_ELEMENT_U4_PADDED, 0),
    ITEM(layout_not_documented, detailed, tile, 1, 32, 16, 32),
    OTHER(tensor_memory_too_small, tiled, tile.values[0], 16, 17, "from_size", MEMORY_BYTES, (16 * 512) + 64),
    OTHER(tensor_memory_too_small, stored, coordinates.values[0], 0, 1, "to_size", MEMORY_BYTES, (16 * 512) + 64),
    OTHER(buffer_memory_too_small, tdm, tile.values[1], 1365, 1366, "to_size", MEMORY_BYTES, 8196),
};
/* clang-format on */

#endif
