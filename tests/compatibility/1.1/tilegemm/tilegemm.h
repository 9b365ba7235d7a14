/* Tilegemm: plan a matrix product once, then dispatch it any number of times.
 *
 *     D = activation(alpha * A * B + beta * C + bias)
 *
 * A is M x K, B is K x N, C and D are M x N, and bias has one value per column.
 * This header needs no GPU header. To use a device of your own, see <tilegemm/vulkan.h>.
 *
 * Conventions
 *  - A function that can fail returns a tg_status and fills `error`, which may be NULL. On failure
 *    it has created nothing and recorded nothing, and any object it would return is NULL.
 *  - A struct that starts with `struct_size` is set up by its TG_*_INIT macro. Such structs grow
 *    only at the end, where zero keeps the old behaviour; the others never grow.
 *  - Any function may be called from any thread, provided that nothing destroys its arguments
 *    meanwhile. Functions that destroy accept NULL.
 */
#ifndef TILEGEMM_TILEGEMM_H
#define TILEGEMM_TILEGEMM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__) && !defined(_WIN32)
#define TG_API __attribute__((visibility("default")))
#else
#define TG_API
#endif

/* The version of these headers. Every later one with the same major number is compatible. */
#define TG_VERSION_MAJOR 1
#define TG_VERSION_MINOR 1
#define TG_VERSION_PATCH 0

/* The library's version as "major.minor.patch". */
TG_API const char *tg_version(void);

/* ---- Errors -------------------------------------------------------------------------------- */

typedef int32_t tg_status;
enum {
    TG_OK = 0,
    TG_INVALID_ARGUMENT = 1, /* The request is wrong on every device. */
    TG_UNSUPPORTED = 2,      /* Another device, build or later version might serve it. */
    TG_NO_DEVICE = 3,        /* No usable device matches; the message says why. */
    TG_OUT_OF_HOST_MEMORY = 4,
    TG_OUT_OF_DEVICE_MEMORY = 5,
    TG_DEVICE_LOST = 6,     /* Everything on the device can still be destroyed. */
    TG_DRIVER_ERROR = 7,    /* A wrong result, or any other failure; see tg_error.driver_code. */
    TG_COMPILE_REQUIRED = 8 /* Only under TG_NEVER_COMPILE. */
};

/* Why a call failed. The caller owns it, and a call that succeeds leaves it alone. Nothing is
 * written beyond struct_size, so start from TG_ERROR_INIT, not from zero. */
typedef struct tg_error {
    uint32_t struct_size;
    tg_status status;
    int64_t driver_code; /* The VkResult or CUresult, or 0. */
    int64_t value;       /* The offending value of `field`, where it is a number. */
    int64_t limit;       /* The bound, multiple or exact value that `value` had to respect. */
    char field[48];      /* The offending argument, such as "a.leading_dimension", or "". */
    char rule[48];       /* The name of the broken rule, where rules have names, or "". */
    char message[1024];  /* All of the above as a sentence. */
} tg_error;

#define TG_ERROR_INIT {sizeof(tg_error), TG_OK, 0, 0, 0, "", "", ""}

/* What the macro does, for languages that cannot use it. `size` is that of the caller's struct. */
TG_API void tg_error_init(tg_error *error, size_t size);

/* A short phrase for a status, such as "device lost". Never NULL. */
TG_API const char *tg_status_name(tg_status status);

/* Releases text or code that a function of this library returned through a non-const pointer. */
TG_API void tg_free(void *memory);

/* ---- Number formats ------------------------------------------------------------------------ */

typedef uint32_t tg_type;
enum {
    TG_TYPE_NONE = 0,
    TG_TYPE_F16 = 1,
    TG_TYPE_BF16 = 2,
    TG_TYPE_F32 = 3,
    TG_TYPE_S8 = 4,
    TG_TYPE_U8 = 5,
    TG_TYPE_S32 = 6,
    TG_TYPE_E4M3 = 7, /* OCP 8-bit float with no infinities; the largest value is 448. */
    TG_TYPE_E5M2 = 8,
    TG_TYPE_F64 = 9, /* For conversions and transfers; no product takes it. */

    /* These exist only as the codes of packed weights. */
    TG_TYPE_S4 = 10,
    TG_TYPE_U4 = 11,
    TG_TYPE_S5 = 12,
    TG_TYPE_U5 = 13,
    TG_TYPE_S6 = 14,
    TG_TYPE_U6 = 15,
    TG_TYPE_E2M1 = 16, /* This and the next two have 4 bits, which pick from a table of values. */
    TG_TYPE_IQ4 = 17,  /* That of GGUF's IQ4_NL and IQ4_XS. */
    TG_TYPE_NF4 = 18,

    /* These exist only as scales and offsets of blocks along K. */
    TG_TYPE_E8M0 = 19, /* 2^(byte - 127). The byte 255 is NaN. */
    /* Two levels. A line has a record for each TG_SUPERBLOCK of K: an f16, and then an s8 for each
     * block, which stands for its product with that f16. The last record is whole. */
    TG_TYPE_S8_F16 = 20,
    TG_TYPE_UE4M3 = 21 /* An e4m3 whose sign is ignored, and which has 480 in the place of NaN. */
};

#define TG_SUPERBLOCK 256

/* "f16", "bf16" and so on; "none" for TG_TYPE_NONE; NULL for a value that is no type. */
TG_API const char *tg_type_name(tg_type type);

/* The type of that name, or TG_TYPE_NONE. */
TG_API tg_type tg_type_from_name(const char *name);

/* Bits in one element; 0 for TG_TYPE_NONE and for a value that is no type. */
TG_API uint32_t tg_type_bits(tg_type type);

/* What a code of packed weights stands for, before any zero, scale or offset. It is in the low bits
 * of `code`. NaN for any other type. */
TG_API float tg_code_value(tg_type type, uint32_t code);

/* Converts `count` elements, of a type up to f64, on the host, rounding once to nearest even. The
 * arrays need no alignment and must not overlap. A float that overflows becomes infinite (NaN in
 * e4m3). A value that an integer type cannot hold stops the conversion there, with its index in
 * error->value. */
TG_API tg_status tg_convert(tg_type from_type, const void *from, tg_type to_type, void *to,
                            size_t count, tg_error *error);

