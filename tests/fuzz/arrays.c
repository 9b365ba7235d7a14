#include "fuzz/arrays.h"

#include "fuzz/target.h"

static void use_elements(const element_span *elements)
{
    const value_range range = elements_census(elements).range;
    REQUIRE(!(range.least > 0) && !(range.most < 0));
    for (tg_type type = TG_TYPE_F16; type <= TG_TYPE_E5M2; type++) {
        void *converted = malloc((elements->count * tg_type_bits(type) / 8) + !elements->count);
        REQUIRE(converted != NULL);
        conversion_losses losses;
        const cli_exit status = elements_convert("input", elements, type, converted, &losses);
        REQUIRE(losses.overflowed + losses.vanished + losses.faded <= elements->count);
        REQUIRE(status == CLI_SUCCESS ||
                (status == CLI_REFUSED && element_type_of(type)->kind != ELEMENT_FLOAT));
        free(converted);
    }
}

void try_file(array_parser *parse, const uint8_t *data, size_t size)
{
    file_array array;
    const cli_exit status = parse((text){(const char *)data, (const char *)data + size}, &array);
    if (status != CLI_SUCCESS) {
        REQUIRE(status == CLI_REFUSED);
        return;
    }
    REQUIRE(array.shape.rank >= 0 && array.shape.rank <= ARRAY_MAX_RANK);
    double count = 1;
    for (int axis = 0; axis < array.shape.rank; axis++) {
        REQUIRE(array.shape.sizes[axis] >= 0 && array.shape.sizes[axis] <= TG_MAX_SIZE);
        count *= (double)array.shape.sizes[axis];
    }
    const element_span *elements = &array.elements;
    REQUIRE(count == (double)elements->count);
    REQUIRE(elements->bytes >= data && elements->bytes <= data + size);
    REQUIRE(elements->count <= (size_t)(data + size - elements->bytes) / elements->type->size);
    use_elements(elements);
}

void try_framed(array_parser *parse, text magic, size_t length_bytes, const uint8_t *data,
                size_t size)
{
    const size_t line = size_before(data, size, '\n');
    const uint64_t length = line + (line < size);
    const size_t before = text_size(magic) + length_bytes;
    uint8_t *file = malloc(before + size);
    REQUIRE(file != NULL);
    memcpy(file, magic.begin, text_size(magic));
    memcpy(file + text_size(magic), &length, length_bytes);
    memcpy(file + before, data, size);
    try_file(parse, file, before + size);
    free(file);
}
