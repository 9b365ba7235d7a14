// What is fixed for a pipeline: the type of the elements that are multiplied, by a macro from
// spirv/modules.cmake, and all else by specialisation constants. With DEQUANTISES defined, inputs
// may be stored in a narrower type, and with QUANTISES, floats and weights both become bytes. The
// defaults only have to form a valid module.
//
// Words used throughout:
//   tile     the block of D that a workgroup computes
//   part     the share of a tile that one owner (a thread, or a subgroup in coopmat) accumulates
//   line     a row of A or a column of B, whichever way it is stored
//   run      elements that are adjacent in memory and are loaded together
//   block    the elements of an input that share a scale
//   leg      as much of K as integers can sum without wrapping
//   subtile  the rows of a tile that pass through shared memory together on their way out
//   tap      a pixel of a convolution's window
//
// Mesa inlines every call before it folds a constant, so three habits keep a pipeline quick to
// compile. Parameters are const, since glslang copies any other into a variable. A choice is made
// among arguments and not among calls. And a test of an Operand may follow one of a specialisation
// constant that it implies, which lets the host drop the calls that they guard (spirv/prune.c).

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require

#include "enumerators.glsl" // The build copies them out of the public header.
#include "interface.h"

#if defined(INPUT_F32)
#define ELEMENT_BYTES 4
#elif defined(INPUT_F16) || defined(INPUT_BF16)
#define ELEMENT_BYTES 2
#else
#define ELEMENT_BYTES 1
#endif

#if defined(INPUT_INT8) || defined(INPUT_S8) || defined(INPUT_U8) || defined(INPUT_S32)
#define INTEGER_SUMS
#define Sum uint // Unsigned, so that it wraps; the epilogue reads it as signed.
#define Sum4 uvec4
#define sum_to_bits(sum) (sum)
#define sum_from_bits(bits) (bits)
#else
#define Sum float
#define Sum4 vec4
#define sum_to_bits floatBitsToUint
#define sum_from_bits uintBitsToFloat
#endif

#if defined(INPUT_F32) && defined(DEQUANTISES) && !defined(NETWORK)
#define DECODES_TO_F32
#endif

#if !defined(DEQUANTISES) && !defined(NETWORK) && ELEMENT_BYTES > 1
#define TAKES_IMAGES
#endif

const uint WORD_BYTES = 4;
const uint BYTE_BITS = 8;
const uint WORD_BITS = WORD_BYTES * BYTE_BITS;
const uint VECTOR_BYTES = TG_VECTOR_BYTES;
const uint VECTOR_BITS = VECTOR_BYTES * BYTE_BITS;
const uint WORD_ELEMENTS = WORD_BYTES / ELEMENT_BYTES;
const uint ELEMENT_BITS = ELEMENT_BYTES * BYTE_BITS;
const uint QUAD = TG_QUAD;
const uint WHOLE = TG_SHADER_WHOLE;
const uint SUPERBLOCK = TG_SHADER_SUPERBLOCK;

layout(local_size_x_id = TG_ID_THREADS) in;
layout(constant_id = TG_ID_THREADS) const uint THREADS = 1;

layout(constant_id = TG_ID_TILE_M) const uint TILE_M = 16;
layout(constant_id = TG_ID_TILE_N) const uint TILE_N = 16;
layout(constant_id = TG_ID_TILE_K) const uint TILE_K = 16;
layout(constant_id = TG_ID_PART_M) const uint PART_M = 16;
layout(constant_id = TG_ID_PART_N) const uint PART_N = 16;
const uint OWNERS_M = TILE_M / PART_M;
const uint OWNERS_N = TILE_N / PART_N;

// Buffers that the inputs pass through in shared memory; 0 loads them straight from memory.
layout(constant_id = TG_ID_STAGES) const uint STAGES = 0;

// Owners that share each part, dividing K between them.
layout(constant_id = TG_ID_SLICES) const uint SLICES = 1;

// If not 1, the size of a subgroup, whose lanes are all slices of one part and add up their sums.
layout(constant_id = TG_ID_SUBGROUP_SLICES) const uint SUBGROUP_SLICES = 1;

// A and B have addresses and strides that are multiples of VECTOR_BYTES.
layout(constant_id = TG_ID_ALIGNED) const bool ALIGNED = true;

// The members of Operand, in operands.glsl.
layout(constant_id = TG_ID_A_K_CONTIGUOUS) const bool A_K_CONTIGUOUS = true;
layout(constant_id = TG_ID_A_TYPE) const uint A_TYPE = TG_TYPE_F16;
layout(constant_id = TG_ID_A_RUN) const uint A_RUN = 1;
layout(constant_id = TG_ID_A_PITCH) const uint A_PITCH = 16;
layout(constant_id = TG_ID_A_FETCHES) const uint A_FETCHES = 1;
layout(constant_id = TG_ID_A_FETCH_BYTES) const uint A_FETCH_BYTES = VECTOR_BYTES;
layout(constant_id = TG_ID_B_K_CONTIGUOUS) const bool B_K_CONTIGUOUS = true;
layout(constant_id = TG_ID_B_TYPE) const uint B_TYPE = TG_TYPE_F16;
layout(constant_id = TG_ID_B_RUN) const uint B_RUN = 1;
layout(constant_id = TG_ID_B_PITCH) const uint B_PITCH = 16;
layout(constant_id = TG_ID_B_FETCHES) const uint B_FETCHES = 1;
layout(constant_id = TG_ID_B_FETCH_BYTES) const uint B_FETCH_BYTES = VECTOR_BYTES;
layout(constant_id = TG_ID_B_START) const uint B_START = 256;