typedef uint32_t tg_layout;
enum {
    TG_ROW_MAJOR = 0,
    TG_COLUMN_MAJOR = 1 /* Weights stored N x K, as PyTorch does, are a column-major B. */
};

/* Packed weights are a column-major B of s8, u8 or narrower codes, the same on every device. Each
 * column is padded to a multiple of 16 bytes, and starts on one. 8-bit codes lie in order. 4-bit
 * codes lie eight to a little-endian word, whose nibbles from the lowest up hold k = 0, 2, 4, 6, 1,
 * 3, 5 and 7. Signed codes are in two's complement.
 *
 * Codes of 5 and 6 bits have their low 4 bits so, and their strides count those nibbles. After the
 * nibbles' padding, a column goes on with words of the 1 or 2 bits that are left. The low half of
 * such a word has those of even k, from the lowest up, and the high half those of odd k.
 *
 * Returns the bytes of K x N such weights, or 0 if tg_weights_pack would refuse these arguments. */
TG_API uint64_t tg_weights_size(tg_type type, int64_t k, int64_t n);

/* Packs a K x N matrix on the host, into the tg_weights_size bytes at `packed`. `values` has a code
 * in each byte, signed if the type is, with no padding, and does not overlap `packed`. A value that
 * the type cannot hold is refused, with its index in error->value. */
TG_API tg_status tg_weights_pack(tg_type type, int64_t k, int64_t n, tg_layout values_layout,
                                 const void *values, void *packed, tg_error *error);

/* ---- The problem: what is fixed when a plan is made ---------------------------------------- */

#define TG_MAX_SIZE INT32_MAX               /* Of M, N, K and the batch count. */
#define TG_MAX_LEADING_DIMENSION UINT32_MAX /* In elements. */
#define TG_MAX_GROUP_COUNT 16384            /* Of tg_problem.group_count. */
#define TG_MAX_BLOCK_SIDE 1024              /* Of a block of scales, short of TG_WHOLE. */
#define TG_NO_WORKSPACE_LIMIT UINT64_MAX    /* For tg_problem.workspace_limit. */
#define TG_NO_DEVICE_WORKSPACE 1            /* A limit that is not 0, but fits no kernel. */
#define TG_WORKSPACE_ALIGNMENT 16           /* Bytes. */

/* Inputs whose addresses and strides are multiples of this many bytes get the fast kernels. */
#define TG_FAST_ALIGNMENT 16

typedef uint32_t tg_activation;
enum {
    TG_ACTIVATION_NONE = 0,
    TG_ACTIVATION_RELU = 1,      /* NaN stays NaN. */
    TG_ACTIVATION_GELU = 2,      /* x/2 * (1 + erf(x / sqrt(2))) */
    TG_ACTIVATION_GELU_TANH = 3, /* x/2 * (1 + tanh(sqrt(2/pi) * (x + 0.044715 x^3))) */
    TG_ACTIVATION_SILU = 4,      /* x / (1 + exp(-x)) */
    TG_ACTIVATION_SIGMOID = 5,   /* 1 / (1 + exp(-x)) */
    TG_ACTIVATION_TANH = 6,
    TG_ACTIVATION_LEAKY_RELU = 7, /* x < 0 ? tg_problem.slope * x : x */
    TG_ACTIVATION_COUNT = 8       /* Later versions add to it. */
};

/* "none", "relu", "gelu-tanh" and so on; NULL for a value past the last. */
TG_API const char *tg_activation_name(tg_activation activation);

/* Finds the activation of that name. The error lists the names. */
TG_API tg_status tg_activation_from_name(const char *name, tg_activation *activation,
                                         tg_error *error);

typedef struct tg_tuning tg_tuning; /* Kernels that were measured to be fastest. Immutable. */

#define TG_WHOLE 0 /* As a side of a block: all of the matrix, that way. */

/* An input's elements may stand for (stored - zero) * scale, with one scale and zero for each
 * block. Packed weights may instead stand for stored * scale + offset; see tg_problem. A block
 * spans `lines` rows of A or columns of B, and `depth` elements of K; those at the edges may be cut
 * short. Whatever the input's layout, its scales are a packed array [blocks of lines][blocks of K],
 * and so are its zeros and offsets. docs/inference.md says where scales are rounded. */
typedef struct tg_scaling {
    /* f32, f16 or bf16; for blocks along K also e4m3, ue4m3, e8m0 or s8-f16. Or TG_TYPE_NONE. */
    tg_type scale_type;
    /* None, or s8 for a signed input and u8 for an unsigned one. Weights of 4 or 8 bits may have
     * zeros beside any scales but s8-f16, and 8-bit integer inputs if their depth is TG_WHOLE. */
    tg_type zero_type;
    uint32_t lines; /* TG_WHOLE or 1; for B, also a power of two from 16. */
    uint32_t depth; /* TG_WHOLE, or a power of two from 16. If A and B have one, it is the same. */
} tg_scaling;

#define TG_MAX_IMAGE_SIDE 32767 /* Pixels, with the padding. */
#define TG_MAX_WINDOW_SIDE 32   /* Of a convolution's window, and of its stride. */

/* A two-dimensional cross-correlation, as PyTorch's conv2d is. Each pair is a height and a width.
 *
 * A holds images as [image][y][x][channel], and its leading dimension steps from pixel to pixel. It
 * stands for a matrix with a row for each pixel of the output, which is the window there as
 * [y][x][channel]. So M counts the output's pixels, in whole images, and K is the window's pixels
 * times the channels. Weights of [output][y][x][channel] are a column-major B. */
typedef struct tg_convolution {
    uint32_t image[2];
    uint32_t window[2];
    uint32_t stride[2];   /* 0 stands for 1. */
    uint32_t padding[2];  /* Zeros, before and after. */
    uint32_t dilation[2]; /* 0 stands for 1. */
} tg_convolution;

/* The output's height (0) or width (1); 0 if the window does not fit the padded image. */
TG_API int64_t tg_convolution_output(const tg_convolution *convolution, uint32_t axis);

#define TG_MAX_LAYERS 8        /* Of a network, with the last. */
#define TG_MAX_LAYER_WIDTH 128 /* Of its inputs, and of each layer's outputs. */

/* A layer of a network other than the last. */
typedef struct tg_hidden_layer {
    uint32_t width;
    tg_activation activation;
} tg_hidden_layer;

