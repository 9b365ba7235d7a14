/* Formats that keep codes, scales and zeros in arrays of their own, as checkpoints do. */
#include "base/arithmetic.h"
#include "base/text.h"
#include "base/types.h"
#include "import/reader.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

enum { WORD_BITS = 32, WORD_NIBBLES = WORD_BITS / TG_NIBBLE_BITS };

/* Fields of a few bits each, from the lowest up, in words that may lie apart. */
typedef struct bit_stream {
    const uint8_t *start;
    uint64_t word_step; /* Bytes. */
    uint32_t bits;
} bit_stream;

static uint32_t word_at(bit_stream from, uint64_t index)
{
    uint32_t word = 0;
    memcpy(&word, from.start + (index * from.word_step), sizeof word);
    return word;
}

static uint8_t field_at(bit_stream from, uint64_t index)
{
    const uint64_t word = index * from.bits / WORD_BITS;
    const uint32_t shift = (uint32_t)(index * from.bits % WORD_BITS);
    const uint64_t next = shift + from.bits > WORD_BITS ? word_at(from, word + 1) : 0;
    const uint64_t both = (next << WORD_BITS) | word_at(from, word);
    return (uint8_t)((both >> shift) % (UINT64_C(1) << from.bits));
}

static uint64_t bytes_of_fields(uint64_t count, uint64_t bits)
{
    return tg_saturating_multiply(count, bits) / CHAR_BIT;
}

static bit_stream packed_stream(const tg_weights_source *source, tg_bytes array)
{
    return (bit_stream){array.start, sizeof(uint32_t), source->bits};
}

static uint64_t blocks_in_column(const tg_weights_source *source)
{
    return source->depth == TG_WHOLE ? 1 : tg_divide_up((uint64_t)source->k, source->depth);
}

/* From an array of [blocks][N]. */
static void gather_scales(const tg_weights_source *source, uint64_t column, uint8_t *to)
{
    const size_t bytes = tg_type_bytes(source->scale_type);
    for (uint64_t block = 0; block < blocks_in_column(source); block++) {
        const uint64_t index = (block * (uint64_t)source->n) + column;
        memcpy(to + (block * bytes), (const uint8_t *)source->scales.start + (index * bytes),
               bytes);
    }
}

/* From an array of [N][blocks]. */
static void copy_scales(const tg_weights_source *source, tg_bytes array, uint64_t column,
                        uint8_t *to)
{
    const uint64_t bytes = blocks_in_column(source) * tg_type_bytes(source->scale_type);
    memcpy(to, (const uint8_t *)array.start + (column * bytes), bytes);
}

typedef struct checkpoint_format {
    const char *name;
    uint32_t bit_counts; /* A bit for each that a code may have. */
    const char *bit_counts_in_words;
    enum { ZEROS, OFFSETS, NEITHER } extras;
    uint32_t zero_shortfall; /* What a stored zero lacks. */
    void (*read)(const tg_reader *self, tg_operand operand, uint64_t column, uint8_t *to);
} checkpoint_format;

/* Codes run down K within a word, and zeros along N. */
static void read_gptq(const tg_reader *self, tg_operand operand, uint64_t column, uint8_t *to)
{
    const tg_weights_source *source = &self->source;
    const uint64_t n = (uint64_t)source->n;
    if (operand == TG_OPERAND_B_SCALES) {
        gather_scales(source, column, to);
    } else if (operand == TG_OPERAND_B_ZEROS) {
        const uint32_t shortfall = ((const checkpoint_format *)self->format)->zero_shortfall;
        for (uint64_t block = 0; block < blocks_in_column(source); block++) {
            const uint32_t zero =
                field_at(packed_stream(source, source->zeros), (block * n) + column);
            to[block] = (uint8_t)((zero + shortfall) % (1U << source->bits));
        }
    } else {
        const bit_stream codes = {(const uint8_t *)source->codes.start +
                                      (column * sizeof(uint32_t)),
                                  n * sizeof(uint32_t), source->bits};
        for (uint64_t k = 0; k < (uint64_t)source->k; k++) {
            to[k] = field_at(codes, k);
        }
    }
}

/* Both run along N, with a word's even columns before its odd ones. */
static void read_awq(const tg_reader *self, tg_operand operand, uint64_t column, uint8_t *to)
{
    const tg_weights_source *source = &self->source;
    if (operand == TG_OPERAND_B_SCALES) {
        gather_scales(source, column, to);
        return;
    }
    const bool are_codes = operand == TG_OPERAND_B;
    const uint64_t in_word = column % WORD_NIBBLES;
    const uint64_t place = column - in_word + (in_word / 2) + (in_word % 2 * (WORD_NIBBLES / 2));
    const bit_stream from = packed_stream(source, are_codes ? source->codes : source->zeros);
    const uint64_t rows = are_codes ? (uint64_t)source->k : blocks_in_column(source);
    for (uint64_t row = 0; row < rows; row++) {
        to[row] = field_at(from, (row * (uint64_t)source->n) + place);
    }
}

static void read_mlx(const tg_reader *self, tg_operand operand, uint64_t column, uint8_t *to)
{
    const tg_weights_source *source = &self->source;
    if (operand != TG_OPERAND_B) {
        copy_scales(source, operand == TG_OPERAND_B_SCALES ? source->scales : source->zeros, column,
                    to);
        return;
    }
    for (uint64_t k = 0; k < (uint64_t)source->k; k++) {
        to[k] = field_at(packed_stream(source, source->codes), (column * (uint64_t)source->k) + k);
    }
}

