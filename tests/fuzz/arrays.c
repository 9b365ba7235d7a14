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

/* The library must take blocks of just the size that the file's reader gave them. */
static void import_blocks(const file_array *array)
{
    const array_shape rows = {
        array->shape.rank - 1,
        {array->shape.sizes[0], array->shape.sizes[1], array->shape.sizes[2]}};
    if (array->elements.count == 0) {
        return;
    }
    tg_weights_source source = TG_WEIGHTS_SOURCE_INIT;
    source.format = array->block_format;
    source.k = array->shape.sizes[rows.rank];
    source.n = (int64_t)shape_bytes(&rows, 1);
    source.codes = (tg_bytes){array->elements.bytes, array->elements.count};
    tg_problem problem = tg_problem_of(TG_TYPE_F32, 0, 0);
    REQUIRE(tg_weights_describe(&source, &problem, NULL) == TG_OK);
    const tg_operand operands[] = {TG_OPERAND_B, TG_OPERAND_B_SCALES, TG_OPERAND_B_OFFSETS};
    for (size_t i = 0; i < sizeof operands / sizeof *operands; i++) {
        tg_operand_shape shape = TG_OPERAND_SHAPE_INIT;
        REQUIRE(tg_problem_operand(&problem, operands[i], 1, 1, &shape, NULL) == TG_OK);
        void *imported = malloc(shape.size + !shape.size);
        REQUIRE(tg_weights_import(&source, operands[i], imported, NULL) == TG_OK);
        free(imported);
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
    REQUIRE(count == (double)elements->count || array.block_format != NULL);
    REQUIRE(elements->bytes >= data && elements->bytes <= data + size);
    REQUIRE(elements->count <= (size_t)(data + size - elements->bytes) / elements->type->size);
    if (array.block_format != NULL) {
        import_blocks(&array);
    } else {
        use_elements(elements);
    }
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
