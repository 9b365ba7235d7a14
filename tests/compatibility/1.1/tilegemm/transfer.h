/* Tile transfers: one description of "move this tile of that tensor to shared memory", verified
 * without a GPU and lowered to NVIDIA's Tensor Memory Accelerator (TMA) or AMD's Tensor Data Mover
 * (TDM). This header needs no GPU header, and follows the conventions of <tilegemm/tilegemm.h>.
 *
 * A refusal names the broken rule in error->rule, and gives the field, its value and its limit in
 * the field's own unit. The status is TG_UNSUPPORTED where the target or the host reference lacks a
 * feature, and TG_INVALID_ARGUMENT otherwise. A NULL argument or a bad struct_size has no rule.
 * A call that fails leaves the struct or memory that it would have filled as it was.
 */
#ifndef TILEGEMM_TRANSFER_H
#define TILEGEMM_TRANSFER_H

#include <tilegemm/tilegemm.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Targets and elements ------------------------------------------------------------------ */

/* The hardware that a transfer is verified for. */
typedef uint32_t tg_target;
enum {
    TG_TARGET_NONE = 0,
    TG_TARGET_SM_90A = 1,  /* TMA on Hopper. */
    TG_TARGET_SM_100A = 2, /* TMA on data-centre Blackwell. */
    TG_TARGET_SM_120 = 3,  /* TMA on consumer Blackwell. */
    TG_TARGET_GFX1250 = 4  /* TDM. */
};

/* "sm_90a", "gfx1250" and so on; NULL for a value that is no target. */
TG_API const char *tg_target_name(tg_target target);

/* The target of that name, or TG_TARGET_NONE. */
TG_API tg_target tg_target_from_name(const char *name);

/* Any tg_type up to u4, TG_ELEMENT_UNSIGNED(bits), or one of the formats below. */
typedef uint32_t tg_element;
enum {
    TG_ELEMENT_S64 = 0x100,
    TG_ELEMENT_F32_FTZ = 0x101, /* Subnormals are flushed to zero. */
    TG_ELEMENT_TF32 = 0x102,    /* Takes 32 bits in both memories. */
    TG_ELEMENT_TF32_FTZ = 0x103,
    TG_ELEMENT_U4_PADDED = 0x104, /* Packed in the tensor; every 16 take 16 bytes in the buffer. */
    TG_ELEMENT_U6_PADDED = 0x105  /* Likewise. */
};

/* Plain bits, from 1 to 65535 of them. Every target moves 8, 16, 32 and 64; Blackwell also 4. With
 * 8 or 4 bits it is the same element as TG_TYPE_U8 or TG_TYPE_U4. */
#define TG_ELEMENT_UNSIGNED(bits) ((tg_element)(0x10000 + (bits)))

/* The element of that name, or TG_TYPE_NONE. Names are those of tg_type, "u" and a number of bits,
 * "s64", "f32-ftz", "tf32", "tf32-ftz", "u4-padded" and "u6-padded". */
TG_API tg_element tg_element_from_name(const char *name);

/* Bits that one element takes in the tensor; 0 for a value that is no element. */
TG_API uint32_t tg_element_bits(tg_element element);

/* ---- The descriptor ------------------------------------------------------------------------ */

#define TG_MAX_RANK 5 /* Dimensions of a tensor. */

/* Leave a size, stride or tile extent, or an address, to be given to tg_transfer_bind. */
#define TG_OPEN INT64_MIN
#define TG_OPEN_ADDRESS (UINT64_C(1) << 63)

/* A number for each dimension, outermost first, as in C arrays and NumPy. Values past `count` are
 * not looked at. */
typedef struct tg_list {
    int64_t count;
    int64_t values[TG_MAX_RANK];
} tg_list;

/* Which way the tile moves. */
typedef uint32_t tg_direction;
enum {
    TG_DIRECTION_LOAD = 0, /* From the tensor to the buffer. */
    TG_DIRECTION_STORE = 1
};

/* Which elements make up the tile. TDM has only the first mode. */
typedef uint32_t tg_transfer_mode;
enum {
    TG_MODE_TILE = 0,
    TG_MODE_IM2COL = 1,       /* Pixels of an N[D][H]WC tensor, walking W, then H, D and N. */
    TG_MODE_IM2COL_W = 2,     /* The same with H and D held still. */
    TG_MODE_IM2COL_W_128 = 3, /* The same, and always 128 pixels. */
    TG_MODE_TILE_GATHER4 = 4  /* Any four rows of a matrix. A store scatters them. */
};

