// The component types of cooperative matrices.

#extension GL_KHR_memory_scope_semantics : require

#if defined(INPUT_F16)
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define Element float16_t
#define MatrixSum float
#elif defined(INPUT_BF16)
#extension GL_EXT_bfloat16 : require
#define Element bfloat16_t
#define MatrixSum float
#elif defined(INPUT_E4M3)
#extension GL_EXT_float_e4m3 : require
#define Element floate4m3_t
#define MatrixSum float
#elif defined(INPUT_E5M2)
#extension GL_EXT_float_e5m2 : require
#define Element floate5m2_t
#define MatrixSum float
#elif defined(INPUT_S8)
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#define Element int8_t
#define MatrixSum int
#elif defined(INPUT_U8)
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#define Element uint8_t
#define MatrixSum uint
#endif

// What the main loop sums in. The rest of a kernel has MatrixSum.
#ifdef F16_SUMS
#define RunningSum float16_t
#else
#define RunningSum MatrixSum
#endif

// Where a matrix starts in device memory. Strides count these words.
layout(buffer_reference, std430, buffer_reference_align = MATRIX_ALIGNMENT) buffer Words
{
    uint at[];
};

// The same for C, the bias and D. A barrier orders only accesses that are not private.
layout(buffer_reference, std430, buffer_reference_align = MATRIX_ALIGNMENT) buffer OutputWords
{
    nonprivate uint at[];
};
