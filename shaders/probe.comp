// The probes of runtime/planner/probe.h. A workgroup's tile of D is one run of memory, and its
// threads share that in any way that suits them.
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
#ifdef PROBE_MATRICES
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif

#include "constants.glsl"

#include "memory.glsl"

const uint TILE_BYTES = TILE_M * TILE_N * WORD_BYTES;

Address tile_of(Address matrix)
{
    return add(matrix, multiply(gl_WorkGroupID.y, TILE_BYTES));
}

#ifdef PROBE_MATRICES

layout(constant_id = TG_ID_MATRIX_M) const uint MATRIX_M = 16;
layout(constant_id = TG_ID_MATRIX_N) const uint MATRIX_N = 16;
const uint MATRICES = PART_N / MATRIX_N; // For each subgroup.
const int ROW_MAJOR = gl_CooperativeMatrixLayoutRowMajor;

#define MatrixA coopmat<float16_t, gl_ScopeSubgroup, MATRIX_M, TILE_K, gl_MatrixUseA>
#define MatrixB coopmat<float16_t, gl_ScopeSubgroup, TILE_K, MATRIX_N, gl_MatrixUseB>
#define Accumulator coopmat<float, gl_ScopeSubgroup, MATRIX_M, MATRIX_N, gl_MatrixUseAccumulator>

layout(buffer_reference, std430, buffer_reference_align = TG_VECTOR_BYTES) buffer Floats
{
    float values[];
};

void main()
{
    Floats tile = Floats(tile_of(address_of(D)));
    const uint first = gl_SubgroupID * MATRIX_M * TILE_N;
    const MatrixA a = MatrixA(float16_t(call.alpha));
    const MatrixB b = MatrixB(float16_t(call.alpha));
    Accumulator sums[MATRICES];
    [[unroll]] for (uint i = 0; i < MATRICES; i++) {
        coopMatLoad(sums[i], tile.values, first + i * MATRIX_N, TILE_N, ROW_MAJOR);
    }
    for (uint k = 0; k < call.k; k += TILE_K) {
        [[unroll]] for (uint i = 0; i < MATRICES; i++) {
            sums[i] = coopMatMulAdd(a, b, sums[i]);
        }
    }
    [[unroll]] for (uint i = 0; i < MATRICES; i++) {
        coopMatStore(sums[i], tile.values, first + i * MATRIX_N, TILE_N, ROW_MAJOR);
    }
}

#else

const uint VECTORS = TILE_BYTES / VECTOR_BYTES / THREADS; // For each thread.

Address vector_of(Address matrix, uint index)
{
    return add(tile_of(matrix), (index * THREADS + gl_LocalInvocationIndex) * VECTOR_BYTES);
}

void main()
{
    vec4 values[VECTORS];
    [[unroll]] for (uint i = 0; i < VECTORS; i++) {
#ifdef PROBE_COPY
        values[i] = uintBitsToFloat(load_input(vector_of(address_of(A), i), VECTOR_BYTES));
#else
        values[i] = uintBitsToFloat(load(vector_of(address_of(D), i), VECTOR_BYTES));
#endif
    }
#ifndef PROBE_COPY
    // The sum is a factor too, so that no compiler can take the multiply out of the loop.
    const vec4 one = vec4(call.alpha);
    for (uint k = 0; k < call.k; k += TILE_K) {
        [[unroll]] for (uint i = 0; i < TILE_K * VECTORS; i++) {
            values[i % VECTORS] = fma(values[i % VECTORS], one, one);
        }
    }
#endif
    [[unroll]] for (uint i = 0; i < VECTORS; i++) {
        store(vector_of(address_of(D), i), VECTOR_BYTES, floatBitsToUint(values[i]));
    }
}

#endif