/* Where a tensor, buffer or barrier lives. */
typedef uint32_t tg_memory_space;
enum {
    TG_MEMORY_NONE = 0,
    TG_MEMORY_GLOBAL = 1,
    TG_MEMORY_SHARED = 2, /* The issuing block's own: PTX's shared::cta, or AMD's LDS. */
    TG_MEMORY_CLUSTER = 3 /* That of any block in the cluster: PTX's shared::cluster. */
};

/* How rows are spread over the banks of shared memory. The values are CUtensorMapSwizzle's. */
typedef uint32_t tg_swizzle;
enum {
    TG_SWIZZLE_NONE = 0,
    TG_SWIZZLE_32 = 1,
    TG_SWIZZLE_64 = 2,
    TG_SWIZZLE_128 = 3,
    TG_SWIZZLE_128_ATOM_32 = 4, /* This and the next two need Blackwell. */
    TG_SWIZZLE_128_ATOM_32_FLIP_8 = 5,
    TG_SWIZZLE_128_ATOM_64 = 6
};

/* Bytes in a slice of channels, as in NC/8HWC8. The values are CUtensorMapInterleave's. */
typedef uint32_t tg_interleave;
enum { TG_INTERLEAVE_NONE = 0, TG_INTERLEAVE_16 = 1, TG_INTERLEAVE_32 = 2 };

/* What a load gives outside the tensor. The values are CUtensorMapFloatOOBfill's. */
typedef uint32_t tg_fill;
enum { TG_FILL_ZERO = 0, TG_FILL_NAN = 1 };

/* Bytes that L2 fetches at a time. The values are CUtensorMapL2promotion's. */
typedef uint32_t tg_l2_promotion;
enum { TG_L2_NONE = 0, TG_L2_64 = 1, TG_L2_128 = 2, TG_L2_256 = 3 };

/* The bits of tg_transfer.flags. */
enum {
    TG_TRANSFER_CACHE_HINT = 1,    /* TMA: the instruction takes an L2 cache policy. */
    TG_TRANSFER_EARLY_TIMEOUT = 2, /* TDM: a multicast does not wait for late workgroups. */
    TG_TRANSFER_NESTED_STRIDES = 4 /* Refuse a stride that does not span the dimension inside it. */
};

/* TDM: a load skips `amount` dwords of the buffer after every `interval`. All zero for none. */
typedef struct tg_padding {
    int64_t interval, amount;
} tg_padding;

/* TDM: `count` tiles, each that many elements past the last in each memory. All zero for one. */
typedef struct tg_iteration {
    int64_t global_increment, shared_increment, count;
} tg_iteration;

/* One tile on its way between a tensor and a buffer. Addresses are in bytes, and lists in elements.
 * A list marked optional may have a count of 0. A feature that the target lacks is refused, never
 * ignored. */
typedef struct tg_transfer {
    uint32_t struct_size;
    uint32_t flags; /* TG_TRANSFER_CACHE_HINT and the others, or 0. */
    tg_direction direction;
    tg_transfer_mode mode;

    /* The tensor. Its rank is sizes.count. */
    tg_element element;
    tg_memory_space tensor_space; /* Every target wants TG_MEMORY_GLOBAL. */
    uint64_t address;
    tg_list sizes;
    tg_list strides; /* The last is 1. */

    /* The tile: an extent for each dimension; {pixels, channels} in the im2col modes; {1, columns}
     * for gather4. TG_MODE_IM2COL_W_128 takes 128 pixels whatever this says. */
    tg_list tile;
    tg_list steps; /* Optional: take every nth element; the last counts only when interleaved. */

    /* Optional: how far the im2col box's corners lie from the image's, in [D][H]W, or in W alone in
     * the wide modes. For a convolution, -padding and padding - (filter - 1) * dilation. */
    tg_list lower_corner, upper_corner;

    /* Optional: the instruction's operands, to be checked and to place the host reference's tile.
     * TDM has neither: its tile starts at `address`. */
    tg_list coordinates; /* Of the first element; for gather4, four rows and then the column. */
    tg_list offsets;     /* im2col: the filter tap in [D][H]W; wide modes: {halo, W offset}. */

    /* The buffer that holds the tile. Its element and shape are optional, and only checked. */
    tg_memory_space buffer_space;
    tg_element buffer_element;
    uint64_t shared_address;
    tg_list buffer_shape;

    /* The barrier that is told of completion; both zero to leave it out. A TMA load always has one,
     * as an operand, so there it is only checked. */
    uint64_t barrier_address;
    tg_memory_space barrier_space;

    uint32_t cta_group; /* TMA: 1 or 2, or 0 for no such modifier. */
    tg_swizzle swizzle;
    tg_interleave interleave;
    tg_fill fill;
    tg_l2_promotion l2_promotion;

    uint64_t multicast_mask; /* A bit for each block of the cluster that receives; 0 for none. */
    tg_padding padding;
    tg_iteration iteration;
} tg_transfer;