typedef uint64_t tg_flags;
enum {
    /* A row of D has the same bits whatever M, its planned range, the row's position, the batch,
     * the groups, the alignment, the workspace or the tuning. This holds across plans and processes
     * for one device with the same features enabled, one driver and one library version, if the
     * rest of the problem is the same. */
    TG_BATCH_INVARIANT = 1,

    /* The plan trusts the driver, and runs nothing while it is made. See tg_plan_create. */
    TG_SKIP_SELF_CHECK = 2,

    /* A promise that no kernel which is queued before a dispatch, and may still be running, writes
     * B or its scales or zeros. They are then fetched while that kernel finishes. */
    TG_CONSTANT_WEIGHTS = 4,

    /* Each TG_ALLOW flag allows a shortcut: a faster and less exact way to multiply. One that does
     * not apply to the product is ignored. The planner need not take one that does, and
     * tg_schedule_explain says which kernels do. docs/inference.md gives the errors.
     *
     * f32 inputs may be cut to 10 bits of fraction. Sums are still f32. */
    TG_ALLOW_TF32 = 8,

    /* fp8 that has no scales for blocks of K may be summed over all of K in the tensor cores, which
     * keep 13 bits of fraction on sm_89 and sm_90. */
    TG_ALLOW_UNPROMOTED_FP8 = 16,

    /* If the scales of packed weights have A's type, (stored - zero) * scale may be rounded to that
     * type before it meets A. A column that has a scale of which 255 times would overflow that type
     * may then hold anything. */
    TG_ALLOW_PRESCALED_WEIGHTS = 32,

    /* Planning fails with TG_COMPILE_REQUIRED where the driver would have to compile a kernel. It
     * chooses the same kernels as without the flag, and takes those that the device has built for
     * an earlier plan, that a pipeline cache holds, or that the library has as machine code. */
    TG_NEVER_COMPILE = 64,

    /* An f16 A times an f16 B, or times weights that are prescaled by blocks, may be summed in f16.
     * An element whose terms could overflow that in some order may then hold anything, and
     * terms below 2^-14 may be lost. */
    TG_ALLOW_F16_SUMS = 128,

    /* Beside packed weights with f16 scales, each 32 elements of a row of an f16 A may be rounded
     * to 8-bit multiples of a power of two. A row that is not all finite may then become NaN. */
    TG_ALLOW_QUANTISED_A = 256,

    /* Each dispatch gives its own N, or K, up to the problem's. Its operands are then those of a
     * problem of that size. Kernels are chosen for the problem's. */
    TG_VARIABLE_N = 512,
    TG_VARIABLE_K = 1024,

    /* D has N / 2 columns. With X = alpha * A * B + bias, column j of D is activation(X[2j]) times
     * X[2j + 1]. So B's even columns are a gate's, and its odd ones the up projection's. There is
     * no C, and D is a float type. */
    TG_GATED = 2048,

    /* The bias has N elements for each group or expert, one after another. */
    TG_BIAS_PER_GROUP = 4096,

    /* In a routed product, A has a row for each choice of an expert, instead of one for each T. */
    TG_ROW_PER_CHOICE = 8192,

    /* The bias has M elements, one for each row. */
    TG_BIAS_PER_ROW = 16384,

    /* The pre-activation Z is read, and D is (alpha * A * B + beta * C + bias) times the slope of
     * the activation at Z. At a Z of 0, ReLU and leaky ReLU have the slope of negative values. */
    TG_ACTIVATION_GRADIENT = 32768,

    /* tg_dispatch.bias_gradient gets the sum of each column of D, before that is rounded. The order
     * is fixed for a plan and an M. It always needs workspace, whatever the limit. */
    TG_BIAS_GRADIENT = 65536
};

/* "tf32", "f16-sums" and so on; NULL unless `flag` is one of the TG_ALLOW flags. */
TG_API const char *tg_shortcut_name(tg_flags flag);

/* The products, by the types of A and B:
 *  - each f16, bf16 or f32;
 *  - one of those times a column-major B of packed weights, e4m3 or e5m2, which may have scales;
 *  - each e4m3 or e5m2, and either may have scales;
 *  - each s8 or u8, and either may have scales and zeros. They are summed exactly, whatever K is.
 * All other sums are f32. The epilogue runs in f32 and rounds once, to nearest even, into a D of
 * f16, bf16 or f32; C and bias each have any of those types. Integer inputs without scales may
 * instead have an s32 D, which is exact, wraps, and takes only alpha 1, beta 0 or 1, s32 C and
 * bias, and ReLU. */
