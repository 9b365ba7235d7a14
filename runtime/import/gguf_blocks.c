/* GGUF's types. A column is a run of blocks, each with its codes and its scales. */
#include "base/arithmetic.h"
#include "base/text.h"
#include "base/types.h"
#include "import/reader.h"

#include <limits.h>
#include <string.h>

/* Some bits of every code of a block. The first `span` codes take the lowest bits of as many bytes,
 * the next take the bits above those, and so on until the bytes are full and new ones start. */
typedef struct plane {
    uint32_t start, bits, span;
} plane;

static uint32_t read_plane(const uint8_t *block, plane from, uint32_t index)
{
    const uint32_t bit = index / from.span * from.bits;
    const uint8_t byte = block[from.start + (bit / CHAR_BIT * from.span) + (index % from.span)];
    return byte >> bit % CHAR_BIT & ((1U << from.bits) - 1);
}

/* The integer that multiplies a superblock's f16, for one of its blocks. */
typedef int multiplier(const uint8_t *superblock, uint32_t index);

typedef struct block_format {
    const char *name;
    uint32_t codes, bytes; /* In a block. */
    tg_type type;
    uint32_t excess; /* Of a stored code over the one that it stands for. */
    plane low, high;
    tg_type scale_type;
    uint32_t depth;
    uint32_t scale_at, offset_at; /* No offset is first, so 0 stands for none. */
    multiplier *scale, *offset;
} block_format;

enum { SIX_BIT_EXCESS = 32 };

static int q2_scale(const uint8_t *block, uint32_t index)
{
    return block[index] & 0xF;
}

static int q2_offset(const uint8_t *block, uint32_t index)
{
    return -(block[index] >> TG_NIBBLE_BITS);
}

static int six_bits(const uint8_t *block, plane low, plane high, uint32_t index)
{
    return (int)(read_plane(block, low, index) | read_plane(block, high, index) << TG_NIBBLE_BITS) -
           SIX_BIT_EXCESS;
}

static int q3_scale(const uint8_t *block, uint32_t index)
{
    return six_bits(block, (plane){96, 4, 8}, (plane){104, 2, 4}, index);
}

static int iq4_scale(const uint8_t *block, uint32_t index)
{
    return six_bits(block, (plane){4, 4, 1}, (plane){2, 2, 1}, index);
}

/* Q4_K and Q5_K have four bytes of scales, and four of minimums, for the first four blocks. Their
 * top two bits belong to the other four, whose nibbles follow. */
static int q4_multiplier(const uint8_t *block, uint32_t index, uint32_t is_minimum)
{
    enum { START = 4, HALF = 4, LOW_BITS = 6 };
    const uint32_t byte = block[START + (is_minimum * HALF) + (index % HALF)];
    if (index < HALF) {
        return (int)(byte % (1U << LOW_BITS));
    }
    const plane nibbles = {START + (2 * HALF), TG_NIBBLE_BITS, HALF};
    return (int)(read_plane(block, nibbles, (is_minimum * HALF) + (index % HALF)) |
                 byte >> LOW_BITS << TG_NIBBLE_BITS);
}

static int q4_scale(const uint8_t *block, uint32_t index)
{
    return q4_multiplier(block, index, false);
}

static int q4_offset(const uint8_t *block, uint32_t index)
{
    return -q4_multiplier(block, index, true);
}

static int q6_scale(const uint8_t *block, uint32_t index)
{
    enum { START = 192 };
    return (int8_t)block[START + index];
}

#define T(name) TG_TYPE_##name
/* clang-format off */
static const block_format formats[] = {
    {"f32",      1,   4, T(F32),  .excess = 0},
    {"f16",      1,   2, T(F16),  .excess = 0},
    {"bf16",     1,   2, T(BF16), .excess = 0},
    {"q4_0",    32,  18, T(S4),    8, { 2, 4, 16}, {0},          T(F16),    32, .scale_at = 0},
    {"q4_1",    32,  20, T(U4),    0, { 4, 4, 16}, {0},          T(F16),    32, .offset_at = 2},
    {"q5_0",    32,  22, T(S5),   16, { 6, 4, 16}, {  2, 1,  1}, T(F16),    32, .scale_at = 0},
    {"q5_1",    32,  24, T(U5),    0, { 8, 4, 16}, {  4, 1,  1}, T(F16),    32, .offset_at = 2},
    {"q8_0",    32,  34, T(S8),    0, { 2, 8, 32}, {0},          T(F16),    32, .scale_at = 0},
    {"q2_k",   256,  84, T(U4),    0, {16, 2, 32}, {0},          T(S8_F16), 16,  80, 82, q2_scale, q2_offset},
    {"q3_k",   256, 110, T(S4),    4, {32, 2, 32}, {  0, 1, 32}, T(S8_F16), 16, 108,  0, q3_scale, NULL},
    {"q4_k",   256, 144, T(U4),    0, {16, 4, 32}, {0},          T(S8_F16), 32,   0,  2, q4_scale, q4_offset},
    {"q5_k",   256, 176, T(U5),    0, {48, 4, 32}, { 16, 1, 32}, T(S8_F16), 32,   0,  2, q4_scale, q4_offset},
    {"q6_k",   256, 210, T(S6),   32, { 0, 4, 64}, {128, 2, 32}, T(S8_F16), 16, 208,  0, q6_scale, NULL},
    {"iq4_nl",  32,  18, T(IQ4),   0, { 2, 4, 16}, {0},          T(F16),    32, .scale_at = 0},
    {"iq4_xs", 256, 136, T(IQ4),   0, { 8, 4, 16}, {0},          T(S8_F16), 32,   0,  0, iq4_scale, NULL},
    {"mxfp4",   32,  17, T(E2M1),  0, { 1, 4, 16}, {0},          T(E8M0),   32, .scale_at = 0},
    {"nvfp4",   64,  36, T(E2M1),  0, { 4, 4,  8}, {0},          T(UE4M3),  16, .scale_at = 0},
};
/* clang-format on */
#undef T

