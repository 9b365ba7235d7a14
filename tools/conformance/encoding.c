#include "conformance/encoding.h"

#include <math.h>

/* They lie within one byte. */
static void put_bits(unsigned char *bytes, int64_t first, int count, unsigned bits)
{
    const unsigned mask = ((1U << count) - 1) << first % 8;
    bytes[first / 8] = (unsigned char)((bytes[first / 8] & ~mask) | (bits << first % 8 & mask));
}

/* It has no zero and no sign. */
static unsigned char e8m0_near(double value)
{
    enum { BIAS = 127, NOT_A_NUMBER = 255 };
    if (isnan(value)) {
        return NOT_A_NUMBER;
    }
    return (unsigned char)(BIAS + (value != 0 ? ilogb(value) : 0));
}

void encode_element(tg_type type, unsigned char *line, int64_t length, int64_t at, double value)
{
    if (lies_in_nibbles(type)) {
        const unsigned code = (unsigned)(int)value;
        put_bits(line, 4 * nibble_of(at), 4, code);
        if (bits_above_nibble(type) > 0) {
            put_bits(line, place_of_high_bits(type, length, at), bits_above_nibble(type),
                     code >> 4);
        }
    } else if (type == TG_TYPE_E8M0) {
        line[at] = e8m0_near(value);
    } else {
        /* Cannot fail: every value is one that its type holds or rounds. The 480 of a ue4m3
         * overflows to the NaN that is in its place. */
        (void)tg_convert(TG_TYPE_F64, &value, type == TG_TYPE_UE4M3 ? TG_TYPE_E4M3 : type,
                         line + at * tg_type_bits(type) / 8, 1, NULL);
    }
}

void encode_in_two_levels(unsigned char *line, int64_t depth, int64_t block, double upper,
                          int8_t lower)
{
    unsigned char *record = line + place_of_record(depth, block);
    encode_element(TG_TYPE_F16, record, 1, 0, upper);
    record[place_in_record(depth, block)] = (unsigned char)lower;
}