// The members of Blocks, also in operands.glsl.
layout(constant_id = TG_ID_A_SCALE_TYPE) const uint A_SCALE_TYPE = TG_TYPE_NONE;
layout(constant_id = TG_ID_A_BLOCK_LINES) const uint A_BLOCK_LINES = WHOLE;
layout(constant_id = TG_ID_A_BLOCK_K) const uint A_BLOCK_K = WHOLE;
layout(constant_id = TG_ID_A_SCALES_START) const uint A_SCALES_START = 0;
layout(constant_id = TG_ID_B_SCALE_TYPE) const uint B_SCALE_TYPE = TG_TYPE_NONE;
layout(constant_id = TG_ID_B_BLOCK_LINES) const uint B_BLOCK_LINES = WHOLE;
layout(constant_id = TG_ID_B_BLOCK_K) const uint B_BLOCK_K = WHOLE;
layout(constant_id = TG_ID_B_SCALES_START) const uint B_SCALES_START = 0;
layout(constant_id = TG_ID_A_HAS_ZEROS) const bool A_HAS_ZEROS = false;
layout(constant_id = TG_ID_B_HAS_ZEROS) const bool B_HAS_ZEROS = false;
layout(constant_id = TG_ID_B_OFFSET_TYPE) const uint B_OFFSET_TYPE = TG_TYPE_NONE;

// Weights get their scales and offsets before they meet A, so no sum needs scaling. That is how
// they become f32; in 16 bits it is a shortcut.
layout(constant_id = TG_ID_PRESCALES) const bool PRESCALES = false;
const bool HAS_SCALES = A_SCALE_TYPE != TG_TYPE_NONE || B_SCALE_TYPE != TG_TYPE_NONE;
const bool SCALED = PRESCALES ? false : HAS_SCALES;
const bool HAS_TWO_LEVELS = A_SCALE_TYPE == TG_TYPE_S8_F16 || B_SCALE_TYPE == TG_TYPE_S8_F16 ||
                            B_OFFSET_TYPE == TG_TYPE_S8_F16;
const bool HAS_HIGH_BITS =
    B_TYPE == TG_TYPE_S5 || B_TYPE == TG_TYPE_U5 || B_TYPE == TG_TYPE_S6 || B_TYPE == TG_TYPE_U6;

// The weights' offsets multiply the sums of A's rows over each block.
const bool SUMS_ROWS = PRESCALES ? false : B_OFFSET_TYPE != TG_TYPE_NONE;

// How much of K has the same scales, and how much is summed before they are applied.
const uint STORED_BLOCK_K = A_BLOCK_K != WHOLE ? A_BLOCK_K : B_BLOCK_K;
#ifdef QUANTISES
const uint BLOCK_K = TG_QUANTISED_BLOCK_K;
#else
const uint BLOCK_K = PRESCALES ? WHOLE : STORED_BLOCK_K;
#endif

// Integer sums could wrap an s32, and must not. See long_sums.glsl.
layout(constant_id = TG_ID_LONG_SUMS) const bool LONG_SUMS = false;

// B is several matrices, each with its own rows of A.
layout(constant_id = TG_ID_GROUPED) const bool GROUPED = false;

// Other pipelines must give the same bits, so the compiler is left no freedom in arithmetic.
layout(constant_id = TG_ID_INVARIANT) const bool INVARIANT = false;

// The shared-memory layout, in words. Only the host calculates it.
layout(constant_id = TG_ID_STAGE_WORDS) const uint STAGE_WORDS = 512;
layout(constant_id = TG_ID_SUBTILE_ROWS) const uint SUBTILE_ROWS = 16;
layout(constant_id = TG_ID_SUBTILE_PITCH) const uint SUBTILE_PITCH = 16;
layout(constant_id = TG_ID_SCRATCH_WORDS) const uint SCRATCH_WORDS = 512;

layout(constant_id = TG_ID_C_TYPE) const uint C_TYPE = TG_TYPE_NONE;
layout(constant_id = TG_ID_D_TYPE) const uint D_TYPE = TG_TYPE_F32;
layout(constant_id = TG_ID_BIAS_TYPE) const uint BIAS_TYPE = TG_TYPE_NONE;
layout(constant_id = TG_ID_ACTIVATION) const uint ACTIVATION = 0;

// Each even column of the product is activated, and multiplies the next into a column of D.
layout(constant_id = TG_ID_GATED) const bool GATED = false;

layout(constant_id = TG_ID_D_TRANSPOSED) const
    bool D_TRANSPOSED = false; // With C and what is kept.
layout(constant_id = TG_ID_BIAS_PER_ROW) const bool BIAS_PER_ROW = false;

// The pre-activation is written, unless the epilogue takes the activation's gradient there.
layout(constant_id = TG_ID_PRE_ACTIVATION_TYPE) const uint PRE_ACTIVATION_TYPE = TG_TYPE_NONE;
layout(constant_id = TG_ID_TAKES_GRADIENT) const bool TAKES_GRADIENT = false;

// Each row of tiles leaves the sums of its columns in a row of the workspace.
layout(constant_id = TG_ID_SUMS_COLUMNS) const bool SUMS_COLUMNS = false;