typedef struct tg_problem {
    uint32_t struct_size;
    tg_activation activation;

    int64_t n, k;
    int64_t min_m, max_m; /* The values that M may take. A narrow range builds fewer kernels. */
    int64_t max_batch_count;

    tg_type a_type, b_type, d_type;
    tg_type c_type;    /* TG_TYPE_NONE: there is no C, and beta must be 0. */
    tg_type bias_type; /* TG_TYPE_NONE: there is no bias. */
    tg_type sum_type;  /* TG_TYPE_NONE: f32, or s32 for unscaled integers. No other works. */
    tg_layout a_layout, b_layout;

    /* A promise, or 0 for none: every dispatch gives A and B an address, a leading dimension and a
     * batch stride that are multiples of this many bytes, a power of two. With 16 or more the plan
     * needs no fallback kernels. A dispatch that breaks the promise is refused. */
    uint64_t input_alignment;

    /* The most workspace, in bytes, that any dispatch may need. With the default of 0 the caller
     * never gives any; allowing some speeds up products with few rows and columns and a long K.
     *
     * With 0 and no forced kernel, tg_plan_run and tg_plan_time may use up to 16 MiB that an opened
     * device keeps for itself. They may then differ in the last bits from tg_cuda_launch and from
     * recording, which never do. Any other limit, such as TG_NO_DEVICE_WORKSPACE, prevents it. */
    uint64_t workspace_limit;

    /* NULL or "auto" leaves the choice to the planner, and "auto:without=FAMILY,without=..." leaves
     * it the other families. "FAMILY" or "FAMILY:key=value,..." forces a kernel, and fails rather
     * than falls back. Read only during the call that it is passed to. */
    const char *kernel;

    /* NULL, or choices that replace the planner's where they apply. A forced kernel comes before
     * them. Read only during the call that it is passed to. */
    const tg_tuning *tuning;

    tg_scaling a_scaling, b_scaling;

    /* 0, or how many matrices B holds. Each multiplies its own rows of A, as the experts of a
     * mixture do; see tg_dispatch.group_offsets. A is then row-major, and there is one batch. */
    int64_t group_count;

    tg_flags flags;

    float slope; /* Of any leaky ReLU below zero; otherwise 0. There, 0 stands for 0.01. */

    /* None, or the type of the offsets of packed weights that have scales and no zeros. It may be
     * any that their scales may. */
    tg_type b_offset_type;

    /* 0, or T, for a routed product: each of M tokens chooses T of B's group_count matrices by
     * tg_dispatch.expert_ids. A has a row for each token, and D one for each choice. There is no C.
     * It always needs workspace, whatever the limit. M times T is at most TG_MAX_SIZE, and is what
     * its schedule and its tunings call M. */
    uint32_t experts_per_token;
    /* None; or f16, bf16 or f32, and D then has a row for each token: the sum, in order and in f32,
     * of its choices' finished rows, each times its tg_dispatch.expert_weights. */
    tg_type expert_weight_type;

    tg_layout d_layout; /* Also that of C and the pre-activation. */
    /* None; or f16, bf16 or f32, and what goes into the activation is then stored too. Under
     * TG_ACTIVATION_GRADIENT it is read instead. */
    tg_type pre_activation_type;

    /* All 0, or A is images. A and B are then both f16, both bf16 or both f32. */
    tg_convolution convolution;

    /* 0, or how many layers come before the last in a network that runs as one dispatch. Its rows
     * have K inputs and N outputs, and the last layer's activation is the problem's. Each hidden
     * layer is summed in f32 and rounded to A's type, which is f16 or bf16, as B's is. B holds all
     * the layers' weights and the bias all their biases; tg_problem_layer says where. Alpha is 1
     * and there is no C. With groups, each has weights of its own, and the device says which rows
     * run. */
    uint32_t hidden_count;
    tg_hidden_layer hidden[TG_MAX_LAYERS - 1];

    uint32_t reserved; /* Zero. */
} tg_problem;

/* f16 inputs, an f32 result, row-major, any M, one batch, no epilogue. Set n and k. */
/* clang-format off */
#define TG_PROBLEM_INIT {sizeof(tg_problem), TG_ACTIVATION_NONE, 0, 0, 0, TG_MAX_SIZE, 1, \
    TG_TYPE_F16, TG_TYPE_F16, TG_TYPE_F32, TG_TYPE_NONE, TG_TYPE_NONE, TG_TYPE_NONE, \
    TG_ROW_MAJOR, TG_ROW_MAJOR, 0, 0, NULL, NULL, {0, 0, 0, 0}, {0, 0, 0, 0}, 0, 0, 0.0F, \
    TG_TYPE_NONE, 0, TG_TYPE_NONE, TG_ROW_MAJOR, TG_TYPE_NONE, \
    {{0, 0}, {0, 0}, {0, 0}, {0, 0}, {0, 0}}, 0, {{0, 0}}, 0}
/* clang-format on */

/* The same, for languages that cannot use a macro. `size` is that of the caller's struct. */
TG_API void tg_problem_init(tg_problem *problem, size_t size);

/* Those of its TG_ALLOW flags that apply to a problem; 0 if the problem would be refused. */
TG_API tg_flags tg_problem_shortcuts(const tg_problem *problem);

/* Where a layer lies in a network's operands, in elements. Its weights are a column-major matrix of
 * inputs x outputs, as PyTorch stores them. Each column starts on a multiple of 16 bytes, and what
 * pads it does not matter. */
typedef struct tg_layer_place {
    int64_t inputs, outputs;
    int64_t weights, leading_dimension; /* Within B. */
    int64_t bias;                       /* Within the bias. */
} tg_layer_place;

/* `layer` is from 0 to hidden_count, which is the last. */
TG_API tg_status tg_problem_layer(const tg_problem *problem, uint32_t layer, tg_layer_place *place,
                                  tg_error *error);

/* TG_PROBLEM_INIT with N, K and the type of both inputs. D stays f32. Set max_m if you know it. */
static inline tg_problem tg_problem_of(tg_type inputs, int64_t n, int64_t k)
{
    tg_problem problem = TG_PROBLEM_INIT;
    problem.a_type = problem.b_type = inputs;
    problem.n = n;
    problem.k = k;
    return problem;
}

/* ---- The dispatch: what changes with each call --------------------------------------------- */

/* Device memory: a VkDeviceAddress or CUdeviceptr, and how many bytes from there may be used. */
typedef struct tg_span {
    uint64_t address;
    uint64_t size;
} tg_span;

#define TG_REPEATED (-1) /* As a leading dimension: every row, or column, is the first. */

/* A matrix, or a batch of them, whose first element is at memory.address. It needs only the
 * alignment of one element. No byte before its first element or after its last is touched. Packed
 * weights differ: their address and strides are multiples of 16 bytes, and so is each column. */
typedef struct tg_matrix {
    tg_span memory;
    /* Elements between rows (columns if column-major); 0: packed. Those of a matrix that is only
     * read may overlap, unless it is packed weights. */
    int64_t leading_dimension;
    /* Elements between matrices. 0: every batch uses the same one, but B's groups are packed. */
    int64_t batch_stride;
} tg_matrix;

/* A second batch axis, outside the first. A stride of 0 gives every outer batch the same. */
typedef struct tg_outer_batch {
    int64_t count; /* 0 stands for 1. Times batch_count, it is at most max_batch_count. */
    int64_t a_stride, b_stride, c_stride, d_stride, pre_activation_stride; /* Elements. */
} tg_outer_batch;

/* C, or a pre-activation that is read, may be exactly D. Nothing that is written may otherwise
 * share a byte with itself or with any other operand. Operands that a call does not use are not
 * looked at: C when beta is 0, the inputs and their scales when K or alpha is 0, and all but the
 * bias gradient when D is empty. */