/* GGUF reads the e8m0 that is NaN as 2^128. Half of that scale, with its codes doubled, comes to
 * the same f32: only 0 and the least code stay finite. */
enum { E8M0_NAN = 0xFF };

static uint8_t doubled_e2m1(uint8_t code)
{
    enum { SIGN = 8 };
    const uint8_t magnitude = code % SIGN;
    return (uint8_t)(code - magnitude + (magnitude <= 1 ? 2 * magnitude : SIGN - 1));
}

/* As read_plane for each of `count` codes, without its divisions. */
static void add_plane(const uint8_t *block, plane from, uint32_t count, uint32_t shift,
                      uint8_t *restrict to)
{
    const uint32_t mask = (1U << from.bits) - 1;
    for (uint32_t first = 0, bit = 0; from.bits > 0 && first < count;
         first += from.span, bit += from.bits) {
        const uint8_t *bytes = block + from.start + ((size_t)(bit / CHAR_BIT) * from.span);
        for (uint32_t i = 0; i < from.span; i++) {
            to[first + i] += (uint8_t)((bytes[i] >> bit % CHAR_BIT & mask) << shift);
        }
    }
}

static void read_codes(const block_format *format, const uint8_t *block, uint8_t *to)
{
    memset(to, -(int)format->excess, format->codes);
    add_plane(block, format->low, format->codes, 0, to);
    add_plane(block, format->high, format->codes, format->low.bits, to);
    for (uint32_t i = 0;
         format->scale_type == TG_TYPE_E8M0 && *block == E8M0_NAN && i < format->codes; i++) {
        to[i] = doubled_e2m1(to[i]);
    }
}

/* GGUF reads the byte 0x7F as 0, though not 0xFF. */
static uint8_t unsigned_e4m3(uint8_t byte)
{
    enum { READ_AS_ZERO = 0x7F };
    return byte == READ_AS_ZERO ? 0 : byte;
}

/* Returns the end of what it wrote. */
static uint8_t *read_scales(const block_format *format, const uint8_t *block, uint32_t at,
                            multiplier *multiplier_of, uint8_t *to)
{
    const uint32_t count = format->codes / format->depth;
    if (format->scale_type == TG_TYPE_E8M0) {
        *to = TG_MIN(block[at], E8M0_NAN - 1);
        return to + 1;
    }
    if (format->scale_type == TG_TYPE_UE4M3) {
        for (uint32_t i = 0; i < count; i++) {
            *to++ = unsigned_e4m3(block[at + i]);
        }
        return to;
    }
    memcpy(to, block + at, sizeof(uint16_t));
    to += sizeof(uint16_t);
    for (uint32_t i = 0; multiplier_of != NULL && i < count; i++) {
        *to++ = (uint8_t)multiplier_of(block, i);
    }
    return to;
}

static void read_column(const tg_reader *self, tg_operand operand, uint64_t column, uint8_t *to)
{
    const block_format *format = self->format;
    const uint64_t blocks = (uint64_t)self->source.k / format->codes;
    const uint8_t *block =
        (const uint8_t *)self->source.codes.start + (column * blocks * format->bytes);
    if (tg_type_is_wide_float(format->type)) {
        memcpy(to, block, blocks * format->bytes);
        return;
    }
    for (uint64_t i = 0; i < blocks; i++, block += format->bytes) {
        if (operand == TG_OPERAND_B) {
            read_codes(format, block, to + (i * format->codes));
        } else if (operand == TG_OPERAND_B_SCALES) {
            to = read_scales(format, block, format->scale_at, format->scale, to);
        } else {
            to = read_scales(format, block, format->offset_at, format->offset, to);
        }
    }
}

tg_status tg_open_gguf_blocks(tg_reader *reader, const char *format, tg_error *error)
{
    const tg_weights_source *source = &reader->source;
    for (const block_format *x = formats; x < formats + TG_COUNT_OF(formats); x++) {
        if (strcmp(format, x->name) != 0) {
            continue;
        }
        TG_TRY(tg_check_range("bits", source->bits, 0, 0, error));
        TG_TRY(tg_check_range("depth", source->depth, 0, 0, error));
        TG_TRY(tg_check_range("scale_type", source->scale_type, 0, 0, error));
        TG_TRY(tg_check_range("order.size", (int64_t)source->order.size, 0, 0, error));
        TG_TRY(tg_check_multiple("k", source->k, x->codes, format, error));
        reader->format = x;
        reader->b_type = x->type;
        reader->scaling = (tg_scaling){x->scale_type, TG_TYPE_NONE, x->depth > 0, x->depth};
        reader->offset_type = x->offset_at != 0 ? x->scale_type : TG_TYPE_NONE;
        reader->code_bytes = (uint64_t)source->k / x->codes * x->bytes * (uint64_t)source->n;
        reader->read = read_column;
    }
    return TG_OK;
}

void tg_list_gguf_blocks(char *text, size_t size)
{
    for (size_t i = 0; i < TG_COUNT_OF(formats); i++) {
        tg_append(text, size, " %s", formats[i].name);
    }
}