/* A tiled f16 load from global memory to the block's own buffer. Set sizes, strides and tile. */
/* clang-format off */
#define TG_TRANSFER_INIT                                                                           \
    {sizeof(tg_transfer), 0, TG_DIRECTION_LOAD, TG_MODE_TILE,                                      \
     TG_TYPE_F16, TG_MEMORY_GLOBAL, 0, {0, {0}}, {0, {0}},                                         \
     {0, {0}}, {0, {0}}, {0, {0}}, {0, {0}}, {0, {0}}, {0, {0}},                                   \
     TG_MEMORY_SHARED, TG_TYPE_NONE, 0, {0, {0}},                                                  \
     0, TG_MEMORY_NONE,                                                                            \
     0, TG_SWIZZLE_NONE, TG_INTERLEAVE_NONE, TG_FILL_ZERO, TG_L2_NONE,                             \
     0, {0, 0}, {0, 0, 0}}
/* clang-format on */

/* ---- Verifying ----------------------------------------------------------------------------- */

/* Checks every rule of the target. An open field passes if some value could. */
TG_API tg_status tg_transfer_verify(const tg_transfer *transfer, tg_target target, tg_error *error);

/* The name of a rule, and what it asks for; NULL when `index` is past the last. Names are stable
 * between releases, and indices are not. */
TG_API const char *tg_transfer_rule_name(uint32_t index);
TG_API const char *tg_transfer_rule_summary(uint32_t index);

/* ---- Lowering ------------------------------------------------------------------------------ */

/* What a lowering is for. */
typedef uint32_t tg_encoding;
enum {
    TG_ENCODING_NONE = 0,
    TG_ENCODING_TILED = 1,       /* cuTensorMapEncodeTiled */
    TG_ENCODING_IM2COL = 2,      /* cuTensorMapEncodeIm2col */
    TG_ENCODING_IM2COL_WIDE = 3, /* cuTensorMapEncodeIm2colWide */
    TG_ENCODING_TDM = 4
};

/* The arguments of those driver functions, with the driver's values, units and order: innermost
 * first. Whatever the function does not take is zero. */
typedef struct tg_tensor_map_arguments {
    uint32_t data_type; /* A CUtensorMapDataType. */
    uint32_t rank;
    uint64_t global_address;
    uint64_t global_dim[TG_MAX_RANK];
    uint64_t global_strides[TG_MAX_RANK - 1]; /* In bytes, from dimension 1. */
    uint32_t box_dim[TG_MAX_RANK];
    uint32_t element_strides[TG_MAX_RANK];
    int32_t lower_corner[TG_MAX_RANK - 2], upper_corner[TG_MAX_RANK - 2];
    uint32_t channels_per_pixel, pixels_per_column;
    uint32_t wide_mode; /* A CUtensorMapIm2ColWideMode. */
    tg_interleave interleave;
    tg_swizzle swizzle;
    tg_l2_promotion l2_promotion;
    tg_fill oob_fill;
    uint32_t reserved; /* Zero. */
} tg_tensor_map_arguments;

#define TG_TDM_DWORDS 20 /* Of a TDM descriptor, in groups of 4, 8, 4 and 4. */

/* A transfer in its target's terms. The byte counts saturate at UINT64_MAX. They are 0 where they
 * are not known: NVIDIA does not document the layout of an interleaved tensor in the buffer. */
typedef struct tg_lowering {
    uint32_t struct_size;
    tg_encoding encoding;
    uint64_t moved_bytes;  /* Fill included: what a TMA load's barrier must expect. */
    uint64_t buffer_bytes; /* From shared_address through the last byte that may be touched. */
    tg_tensor_map_arguments tensor_map; /* Zero for TDM. */
    uint32_t dwords[TG_TDM_DWORDS];     /* Zero for TMA. */
} tg_lowering;

/* An empty lowering, ready to be filled. */
/* clang-format off */
#define TG_LOWERING_INIT                                                                           \
    {sizeof(tg_lowering), TG_ENCODING_NONE, 0, 0,                                                  \
     {0, 0, 0, {0}, {0}, {0}, {0}, {0}, {0}, 0, 0, 0, 0, 0, 0, 0, 0}, {0}}
