// Device memory. Addresses are pairs of words, so that no shader needs shaderInt64; narrow elements
// are moved as bits, so that none needs narrow arithmetic.

#define Address uvec2 // Also a 64-bit count of bytes. The low word comes first.

#ifndef HAS_OWN_ARGUMENTS
#include "arguments.glsl"
#endif

// For C, bias and D. A shader defines it if different threads may read and write one element.
// It goes on the member, because glslang ignores `nonprivate` on a block.
#ifndef OUTPUT_QUALIFIER
#define OUTPUT_QUALIFIER
#endif

// Nothing writes A or B during a dispatch. Saying so lets a driver read them through its nearest
// cache and move their loads freely; C, which may be D, cannot say the same.
// clang-format off
#define DECLARE_POINTER(qualifiers, Name, Type, bytes) \
    layout(buffer_reference, std430, buffer_reference_align = bytes) \
    buffer Name { qualifiers Type value; }
#define DECLARE_POINTERS(bits, Type) \
    DECLARE_POINTER(readonly restrict, Input##bits, Type, bits / 8); \
    DECLARE_POINTER(OUTPUT_QUALIFIER, Bits##bits, Type, bits / 8)
// clang-format on

#if (ELEMENT_BYTES == 1 && !defined(INPUT_S32)) || (defined(DEQUANTISES) && !defined(NETWORK))
#define HAS_8_BIT_ACCESS
#extension GL_EXT_shader_8bit_storage : require
DECLARE_POINTERS(8, uint8_t);
#endif
#ifdef HAS_16_BIT_ACCESS
#extension GL_EXT_shader_16bit_storage : require
DECLARE_POINTERS(16, uint16_t);
#endif
DECLARE_POINTERS(32, uint);
DECLARE_POINTERS(64, uvec2);
DECLARE_POINTERS(128, uvec4);

Address add(const Address x, const Address y)
{
    uint carry;
    const uint low = uaddCarry(x.x, y.x, carry);
    return Address(low, x.y + y.y + carry);
}

Address add(const Address x, const uint bytes)
{
    return add(x, Address(bytes, 0));
}

Address multiply(const uint x, const uint y)
{
    Address product;
    umulExtended(x, y, product.y, product.x);
    return product;
}

Address multiply(const Address x, const uint y)
{
    return multiply(x.x, y) + Address(0, x.y * y);
}

// A shift, spelled out because compilers keep a wide multiply by 2 or 4.
Address in_bytes(const Address elements, const uint element_bytes)
{
    const uint carry = element_bytes == 1 ? 0 : elements.x >> (WORD_BITS - findLSB(element_bytes));
    return elements * element_bytes + Address(0, carry);
}

// Bytes from the start of a matrix to an element. `minor` counts along the contiguous dimension.
Address offset_of(const uint major, const uint minor, const uint leading_dimension,
                  const uint element_bytes)
{
    return in_bytes(add(multiply(major, leading_dimension), minor), element_bytes);
}

// Whether a driver, which indexes memory with 32-bit offsets, can reach this many rows.
bool within_reach(const uint rows, const uint leading_dimension, const uint element_bytes)
{
    const uint MAX_OFFSET = 1u << 31;
    return leading_dimension <= MAX_OFFSET / element_bytes / rows;
}

// Loads 2, 4, 8 or 16 bytes, which are aligned to their own size, into the low end of a vector.
// Where `bytes` is a constant, one branch remains.
uvec4 load(const Address from, const uint bytes)
{
#ifdef HAS_16_BIT_ACCESS
    if (bytes == 2) {
        return uvec4(uint(Bits16(from).value), 0, 0, 0);
    }
#endif
    return bytes == WORD_BYTES     ? uvec4(Bits32(from).value, 0, 0, 0)
           : bytes == VECTOR_BYTES ? Bits128(from).value
                                   : uvec4(Bits64(from).value, 0, 0);
}

// The same for what no dispatch writes, from one byte up.
uvec4 load_input(const Address from, const uint bytes)
{
#ifdef HAS_8_BIT_ACCESS
    if (bytes == 1) {
        return uvec4(uint(Input8(from).value), 0, 0, 0);
    }
#endif
#ifdef HAS_16_BIT_ACCESS
    if (bytes == 2) {
        return uvec4(uint(Input16(from).value), 0, 0, 0);
    }
#endif
    return bytes == WORD_BYTES     ? uvec4(Input32(from).value, 0, 0, 0)
           : bytes == VECTOR_BYTES ? Input128(from).value
                                   : uvec4(Input64(from).value, 0, 0);
}

// A CPU gathers each component of a vector apart, so it does better with half as many of 64 bits.
// Pointers have that width with no need for shaderInt64. These are never followed.
layout(constant_id = TG_ID_GATHERS_LONG_WORDS) const bool GATHERS_LONG_WORDS = false;
DECLARE_POINTER(readonly restrict, InputLongWords, Input32[2], 8);

// The same where each thread has its own address.
uvec4 gather_input(const Address from, const uint bytes)
{
    if (!GATHERS_LONG_WORDS || bytes <= WORD_BYTES) {
        return load_input(from, bytes);
    }
    InputLongWords words = InputLongWords(from);
    return uvec4(uvec2(words.value[0]), bytes == VECTOR_BYTES ? uvec2(words.value[1]) : uvec2(0));
}

// The reverse of `load`.
void store(const Address to, const uint bytes, const uvec4 bits)
{
#ifdef STORES_BYTES
    if (bytes == 1) {
        Bits8(to).value = uint8_t(bits.x);
        return;
    }
#endif
#ifdef HAS_16_BIT_ACCESS
    if (bytes == 2) {
        Bits16(to).value = uint16_t(bits.x);
        return;
    }
#endif
    if (bytes == WORD_BYTES) {
        Bits32(to).value = bits.x;
    } else if (bytes == VECTOR_BYTES) {
        Bits128(to).value = bits;
    } else {
        Bits64(to).value = bits.xy;
    }
}

// Whether every row of a matrix starts on a multiple of `bytes`, a power of two.
bool rows_are_aligned(const Address start, const uint leading_dimension, const uint element_bytes,
                      const uint bytes)
{
    return (start.x | (leading_dimension * element_bytes)) % bytes == 0;
}
