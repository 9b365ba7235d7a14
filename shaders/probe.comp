// The probes of runtime/planner/probe.h. Each keeps several sums going, since one would wait for
// its own last result. They start apart, so that no compiler can take one for another.
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#ifdef PROBED_ELEMENT
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_bfloat16 : require
#extension GL_EXT_float_e4m3 : require
#extension GL_EXT_float_e5m2 : require
#endif

#include "constants.glsl"

#include "memory.glsl"

const uint SUMS = PART_M * PART_N;

#if defined(PROBES_MEMORY)

float count_k()
{
    const Address row = multiply(gl_WorkGroupID.y * call.k, THREADS * VECTOR_BYTES);
    const Address first = add(add(address_of(A), row), gl_LocalInvocationIndex * VECTOR_BYTES);
    vec4 sums = vec4(0.0);
    uint k = 0;
    do {
        [[unroll]] for (uint i = 0; i < SUMS; i++) {
            sums += uintBitsToFloat(
                gather_input(add(first, (k + i) * THREADS * VECTOR_BYTES), VECTOR_BYTES));
        }
        k += SUMS;
    } while (k < call.k);
    return sums.x + sums.y + sums.z + sums.w;
}

#elif defined(PROBED_ELEMENT)

layout(constant_id = TG_ID_MATRIX_M) const uint MATRIX_M = 16;
layout(constant_id = TG_ID_MATRIX_N) const uint MATRIX_N = 16;
layout(constant_id = TG_ID_PROBED_ONES) const uint ONES = 0; // A word of elements.

// A CPU's matrices are ordinary arithmetic, which its compiler could take out of the loop.
const bool RELOADS = GATHERS_LONG_WORDS;

#define MatrixA coopmat<PROBED_ELEMENT, gl_ScopeSubgroup, MATRIX_M, TILE_K, gl_MatrixUseA>
#define MatrixB coopmat<PROBED_ELEMENT, gl_ScopeSubgroup, TILE_K, MATRIX_N, gl_MatrixUseB>
#define Accumulator                                                                                \
    coopmat<PROBED_SUM, gl_ScopeSubgroup, MATRIX_M, MATRIX_N, gl_MatrixUseAccumulator>

shared uint ones[SCRATCH_WORDS];
MatrixA of_a[PART_M];
MatrixB of_b[PART_N];

// A stride of zero repeats one line. Each matrix starts a vector after the last.
void load_factors()
{
    const uint APART = VECTOR_BYTES / WORD_BYTES;
    [[unroll]] for (uint i = 0; i < PART_M; i++) {
        coopMatLoad(of_a[i], ones, i * APART, 0, gl_CooperativeMatrixLayoutRowMajor);
    }
    [[unroll]] for (uint j = 0; j < PART_N; j++) {
        coopMatLoad(of_b[j], ones, j * APART, 0, gl_CooperativeMatrixLayoutColumnMajor);
    }
}

float count_k()
{
    for (uint word = gl_LocalInvocationIndex; word < SCRATCH_WORDS; word += THREADS) {
        ones[word] = ONES;
    }
    barrier();
    load_factors();
    Accumulator sums[SUMS];
    [[unroll]] for (uint i = 0; i < SUMS; i++) {
        sums[i] = Accumulator(PROBED_SUM(float(i * TILE_K)));
    }
    uint k = 0;
    do {
        [[unroll]] for (uint i = 0; i < SUMS; i++) {
            sums[i] = coopMatMulAdd(of_a[i / PART_N], of_b[i % PART_N], sums[i]);
        }
        if (RELOADS) {
            load_factors();
        }
        k += TILE_K;
    } while (k < call.k);
    float mean = 0.0;
    [[unroll]] for (uint i = 0; i < SUMS; i++) {
        for (int e = 0; e < sums[i].length(); e++) {
            mean += (float(sums[i][e]) - float(i * TILE_K)) / float(SUMS * sums[i].length());
        }
    }
    return mean;
}

#elif defined(PROBED_VECTOR)

// A sum is a factor too, so that no compiler can take the multiply out of the loop.
float count_k()
{
    const PROBED_VECTOR one = PROBED_VECTOR(call.alpha);
    PROBED_VECTOR sums[SUMS];
    [[unroll]] for (uint i = 0; i < SUMS; i++) {
        sums[i] = PROBED_VECTOR(2 * i, 2 * i + 1) + PROBED_VECTOR(gl_LocalInvocationIndex % 2);
    }
    uint k = 0;
    do {
        [[unroll]] for (uint i = 0; i < TILE_K * SUMS; i++) {
            sums[i % SUMS] = fma(sums[i % SUMS], one, one);
        }
        k += TILE_K;
    } while (k < call.k);
    vec2 gains = vec2(0.0);
    [[unroll]] for (uint i = 0; i < SUMS; i++) {
        gains += vec2(sums[i]) - vec2(2 * i, 2 * i + 1) - float(gl_LocalInvocationIndex % 2);
    }
    return round((gains.x + gains.y) / float(2 * SUMS));
}

#else
#include "dot_products.glsl"

// The factors gain a zero that no compiler can see, so none is the same as another to it.
float count_k()
{
    const uint ONES = ELEMENT_BYTES == 1 ? 0x01010101 : 0x3C003C00;
    const uint zero = floatBitsToUint(call.beta) * gl_LocalInvocationIndex;
    uint of_a = ONES, of_b[SUMS];
    Sum sums[SUMS];
    [[unroll]] for (uint i = 0; i < SUMS; i++) {
        of_b[i] = ONES + i * zero;
        sums[i] = Sum(0);
    }
    uint k = 0;
    do {
        [[unroll]] for (uint i = 0; i < TILE_K / WORD_ELEMENTS * SUMS; i++) {
            of_a += i % SUMS == 0 ? zero : 0;
            sums[i % SUMS] = add_product(of_a, of_b[i % SUMS], sums[i % SUMS]);
        }
        k += TILE_K;
    } while (k < call.k);
    float total = 0.0;
    [[unroll]] for (uint i = 0; i < SUMS; i++) {
        total += float(sums[i]);
    }
    return round(total / float(SUMS));
}

#endif

void main()
{
    const Address own = add(
        address_of(D), offset_of(gl_WorkGroupID.y, gl_LocalInvocationIndex, THREADS, WORD_BYTES));
    const float sum = uintBitsToFloat(load(own, WORD_BYTES).x) + count_k();
    store(own, WORD_BYTES, uvec4(floatBitsToUint(sum)));
}
