// A subgroup's matrices, in the words of VK_KHR_cooperative_matrix or, with NV_MATRICES defined, of
// the older VK_NV_cooperative_matrix. Nothing else differs between the two builds.

#define MATRIX_ALIGNMENT 4 // A row of the smallest matrix.
#include "elements.glsl"

layout(constant_id = TG_ID_MATRIX_M) const uint MATRIX_M = 16;
layout(constant_id = TG_ID_MATRIX_N) const uint MATRIX_N = 16;
layout(constant_id = TG_ID_MATRIX_K) const uint MATRIX_K = 16;

// clang-format off
#ifdef NV_MATRICES
#extension GL_NV_cooperative_matrix : require
#pragma use_vulkan_memory_model

#define MatrixA fcoopmatNV<ELEMENT_BITS, gl_ScopeSubgroup, MATRIX_M, MATRIX_K>
#define MatrixB fcoopmatNV<ELEMENT_BITS, gl_ScopeSubgroup, MATRIX_K, MATRIX_N>
#define Accumulator fcoopmatNV<WORD_BITS, gl_ScopeSubgroup, MATRIX_M, MATRIX_N>
#define RunningSums Accumulator
#define matrix_load coopMatLoadNV
#define matrix_store coopMatStoreNV
#define matrix_multiply_add coopMatMulAddNV
const bool ROW_MAJOR = false;
const bool COLUMN_MAJOR = true;

#else
#extension GL_KHR_cooperative_matrix : require

#define MatrixA coopmat<Element, gl_ScopeSubgroup, MATRIX_M, MATRIX_K, gl_MatrixUseA>
#define MatrixB coopmat<Element, gl_ScopeSubgroup, MATRIX_K, MATRIX_N, gl_MatrixUseB>
#define Accumulator coopmat<MatrixSum, gl_ScopeSubgroup, MATRIX_M, MATRIX_N, gl_MatrixUseAccumulator>
#define RunningSums coopmat<RunningSum, gl_ScopeSubgroup, MATRIX_M, MATRIX_N, gl_MatrixUseAccumulator>
#define matrix_load coopMatLoad
#define matrix_store coopMatStore
#define matrix_multiply_add coopMatMulAdd
const int ROW_MAJOR = gl_CooperativeMatrixLayoutRowMajor;
const int COLUMN_MAJOR = gl_CooperativeMatrixLayoutColumnMajor;
#endif
// clang-format on

// A layout must be a literal, hence the two calls.
#define LOAD_EITHER_WAY(matrix, array, first, stride, row_major)                                   \
    if (row_major) {                                                                               \
        matrix_load(matrix, array, first, stride, ROW_MAJOR);                                      \
    } else {                                                                                       \
        matrix_load(matrix, array, first, stride, COLUMN_MAJOR);                                   \
    }

// These are all the ways in which a matrix touches memory. Strides count words.
#ifdef CHECKED
#include "checked/matrices.glsl"
#else
#define LOAD_FROM_SCRATCH(matrix, first, stride, row_major)                                        \
    LOAD_EITHER_WAY(matrix, scratch, first, stride, row_major)
#define LOAD_FROM_MEMORY(matrix, Pointer, from, stride, row_major)                                 \
    LOAD_EITHER_WAY(matrix, Pointer(from).at, 0, stride, row_major)
#define STORE_TO_SCRATCH(matrix, first, stride)                                                    \
    matrix_store(matrix, scratch, first, stride, ROW_MAJOR)
#define STORE_TO_MEMORY(matrix, to, stride)                                                        \
    matrix_store(matrix, OutputWords(to).at, 0, stride, ROW_MAJOR)
#endif