typedef struct tg_dispatch {
    uint32_t struct_size;
    uint32_t reserved; /* Zero. */
    float alpha, beta;
    int64_t m;
    int64_t batch_count;
    tg_matrix a, b, c, d;
    tg_span bias;      /* N packed elements, shared by every batch; see TG_BIAS_PER_GROUP. */
    tg_span workspace; /* One for each concurrent execution; its contents never matter. */

    /* As tg_scaling lays them out. An input has one array for each of its matrices, one after
     * another, even if each holds one scale. Batches that share a matrix share its array. */
    tg_span a_scales, b_scales, b_zeros;

    /* group_count + 1 ascending int32_t within 0 to M, which only the device reads. Rows from
     * offsets[g] up to offsets[g + 1] take B's matrix g; rows in no group are not written. If the
     * offsets are out of order or range, each row takes some one matrix or none, and nothing
     * outside the operands is touched. */
    tg_span group_offsets;

    tg_span a_zeros, b_offsets; /* Laid out as the scales are. */

    /* M x T int32_t, and as many weights, which only the device reads. An id that names no matrix
     * adds nothing to a weighted sum; with no weights, its row of D is not written. */
    tg_span expert_ids, expert_weights;

    int64_t n, k; /* With TG_VARIABLE_N and TG_VARIABLE_K. Otherwise 0, or the problem's. */

    tg_outer_batch outer;

    /* So many batches in a row take the same matrix of B, as the heads of grouped-query attention
     * do. Each divides its axis's count, and 0 stands for 1. */
    int64_t b_repeats, b_outer_repeats;

    tg_matrix pre_activation; /* M x N. */
    tg_span bias_gradient;    /* N packed f32 for each batch. */
} tg_dispatch;

/* Alpha 1, beta 0, one batch. Set m and the operands' memory. */
/* clang-format off */
#define TG_DISPATCH_INIT {sizeof(tg_dispatch), 0, 1.0F, 0.0F, 0, 1, \
    {{0, 0}, 0, 0}, {{0, 0}, 0, 0}, {{0, 0}, 0, 0}, {{0, 0}, 0, 0}, \
    {0, 0}, {0, 0}, {0, 0}, {0, 0}, {0, 0}, {0, 0}, {0, 0}, {0, 0}, {0, 0}, {0, 0}, \
    0, 0, {0, 0, 0, 0, 0, 0}, 0, 0, {{0, 0}, 0, 0}, {0, 0}}
/* clang-format on */

/* The same, for languages that cannot use a macro. `size` is that of the caller's struct. */
TG_API void tg_dispatch_init(tg_dispatch *dispatch, size_t size);

/* The same with M and three packed operands. */
static inline tg_dispatch tg_dispatch_of(int64_t m, tg_span a, tg_span b, tg_span d)
{
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = m;
    dispatch.a.memory = a;
    dispatch.b.memory = b;
    dispatch.d.memory = d;
    return dispatch;
}

/* ---- Operands: the arrays of a dispatch, for code that treats them all alike ---------------- */

typedef uint32_t tg_operand;
enum {
    TG_OPERAND_A = 0,
    TG_OPERAND_B = 1,
    TG_OPERAND_C = 2,
    TG_OPERAND_D = 3,
    TG_OPERAND_BIAS = 4,
    TG_OPERAND_WORKSPACE = 5,
    TG_OPERAND_A_SCALES = 6,
    TG_OPERAND_B_SCALES = 7,
    TG_OPERAND_B_ZEROS = 8,
    TG_OPERAND_GROUP_OFFSETS = 9,
    TG_OPERAND_A_ZEROS = 10,
    TG_OPERAND_B_OFFSETS = 11,
    TG_OPERAND_EXPERT_IDS = 12,
    TG_OPERAND_EXPERT_WEIGHTS = 13,
    TG_OPERAND_PRE_ACTIVATION = 14,
    TG_OPERAND_BIAS_GRADIENT = 15,
    TG_OPERAND_COUNT = 16 /* Later versions add to it. */
};

/* Its member's name in tg_dispatch, such as "b_scales"; NULL for a value past the last. */
TG_API const char *tg_operand_name(tg_operand operand);

/* An operand when it is packed, and each batch or group has a matrix of its own. The bias, the
 * group offsets and the workspace are one row, and the experts' ids and weights one column. A bias
 * for each group is so many matrices, and one for each row is a column. Images have a row for each
 * pixel, and a network's weights are one column. All is 0 for an operand that the problem lacks. */
typedef struct tg_operand_shape {
    uint32_t struct_size;
    uint32_t reserved;
    tg_type type;
    tg_layout layout;
    int64_t matrices, rows, columns;
    int64_t leading_dimension, batch_stride; /* Elements, with any padding or high bits. */
    uint64_t size;                           /* Bytes. UINT64_MAX stands for more. */
} tg_operand_shape;

#define TG_OPERAND_SHAPE_INIT {sizeof(tg_operand_shape), 0, TG_TYPE_NONE, 0, 0, 0, 0, 0, 0, 0}

/* Gives an operand's shape in a dispatch of that M and batch count, which the problem must allow.
 * Only a plan knows its workspace, so here there is none. */
TG_API tg_status tg_problem_operand(const tg_problem *problem, tg_operand operand, int64_t m,
                                    int64_t batch_count, tg_operand_shape *shape, tg_error *error);

/* Sets an operand's memory. A tg_matrix also takes its strides from `shape`, unless that is
 * NULL. Does nothing for a value past the last operand. */
TG_API void tg_dispatch_bind(tg_dispatch *dispatch, tg_operand operand, tg_span memory,
                             const tg_operand_shape *shape);

/* ---- Weights in other projects' formats ------------------------------------------------------ */

/* Host memory. */
typedef struct tg_bytes {
    const void *start;
    uint64_t size;
} tg_bytes;

/* K x N weights as a file holds them, little-endian and with any alignment. Each array must have
 * exactly the size that follows from the rest. docs/inference.md gives their layouts. */