/* The first code of a byte is its upper nibble. */
static void read_nf4(const tg_reader *self, tg_operand operand, uint64_t column, uint8_t *to)
{
    const tg_weights_source *source = &self->source;
    if (operand != TG_OPERAND_B) {
        copy_scales(source, source->scales, column, to);
        return;
    }
    const uint8_t *pairs =
        (const uint8_t *)source->codes.start + (column * (uint64_t)source->k / 2);
    for (uint64_t k = 0; k < (uint64_t)source->k; k++) {
        to[k] = k % 2 == 0 ? pairs[k / 2] >> TG_NIBBLE_BITS : pairs[k / 2] % (1U << TG_NIBBLE_BITS);
    }
}

enum { GPTQ_BITS = 1 << 2 | 1 << 3 | 1 << 4 | 1 << 8 };

static const checkpoint_format formats[] = {
    {"gptq", GPTQ_BITS, "2, 3, 4 or 8", ZEROS, 1, read_gptq},
    {"gptq-v2", GPTQ_BITS, "2, 3, 4 or 8", ZEROS, 0, read_gptq},
    {"awq", 1 << 4, "4", ZEROS, 0, read_awq},
    {"mlx", GPTQ_BITS | 1 << 5 | 1 << 6, "2 to 6, or 8", OFFSETS, 0, read_mlx},
    {"nf4", 1 << 0, "0", NEITHER, 0, read_nf4},
};

/* With act-order, a block's elements lie scattered along K. */
static tg_status check_order(const tg_weights_source *source, bool may_have_one, tg_error *error)
{
    if (source->order.size == 0) {
        return TG_OK;
    }
    const int64_t bytes = may_have_one ? source->k * (int64_t)sizeof(int32_t) : 0;
    TG_TRY(tg_check_range("order.size", (int64_t)source->order.size, bytes, bytes, error));
    TG_REQUIRE(source->order.start, error);
    for (uint64_t k = 0; k < (uint64_t)source->k; k++) {
        const uint32_t block = word_at(packed_stream(source, source->order), k);
        if (block != (source->depth == TG_WHOLE ? 0 : k / source->depth)) {
            return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "order", k, 0,
                                 "g_idx puts k = %" PRIu64 " in block %" PRIu32
                                 ", as act-order does; sort K by it first, in A too",
                                 k, block);
        }
    }
    return TG_OK;
}

static tg_status check_source(const tg_weights_source *source, const checkpoint_format *format,
                              tg_error *error)
{
    if (source->bits > CHAR_BIT || !(format->bit_counts >> source->bits & 1)) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "bits", source->bits, 0,
                             "bits is %u, but must be %s for %s", source->bits,
                             format->bit_counts_in_words, format->name);
    }
    if (!tg_type_is_wide_float(source->scale_type)) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "scale_type", source->scale_type, 0,
                             "scale_type must be f16, bf16 or f32 for %s", format->name);
    }
    const int64_t whole_words =
        WORD_BITS / (int64_t)tg_greatest_common_divisor(WORD_BITS, TG_MAX(source->bits, 1));
    if (format->extras == ZEROS) {
        TG_TRY(tg_check_multiple("n", source->n, whole_words, format->name, error));
    } else {
        TG_TRY(tg_check_range("depth", source->depth, 1, TG_MAX_BLOCK_SIDE, error));
        TG_TRY(tg_check_multiple("k", source->k, source->depth, format->name, error));
    }
    if (format->read == read_gptq || format->read == read_mlx) {
        TG_TRY(tg_check_multiple("k", source->k, whole_words, format->name, error));
    }
    return check_order(source, format->read == read_gptq, error);
}

tg_status tg_open_checkpoint(tg_reader *reader, const char *format, tg_error *error)
{
    static const tg_type types_by_bits[] = {TG_TYPE_NF4,     [2] = TG_TYPE_U4, TG_TYPE_U4,
                                            TG_TYPE_U4,      TG_TYPE_U5,       TG_TYPE_U6,
                                            [8] = TG_TYPE_U8};
    const tg_weights_source *source = &reader->source;
    for (const checkpoint_format *x = formats; x < formats + TG_COUNT_OF(formats); x++) {
        if (strcmp(format, x->name) != 0) {
            continue;
        }
        TG_TRY(check_source(source, x, error));
        const uint64_t bits = source->bits != 0 ? source->bits : TG_NIBBLE_BITS;
        const uint64_t blocks = blocks_in_column(source) * (uint64_t)source->n;
        reader->format = x;
        reader->b_type = types_by_bits[source->bits];
        reader->scaling = (tg_scaling){
            source->scale_type, x->extras == ZEROS ? TG_TYPE_U8 : TG_TYPE_NONE, 1, source->depth};
        reader->offset_type = x->extras == OFFSETS ? source->scale_type : TG_TYPE_NONE;
        reader->code_bytes = bytes_of_fields((uint64_t)source->k * (uint64_t)source->n, bits);
        reader->scale_bytes = blocks * tg_type_bytes(source->scale_type);
        reader->zero_bytes = x->extras == ZEROS ? bytes_of_fields(blocks, bits)
                                                : blocks * tg_type_bytes(reader->offset_type);
        reader->read = x->read;
    }
    return TG_OK;
}

void tg_list_checkpoints(char *text, size_t size)
{
    for (size_t i = 0; i < TG_COUNT_OF(formats); i++) {
        tg_append(text, size, " %s", formats[i].name);
    }
}
