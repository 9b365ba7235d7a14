/* Numbers that the host and the shaders must agree on. Both C and GLSL include this file. */
#ifndef TG_SHADERS_INTERFACE_H
#define TG_SHADERS_INTERFACE_H

/* Specialisation constant identifiers. constants.glsl says what each means. */
#define TG_ID_THREADS 0
#define TG_ID_TILE_M 1
#define TG_ID_TILE_N 2
#define TG_ID_TILE_K 3
#define TG_ID_PART_M 4
#define TG_ID_PART_N 5
#define TG_ID_MATRIX_M 6
#define TG_ID_MATRIX_N 7
#define TG_ID_MATRIX_K 8
#define TG_ID_STAGES 9
#define TG_ID_SLICES 10
#define TG_ID_SLICES_ADJACENT 11
#define TG_ID_STEP_K 12
#define TG_ID_PASS_K 13
#define TG_ID_ALIGNED 14
#define TG_ID_A_K_CONTIGUOUS 15
#define TG_ID_A_TYPE 16
#define TG_ID_A_RUN 17
#define TG_ID_A_PITCH 18
#define TG_ID_A_FETCHES 19
#define TG_ID_A_FETCH_BYTES 20
#define TG_ID_A_SCALE_TYPE 21
#define TG_ID_A_BLOCK_LINES 22
#define TG_ID_A_BLOCK_K 23
#define TG_ID_A_SCALES_START 24
#define TG_ID_B_K_CONTIGUOUS 25
#define TG_ID_B_TYPE 26
#define TG_ID_B_RUN 27
#define TG_ID_B_PITCH 28
#define TG_ID_B_FETCHES 29
#define TG_ID_B_FETCH_BYTES 30
#define TG_ID_B_SCALE_TYPE 31
#define TG_ID_B_BLOCK_LINES 32
#define TG_ID_B_BLOCK_K 33
#define TG_ID_B_SCALES_START 34
#define TG_ID_B_START 35
#define TG_ID_B_HAS_ZEROS 36
#define TG_ID_SPAN_K 37
#define TG_ID_SCALE_FETCHES 38
#define TG_ID_STAGE_WORDS 39
#define TG_ID_SUBTILE_ROWS 40
#define TG_ID_SUBTILE_PITCH 41
#define TG_ID_SCRATCH_WORDS 42
#define TG_ID_C_TYPE 43
#define TG_ID_D_TYPE 44
#define TG_ID_BIAS_TYPE 45
#define TG_ID_ACTIVATION 46
#define TG_ID_GROUPED 47
#define TG_ID_INVARIANT 48
#define TG_ID_RASTER_GROUP_ROWS 49
#define TG_ID_LONG_SUMS 50
#define TG_ID_SLOPE 51
#define TG_ID_PRESCALES 52
#define TG_ID_SUBGROUP_SLICES 53
#define TG_ID_MULTIPLIES_ZEROS 54
#define TG_ID_FETCHES_AHEAD 55
#define TG_ID_EDGE_COMES_FIRST 56
#define TG_ID_GATHERS_LONG_WORDS 57
#define TG_ID_A_HAS_ZEROS 58
#define TG_ID_B_OFFSET_TYPE 59
#define TG_ID_GATED 60
#define TG_ID_D_TRANSPOSED 61
#define TG_ID_BIAS_PER_ROW 62
#define TG_ID_PRE_ACTIVATION_TYPE 63
#define TG_ID_TAKES_GRADIENT 64
#define TG_ID_SUMS_COLUMNS 65
#define TG_ID_WINDOW_Y 66
#define TG_ID_WINDOW_X 67
#define TG_ID_STRIDE_Y 68
#define TG_ID_STRIDE_X 69
#define TG_ID_IMAGE_AT 70
#define TG_ID_RESULT_N 71
#define TG_ID_RESIDENT_PITCH 72
#define TG_ID_STAGED_BIAS_START 73
#define TG_ID_HIDDEN_COUNT 74
#define TG_ID_HIDDEN_ACTIVATIONS 75
#define TG_ID_WIDTHS_0 76
#define TG_ID_WIDTHS_1 77
#define TG_ID_WIDTHS_2 78
#define TG_ID_PROBED_ONES 79
#define TG_ID_OPERAND_WORDS 80
#define TG_ID_OPERANDS 81 /* The first of two for each tg_operand. */
#define TG_ID_ADDRESS_AT(operand) (TG_ID_OPERANDS + (2 * (operand)))
#define TG_ID_STRIDE_AT(operand) (TG_ID_ADDRESS_AT(operand) + 1)
#define TG_ID_COUNT 113

/* As a side of a block of scales; the value of TG_WHOLE. */
#define TG_SHADER_WHOLE 0

/* The value of TG_SUPERBLOCK. */
#define TG_SHADER_SUPERBLOCK 256

/* A network's widths lie a byte each in their constants, and its activations this many
 * bits each.
 */
#define TG_ACTIVATION_BITS 4

/* Where the tests' checked shaders have one more push constant, past all of ours. */
#define TG_CHECKS_OFFSET 248

/* The widest load, and what "aligned" means for an input. */
#define TG_VECTOR_BYTES 16

/* Adjacent columns of D that one thread finishes at a time. */
#define TG_QUAD 4

/* Unrolling lets one step's loads overlap another's products of matrices. Doing it to more of those
 * than this takes lavapipe minutes to compile. */
#define TG_MOST_UNROLLED_PRODUCTS 32

/* Elements of a row of A that share a scale, once they are quantised to 8 bits. */
#define TG_QUANTISED_BLOCK_K 32

#endif