typedef struct tg_weights_source {
    uint32_t struct_size;
    uint32_t bits;      /* Of a code in "gptq", "gptq-v2", "awq" or "mlx"; otherwise 0. */
    uint32_t depth;     /* Of a block along K, in those or in "nf4"; otherwise 0. */
    tg_type scale_type; /* In the same five; otherwise none. */
    const char *format; /* One of those, or a GGUF type such as "q4_k" or "F16", in either case. */
    int64_t k, n;
    tg_bytes codes;  /* GGUF's blocks, qweight, or MLX's or NF4's weight. */
    tg_bytes scales; /* Or NF4's absmax. */
    tg_bytes zeros;  /* qzeros, or MLX's biases. */
    tg_bytes order;  /* GPTQ's g_idx, or empty. One that reorders K is refused. */
    /* NULL, or a gate's weights in the same format and shape. They go in the even columns of a B of
     * 2 * N, as TG_GATED wants. */
    const struct tg_weights_source *gate;
} tg_weights_source;

/* clang-format off */
#define TG_WEIGHTS_SOURCE_INIT {sizeof(tg_weights_source), 0, 0, TG_TYPE_NONE, NULL, 0, 0, \
    {NULL, 0}, {NULL, 0}, {NULL, 0}, {NULL, 0}, NULL}
/* clang-format on */

/* Sets the problem's k, n, b_type, b_layout, b_scaling and b_offset_type to hold those weights
 * exactly, and TG_GATED if they have a gate. A format that is not known is refused by name. */
TG_API tg_status tg_weights_describe(const tg_weights_source *source, tg_problem *problem,
                                     tg_error *error);

/* Writes one matrix of such a problem's B, b_scales, b_zeros or b_offsets on the host, as
 * tg_problem_operand describes it. For any other operand, or one that it lacks, it writes nothing.
 */
TG_API tg_status tg_weights_import(const tg_weights_source *source, tg_operand operand, void *to,
                                   tg_error *error);

/* ---- Devices ------------------------------------------------------------------------------- */

typedef struct tg_device tg_device;   /* A GPU, opened here or imported from the application. */
typedef struct tg_profile tg_profile; /* All that the planner knows of a device. Immutable. */

/* Returns JSON, to be released with tg_free:
 *     {"devices": [PROFILE, ...], "unusable": [{"selector", "name", "reason"}, ...]}
 * Each profile also holds the "selector" that opens it. Having no devices is not a failure. */
TG_API tg_status tg_device_list(char **json, tg_error *error);

/* Opens a device with a queue of its own. `selector` is "vulkan" or "cuda" for that backend's best
 * device, "vulkan:N" or "cuda:N" for a listed one, or "auto" or NULL for the best of all, which is
 * a simulated device only if there is no other. */
TG_API tg_status tg_device_open(const char *selector, tg_device **device, tg_error *error);

/* Destroys an opened or imported device, and with it those of its plans and buffers that are left.
 * Work that was recorded from its plans must have finished. */
TG_API void tg_device_destroy(tg_device *device);

/* The device's profile, which lives as long as the device. */
TG_API const tg_profile *tg_device_profile(const tg_device *device);

/* Gives the kernels that the driver has compiled for an opened device, as bytes for a later
 * tg_device_load_cache, to be released with tg_free. If the driver has nothing to keep, as on CUDA,
 * `*bytes` is NULL and `*size` is 0. */
TG_API tg_status tg_device_save_cache(tg_device *device, void **bytes, size_t *size,
                                      tg_error *error);

/* Hands such bytes to an opened device, before it has planned, measured or saved anything. Bytes
 * that are damaged, or that come from another device, driver or revision of the kernels, are
 * refused with TG_INVALID_ARGUMENT and the rule "stale-cache". The device then works without them.
 * The check finds accidents, not forgeries: a cache holds code, so keep it where only you write. */
TG_API tg_status tg_device_load_cache(tg_device *device, const void *bytes, size_t size,
                                      tg_error *error);

/* Measures the peaks of an opened device that is not simulated, and verifies what each probe
 * computed. Needs up to 512 MiB of device memory. Returns JSON, to be released with tg_free:
 *     {"bytes_per_second", "peaks": [PEAK, ...], "failures": [...]}
 *     PEAK: {"unit": "matrix" or "vector", "input", "sum", "shape", "operations_per_second"}
 * A shape is "MxNxK". The bytes are those of a large read. The operations are multiplies and
 * adds, each counted, on operands that the unit already holds. A failure has a "reason" in the
 * place of those. */
TG_API tg_status tg_device_peaks(tg_device *device, char **json, tg_error *error);

/* Measures only the two that bound a product whose A has that type, and that takes no shortcut. The
 * first is 0 for a type that no A has. The second may be NULL, and memory is then left alone. */
TG_API tg_status tg_device_measure(tg_device *device, tg_type type, double *operations_per_second,
                                   double *bytes_per_second, tg_error *error);

/* ---- Buffers, on opened devices only ------------------------------------------------------- */

typedef struct tg_buffer tg_buffer; /* Device memory that the library allocated. */

/* Allocates `size` bytes (0 is allowed) of device memory at an address that is a multiple of 256.
 * They are filled from `contents`, unless that is NULL. */
TG_API tg_status tg_buffer_create(tg_device *device, uint64_t size, const void *contents,
                                  tg_buffer **buffer, tg_error *error);

/* Frees the memory, which no running work may use. */
TG_API void tg_buffer_destroy(tg_buffer *buffer);

/* The whole buffer, for use as an operand. An empty span for NULL. */
TG_API tg_span tg_buffer_span(const tg_buffer *buffer);

/* Copy `size` bytes into or out of the buffer, starting `offset` bytes into it, and wait. */
TG_API tg_status tg_buffer_write(tg_buffer *buffer, uint64_t offset, const void *from,
                                 uint64_t size, tg_error *error);
TG_API tg_status tg_buffer_read(const tg_buffer *buffer, uint64_t offset, void *to, uint64_t size,
                                tg_error *error);

/* ---- Plans --------------------------------------------------------------------------------- */

typedef struct tg_plan tg_plan; /* Immutable; may be in flight any number of times at once. */
typedef struct tg_schedule tg_schedule; /* A plan's choice of kernels, with nothing built. */

/* Bytes of scratch memory that suffice to self-check any kernel that the planner offers. If a
 * forced one needs more, the error says how many.
 */
#define TG_SELF_CHECK_BYTES (8 << 20)