/* clang-format on */

/* Verifies and lowers a transfer that has no open field. */
TG_API tg_status tg_transfer_lower(const tg_transfer *transfer, tg_target target,
                                   tg_lowering *lowering, tg_error *error);

/* The PTX instruction that carries out a transfer: the opcode, a space, the operands and a
 * semicolon. The operands name registers that the caller declares and sets:
 *     %c0 and on         Coordinates, s32, innermost first. For gather4, the column and then the
 *                        four rows in their order.
 *     %o0 and on         Offsets, u16: W first; in the wide modes, the halo and then the W offset.
 *     %map               The tensor map's generic address, u64.
 *     %buffer, %barrier  Addresses in shared memory, u32.
 *     %mask, %policy     The multicast mask, u16, and the L2 cache policy, b64. */
typedef struct tg_ptx_form {
    uint32_t struct_size;
    uint32_t ptx_version; /* The least that the target takes it in: 86 for 8.6. */
    uint32_t coordinate_count;
    uint32_t offset_count;
    char opcode[192];
    char operands[128];
    char advice[128]; /* Why ptxas warns of this form, or "". */
} tg_ptx_form;

/* An empty form, ready to be filled. */
#define TG_PTX_FORM_INIT {sizeof(tg_ptx_form), 0, 0, 0, "", "", ""}

/* Verifies a transfer for an NVIDIA target and spells its instruction. Fields may be open. */
TG_API tg_status tg_transfer_ptx(const tg_transfer *transfer, tg_target target, tg_ptx_form *form,
                                 tg_error *error);

/* ---- Folding once, binding for each call --------------------------------------------------- */

/* A transfer that lacks only the values of its open fields. Immutable. */
typedef struct tg_folded_transfer tg_folded_transfer;

/* The values of a transfer's open fields, at the same indices. No other entry is looked at. */
typedef struct tg_transfer_values {
    uint32_t struct_size;
    uint32_t reserved; /* Zero. */
    int64_t sizes[TG_MAX_RANK], strides[TG_MAX_RANK], tile[TG_MAX_RANK];
    uint64_t address, shared_address, barrier_address;
} tg_transfer_values;

/* Everything still open, so that a forgotten value is refused. */
/* clang-format off */
#define TG_TRANSFER_VALUES_INIT                                                                    \
    {sizeof(tg_transfer_values), 0,                                                                \
     {TG_OPEN, TG_OPEN, TG_OPEN, TG_OPEN, TG_OPEN},                                                \
     {TG_OPEN, TG_OPEN, TG_OPEN, TG_OPEN, TG_OPEN},                                                \
     {TG_OPEN, TG_OPEN, TG_OPEN, TG_OPEN, TG_OPEN},                                                \
     TG_OPEN_ADDRESS, TG_OPEN_ADDRESS, TG_OPEN_ADDRESS}
/* clang-format on */

/* Verifies and lowers all that is known, and works out which values each open field may take.
 * The result keeps a copy of `transfer`. */
TG_API tg_status tg_transfer_fold(const tg_transfer *transfer, tg_target target,
                                  tg_folded_transfer **folded, tg_error *error);

/* Releases what tg_transfer_fold made. Lowerings that were bound from it stay valid. */
TG_API void tg_folded_transfer_destroy(tg_folded_transfer *folded);

/* Gives the lowering or the refusal that tg_transfer_lower would give with these values in the open
 * fields. Never allocates or locks. */
TG_API tg_status tg_transfer_bind(const tg_folded_transfer *folded,
                                  const tg_transfer_values *values, tg_lowering *lowering,
                                  tg_error *error);

/* ---- The host reference -------------------------------------------------------------------- */

/* Carries out a transfer with no open field on ordinary memory, byte for byte as the target would.
 * A load goes from the tensor to the buffer, and a store the other way; the tensor's first byte
 * stands for `address` and the buffer's for `shared_address`. The two must not overlap. Without
 * coordinates the tile starts at the origin, or at the im2col box's lower corner.
 *
 * As is reported of the H100, a TMA store that crosses the end of a row writes on to the next
 * multiple of 16 bytes. NaN fill is a NaN, but may not have the hardware's bits. A layout that the
 * vendor does not document is refused rather than guessed. */
TG_API tg_status tg_transfer_emulate(const tg_transfer *transfer, tg_target target,
                                     const void *from, size_t from_size, void *to, size_t to_size,
                                     tg_error *error);

#ifdef __cplusplus
}
#endif

#endif
