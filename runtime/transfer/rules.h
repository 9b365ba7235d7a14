/* Every reason to refuse a transfer. `tilegemm transfer --list-rules` prints them. */
#ifndef TG_TRANSFER_RULES_H
#define TG_TRANSFER_RULES_H

/* A broken RULE is TG_INVALID_ARGUMENT, and a LACK is TG_UNSUPPORTED. */
/* clang-format off */
#define TG_RULES(RULE, LACK)                                                                       \
    /* Any target */                                                                               \
    RULE(unknown_value, "Each enum and flag is one that the header defines")                       \
    RULE(value_missing, "Only verifying, folding and the PTX form take open fields")               \
    LACK(feature_not_on_target, "A target takes only the features that its hardware has")          \
    RULE(strides_empty, "A tensor has at least one dimension, and a stride for each")              \
    RULE(rank_over_5, "A tensor has at most 5 dimensions")                                         \
    RULE(stride_rank_mismatch, "There are as many strides as sizes")                               \
    RULE(tile_rank_mismatch, "The tile has the tensor's rank, or pixels and channels for im2col")  \
    RULE(step_rank_mismatch, "There are as many steps as sizes")                                   \
    RULE(corner_count, "An im2col corner has rank - 2 values, or 1 in the wide modes")             \
    RULE(coordinate_count, "There is a coordinate for each dimension, or 5 for gather4")           \
    RULE(offset_count, "An im2col load has rank - 2 offsets, or 2 in the wide modes")              \
    RULE(element_width, "An element has 8, 16, 32 or 64 bits, or is a packed TMA format")          \
    RULE(negative_size, "No size is negative")                                                     \
    RULE(negative_stride, "No stride is negative")                                                 \
    RULE(inner_stride_not_1, "The innermost dimension is contiguous")                              \
    RULE(strides_not_nested, "On request, each stride spans the whole dimension inside it")        \
    RULE(tile_empty, "The tile holds at least one element")                                        \
    RULE(source_not_global, "The tensor is in global memory")                                      \
    RULE(element_type_mismatch, "The buffer has the tensor's element type")                        \
    RULE(buffer_rank_mismatch, "The buffer has the tile's rank")                                   \
    RULE(buffer_not_static, "The buffer's extents are known, and from 1 to 2^32")                  \
    RULE(buffer_shape_mismatch, "The buffer has the shape of what the tile delivers")              \
    RULE(shared_addr_over_32_bits, "An address in shared memory has 32 bits")                      \
    RULE(barrier_without_space, "A barrier's address comes with its memory space")                 \
    RULE(barrier_not_8_aligned, "A barrier is aligned to 8 bytes")                                 \
    RULE(multicast_over_16_bits, "A multicast mask has a bit for each of at most 16 blocks")       \
    RULE(multicast_with_store, "Only a load can multicast")                                        \
    /* TMA: the instruction */                                                                     \
    RULE(buffer_not_shared, "The buffer is in the block's or the cluster's shared memory")         \
    RULE(barrier_not_shared, "The barrier is in shared memory")                                    \
    RULE(barrier_with_store, "A store completes through a bulk group, not a barrier")              \
    RULE(cluster_with_store, "A store reads the block's own shared memory")                        \
    RULE(im2col_rank_below_3, "An im2col tensor has 3 to 5 dimensions")                            \
    RULE(gather4_rank_not_2, "A gather4 tensor has 2 dimensions")                                  \
    RULE(multicast_needs_cluster, "A multicast has a cluster destination")                         \
    RULE(cta_group_needs_cluster, "Only a load with a cluster destination has a CTA group")        \
    LACK(cta_group_not_on_target, "Only sm_100a has CTA groups")                                   \
    LACK(mode_not_on_target, "The target has the mode for that direction and destination")         \
    RULE(coordinate_over_32_bits, "A coordinate is a signed 32-bit number")                        \
    RULE(coordinate_misaligned,                                                                    \
         "The innermost coordinate is at a multiple of 16 bytes, or of 128 padded elements")       \
    RULE(coordinate_negative_with_store, "A store does not start before the tensor")               \
    RULE(coordinate_outside_box, "The first im2col pixel lies inside the box")                     \
    RULE(offset_out_of_range, "An im2col offset fits the bits that its rank and mode allow")       \
    /* TMA: the tensor map */                                                                      \
    LACK(format_not_on_target,                                                                     \
         "Packed elements and atom swizzles need sm_100a, or sm_120 with a cta destination")       \
    RULE(global_addr_over_63_bits, "A global address is below 2^63")                               \
    RULE(global_addr_misaligned,                                                                   \
         "The tensor is aligned to 16 bytes, or 32 with 32-byte interleave or padded elements")    \
    RULE(shared_addr_misaligned, "The buffer is aligned to 128 bytes")                             \
    RULE(size_out_of_range, "A TMA tensor spans 1 to 2^32 elements in each dimension")             \
    RULE(stride_misaligned,                                                                        \
         "A stride is a multiple of 16 bytes, or 32 with 32-byte interleave or padded elements")   \
    RULE(stride_over_40_bits, "A TMA stride is below 2^40 bytes")                                  \
    RULE(step_out_of_range, "A step is from 1 to 8")                                               \
    RULE(tile_over_256, "A TMA tile spans at most 256 elements in each dimension")                 \
    RULE(row_misaligned, "Without interleave, a row of the tile is a multiple of 16 bytes")        \
    RULE(row_over_swizzle, "Without interleave, a row of the tile fits the swizzle's span")        \
    RULE(gather4_tile_not_one_row, "A gather4 tile describes one of the four rows")                \
    RULE(pixels_over_1024, "An im2col tile has at most 1024 pixels")                               \
    RULE(corner_out_of_range,                                                                      \
         "A corner is signed, with 16 bits for one value, 8 for two and 5 for three")              \
    RULE(corner_box_empty,                                                                         \
         "The im2col box holds a pixel: size + upper corner - lower corner is at least 1")         \
    RULE(corner_outside_with_store, "The box of an im2col store lies inside the tensor")           \
    RULE(wide_swizzle, "The wide modes need swizzle 64, 128 or 128-atom-32")                       \
    RULE(flip_with_store, "Only a load takes swizzle 128-atom-32-flip-8")                          \
    RULE(interleave_rank_below_3, "An interleaved tensor has 3 to 5 dimensions")                   \
    RULE(interleave_with_mode, "Only the tile and im2col modes interleave")                        \
    RULE(interleave_32_swizzle, "32-byte interleave needs swizzle 32")                             \
    RULE(nan_fill_not_float, "NaN fill needs a floating-point element of 16 bits or more")         \
    RULE(packed_size_misaligned,                                                                   \
         "The innermost size is even for u4, and a multiple of 128 for padded elements")           \
    RULE(padded_row_not_128, "A tile of padded elements has rows of exactly 128")                  \
    RULE(padded_swizzle,                                                                           \
         "Padded elements take swizzle none, 128 or 128-atom-32, and 128-atom-64 in a u6 store")   \
    RULE(u4_padded_with_store, "Padded u4 elements can only be loaded")                            \
    RULE(u6_padded_with_interleave, "Padded u6 elements are not interleaved")                      \
    /* TDM */                                                                                      \
    RULE(dest_not_lds, "The buffer is in LDS")                                                     \
    RULE(barrier_not_in_lds, "The barrier is in LDS")                                              \
    RULE(barrier_over_19_bits, "The barrier's address has 19 bits")                                \
    RULE(global_addr_over_57_bits, "The tensor's address has 57 bits")                             \
    RULE(size_over_32_bits, "A TDM size has 32 bits")                                              \
    RULE(stride_over_48_bits, "A TDM stride has 48 bits")                                          \
    RULE(tile_over_16_bits, "A TDM tile extent has 16 bits")                                       \
    RULE(early_timeout_without_mask, "Early timeout needs a multicast mask")                       \
    RULE(pad_interval_below_2, "The padding interval is at least 2 dwords")                        \
    RULE(pad_interval_over_256, "The padding interval is at most 256 dwords")                      \
    RULE(pad_interval_not_power_of_two, "The padding interval is a power of two")                  \
    RULE(pad_amount_zero, "The padding is at least 1 dword")                                       \
    RULE(pad_amount_over_128, "The padding is at most 128 dwords")                                 \
    RULE(pad_with_store, "Only a load pads")                                                       \
    RULE(iterate_with_rank_over_3,                                                                 \
         "Iteration takes the fields of the fourth dimension, so the rank is at most 3")           \
    RULE(iterate_count_zero, "There is at least 1 iteration")                                      \
    RULE(iterate_count_over_256, "There are at most 256 iterations")                               \
    RULE(iterate_increment_out_of_range,                                                           \
         "The increments are unsigned, with 48 bits for global and 32 for shared")                 \
    /* The host reference */                                                                       \
    LACK(layout_not_documented,                                                                    \
         "The host reference does not guess at what the vendor leaves undocumented")               \
    RULE(tensor_memory_too_small,                                                                  \
         "The tensor's memory holds every byte that the transfer touches")                         \
    RULE(buffer_memory_too_small, "The buffer's memory holds the lowering's buffer_bytes")
/* clang-format on */

/* In lower case, so that the name in a message finds the code that gave it. */
#define TG_RULE_ENUMERATOR(name, summary) TG_RULE_##name,
typedef enum tg_rule { TG_RULES(TG_RULE_ENUMERATOR, TG_RULE_ENUMERATOR) TG_RULE_COUNT } tg_rule;

#endif