/* Chooses kernels for every M that the problem allows, and builds them. TG_UNSUPPORTED says why
 * each kernel family declined.
 *
 * On an opened device each kernel is self-checked: the first time that it is picked for such a
 * problem, it runs a small product whose result is known. One that is wrong is dropped for the best
 * of the rest, and tg_schedule_explain names it. If it was forced, or none is left, the call fails
 * with TG_DRIVER_ERROR and the rule "self-check". An imported device has no queue to do that on, so
 * plan for it with tg_vulkan_plan_create or tg_cuda_plan_create, which borrow one. */
TG_API tg_status tg_plan_create(tg_device *device, const tg_problem *problem, tg_plan **plan,
                                tg_error *error);

/* Work that was recorded from the plan must have finished. */
TG_API void tg_plan_destroy(tg_plan *plan);

/* As tg_problem_operand, for the plan's problem. The workspace is tg_plan_workspace_size u8s. */
TG_API tg_status tg_plan_operand(const tg_plan *plan, tg_operand operand, int64_t m,
                                 int64_t batch_count, tg_operand_shape *shape, tg_error *error);

/* The size alone, in bytes; 0 where that call would fail. */
TG_API uint64_t tg_plan_operand_size(const tg_plan *plan, tg_operand operand, int64_t m,
                                     int64_t batch_count);

/* Bytes of workspace that suffice for a dispatch of this size, whatever its alignment; 0 outside
 * the planned range. `batch_count` is that of both batch axes together. A larger M can need less,
 * because it can use another kernel. */
TG_API uint64_t tg_plan_workspace_size(const tg_plan *plan, int64_t m, int64_t batch_count);

/* Bytes of workspace that suffice for every dispatch of the plan. */
TG_API uint64_t tg_plan_max_workspace_size(const tg_plan *plan);

/* Checks a dispatch without running it, and names the kernel that it would run, in the syntax of
 * tg_problem.kernel. On an opened device that is tg_plan_run's. The name lives as long as the plan.
 * `kernel` may be NULL. */
TG_API tg_status tg_plan_check(const tg_plan *plan, const tg_dispatch *dispatch,
                               const char **kernel, tg_error *error);

/* Runs a product on an opened device, and waits for it. A long one is cut into submissions of about
 * a quarter of a second, so that no driver's watchdog ends it. That changes no bit of D. */
TG_API tg_status tg_plan_run(const tg_plan *plan, const tg_dispatch *dispatch, tg_error *error);

/* Hears what fraction of a product is finished: above 0, rising, and in the end 1. */
typedef void tg_progress_observer(void *context, double fraction);

/* The same, calling `observer` on this thread after each submission of a product that takes
 * several. It may be NULL. */
TG_API tg_status tg_plan_run_observed(const tg_plan *plan, const tg_dispatch *dispatch,
                                      tg_progress_observer *observer, void *context,
                                      tg_error *error);

/* One product of a list. It is used in arrays, so it will never grow. */
typedef struct tg_call {
    const tg_plan *plan;
    const tg_dispatch *dispatch;
} tg_call;

/* Does what tg_plan_run would for each call in turn, but waits once, unless the work is long enough
 * to be cut. The plans must be this device's. If any call is refused, none runs. */
TG_API tg_status tg_device_run(tg_device *device, const tg_call *calls, uint32_t count,
                               tg_error *error);

/* Runs `repeats` products on an opened device, one after another, and returns the time that they
 * took together by the device's own clock. Product i uses *dispatches[i % dispatch_count]. There
 * are 1 to 4,096 dispatches and 1 to 2^20 repeats. Long work is cut as tg_plan_run cuts it, and the
 * time between submissions is not counted. */
TG_API tg_status tg_plan_time(const tg_plan *plan, const tg_dispatch *const *dispatches,
                              uint32_t dispatch_count, uint32_t repeats, double *seconds,
                              tg_error *error);

/* The same, with submissions of about `limit_seconds` at most, and it says how many there were. A
 * limit of a second or more may let a GPU's watchdog end one. */
TG_API tg_status tg_plan_time_limited(const tg_plan *plan, const tg_dispatch *const *dispatches,
                                      uint32_t dispatch_count, uint32_t repeats,
                                      double limit_seconds, double *seconds, uint64_t *submissions,
                                      tg_error *error);

/* The plan's schedule, which lives as long as the plan. */
TG_API const tg_schedule *tg_plan_schedule(const tg_plan *plan);

/* ---- Planning without a device ------------------------------------------------------------- */

/* Reads the `size` bytes of a profile's JSON. A saved device list that holds one device is read as
 * that device's profile. */
TG_API tg_status tg_profile_from_json(const char *json, size_t size, tg_profile **profile,
                                      tg_error *error);

/* Loads a built-in profile. */
TG_API tg_status tg_profile_from_name(const char *name, tg_profile **profile, tg_error *error);

/* The name of a built-in profile, or NULL when `index` is past the last. */
TG_API const char *tg_profile_builtin_name(uint32_t index);

/* Not for a device's own profile. Schedules that were made from it live on. */
TG_API void tg_profile_destroy(tg_profile *profile);

/* Returns JSON, to be released with tg_free. Among its members are "name", "backend", "driver",
 * "kind" ("discrete", "integrated", "cpu" or "other"), "simulated" and "matrices". */
TG_API tg_status tg_profile_to_json(const tg_profile *profile, char **json, tg_error *error);

/* The device's name, which lives as long as the profile. */
TG_API const char *tg_profile_name(const tg_profile *profile);

/* Lists every kernel that could run the problem, cheapest first at M = max_m, as JSON to be
 * released with tg_free. Finding none is not a failure.
 *     {"candidates": [KERNEL, ...], "declined": [{"family", "reason"}, ...]}
 *     KERNEL: {"kernel", "family", "tile": [M, N, K], "threads", "shared_bytes", "split_k",
 *              "workspace_bytes", "cost", "by_name_only"}
 * A kernel that takes shortcuts also has "shortcuts", a list of their names.
 * A kernel that sums fp8 in less than f32 also has "fp8_accumulator": each of its instructions adds
 * "instruction_depth" terms and keeps "fraction_bits", and the sum is moved to an f32 after every
 * "promotion_depth" terms, or only at the end if that is 0.
 * A cost only ranks kernels; it is not a time. A kernel that is by name only runs only if it is
 * forced, or if a tuning chooses it. */
TG_API tg_status tg_profile_list_candidates(const tg_profile *profile, const tg_problem *problem,
                                            char **json, tg_error *error);

/* Makes the choice that tg_plan_create would make on that device, if no kernel is wrong there and
 * it has no workspace of its own, as an imported one has not. */
TG_API tg_status tg_schedule_create(const tg_profile *profile, const tg_problem *problem,
                                    tg_schedule **schedule, tg_error *error);

/* Not for a plan's own schedule. */
TG_API void tg_schedule_destroy(tg_schedule *schedule);

/* Returns JSON, to be released with tg_free:
 *     {"intervals": [INTERVAL, ...], "workspace_bytes",
 *      "alternatives": [KERNEL, ...], "declined": [{"family", "reason"}, ...],
 *      "self_checked", "dropped": [{"kernel", "reason"}, ...]}
 * An INTERVAL is a KERNEL with "min_m", "max_m", "tuned" and "aligned". An aligned one serves
 * inputs that have its "a_alignment" and "b_alignment", at most 16 bytes each; the others serve the
 * rest. Its cost and workspace are those at its max_m, and many intervals may have one kernel.
 * Alternatives are the best of each family at M = max_m.
 *
 * On an opened device, the intervals are those of tg_plan_run and tg_plan_time. One that uses the
 * device's own workspace has "device_workspace": true. If any does on CUDA, there are also
 * "launch_intervals", which are those of tg_cuda_launch. */
TG_API tg_status tg_schedule_explain(const tg_schedule *schedule, char **json, tg_error *error);

/* How many distinct SPIR-V modules a plan of this schedule runs. */
TG_API uint32_t tg_schedule_module_count(const tg_schedule *schedule);

/* Returns one of those modules, as a driver gets it: its specialisation constants are frozen to
 * plain constants, and most calls that they rule out are gone. Also returns a name for it that is
 * unique in the schedule and safe in a file name. Release both with tg_free. */
TG_API tg_status tg_schedule_spirv(const tg_schedule *schedule, uint32_t index, char **name,
                                   uint32_t **words, size_t *word_count, tg_error *error);

/* ---- Known products: testing a GEMM, ours or another's, at any size -------------------------- */

/* Operands of small integers whose product is known in every element, for about the cost of
 * writing them. The self-check, the tuner and the benchmark all judge by these. Immutable. */
typedef struct tg_known_product tg_known_product;

/* For the problem at its max_m and max_batch_count, which must not be empty. `group_offsets` rise
 * from 0 to M; NULL draws uneven groups. */
TG_API tg_status tg_known_product_create(const tg_problem *problem, const int32_t *group_offsets,
                                         tg_known_product **known, tg_error *error);
TG_API void tg_known_product_destroy(tg_known_product *known);

/* Writes an operand on the host, as tg_problem_operand describes it. D is filled with NaNs. */
TG_API void tg_known_product_write(const tg_known_product *known, tg_operand operand, void *to);

/* Sets the dispatch's sizes, alpha and beta. */
TG_API void tg_known_product_dispatch(const tg_known_product *known, tg_dispatch *dispatch);

/* Judges a host copy of D. TG_DRIVER_ERROR names the first element that is wrong. Sums must be
 * exact, unless `plan` computed them with Vulkan's matrices, whose precision is the driver's to
 * choose. It may be NULL. */
TG_API tg_status tg_known_product_check(const tg_known_product *known, const tg_plan *plan,
                                        const void *d, tg_error *error);

/* ---- Tuning -------------------------------------------------------------------------------- */

typedef uint32_t tg_trial_outcome;
enum {
    TG_TRIAL_TIMED = 0,
    TG_TRIAL_WRONG = 1,  /* Its result was wrong, so it was not timed. */
    TG_TRIAL_SKIPPED = 2 /* It could not be built, or would have taken far too long. */
};

/* How one kernel fared. The library owns it and its text, which last until the observer returns. */
typedef struct tg_trial {
    uint32_t struct_size;
    tg_trial_outcome outcome;
    uint32_t number, count; /* This is trial `number`, from 1, of the `count` planned so far. */
    const char *kernel;
    const char *reason;       /* Why it was not timed, or "". */
    double seconds;           /* For one product, or 0. */
    double remaining_seconds; /* An estimate for the rest of the search. */
} tg_trial;

/* Returns 0 to go on, or anything else to end the search with the best kernel so far. */
typedef int tg_trial_observer(void *context, const tg_trial *trial);

/* Finds the fastest kernel for the problem at max_m and max_batch_count, on an opened device that
 * is not simulated, and returns a tuning with that one entry. Before a kernel is timed its result
 * is verified, and it is self-checked with the problem's epilogue. problem->kernel narrows the
 * search, and a kernel from problem->tuning is tried first. The first trial always runs, and no
 * other starts unless it is expected to end within `budget_seconds`. A kernel that loses the device
 * counts as wrong, and ends the search with the best so far. `observer` may be NULL. */
TG_API tg_status tg_tune(tg_device *device, const tg_problem *problem, double budget_seconds,
                         tg_trial_observer *observer, void *context, tg_tuning **tuning,
                         tg_error *error);

/* Reads the `size` bytes of a tuning's JSON. If any of it is malformed, none of it is taken. */
TG_API tg_status tg_tuning_from_json(const char *json, size_t size, tg_tuning **tuning,
                                     tg_error *error);

/* Returns JSON, to be released with tg_free. */
TG_API tg_status tg_tuning_to_json(const tg_tuning *tuning, char **json, tg_error *error);

/* Returns the entries of `newer`, and those of `older` that it does not replace. NULL stands for a
 * tuning with no entries. Times are not compared, because those of different runs say little of
 * each other; to keep the faster, pass `older` to tg_tune, which tries its kernel first. */
TG_API tg_status tg_tuning_merge(const tg_tuning *older, const tg_tuning *newer, tg_tuning **merged,
                                 tg_error *error);

/* Counts the entries that plans on that device can use, and the stale ones that they skip: those
 * for another device, driver or revision of the kernels, or with a kernel that it cannot run. */
TG_API tg_status tg_tuning_count(const tg_tuning *tuning, const tg_profile *profile,
                                 uint32_t *usable, uint32_t *stale, tg_error *error);

/* Plans and schedules that were made with it live on. */
TG_API void tg_tuning_destroy(tg_tuning *tuning);

#ifdef __cplusplus
}
#endif

#endif
