/* The entry points that repack other projects' weights. */
#include "base/sized_struct.h"
#include "base/text.h"
#include "import/reader.h"
#include "product/operands.h"
#include "product/problem.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT_NAME_SIZE = 32 };

tg_status tg_check_multiple(const char *field, int64_t value, int64_t unit, const char *format,
                            tg_error *error)
{
    if (value % unit != 0) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, field, value, unit,
                             "%s is %" PRId64 ", but must be a multiple of %" PRId64 " for %s",
                             field, value, unit, format);
    }
    return TG_OK;
}

static tg_status open_reader(const tg_weights_source *theirs, tg_reader *reader, tg_error *error)
{
    *reader = (tg_reader){0};
    tg_weights_source *source = &reader->source;
    TG_TRY(tg_sized_struct_read(theirs, source, sizeof *source, sizeof *source, "source", error));
    TG_REQUIRE(source->format, error);
    TG_TRY(tg_check_range("k", source->k, 0, TG_MAX_SIZE, error));
    TG_TRY(tg_check_range("n", source->n, 0, TG_MAX_SIZE, error));
    char format[FORMAT_NAME_SIZE] = "";
    for (size_t i = 0; i + 1 < sizeof format && source->format[i] != '\0'; i++) {
        const char letter = source->format[i]; /* Not tolower, which depends on the locale. */
        format[i] = (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
    }
    TG_TRY(tg_open_gguf_blocks(reader, format, error));
    TG_TRY(tg_open_checkpoint(reader, format, error));
    if (reader->read != NULL) {
        return TG_OK;
    }
    char known[sizeof error->message / 2] = "";
    tg_list_gguf_blocks(known, sizeof known);
    tg_list_checkpoints(known, sizeof known);
    return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "format", 0, 0,
                         "weights in the format %.32s cannot be imported; the formats are%s",
                         source->format, known);
}

/* The weights, after their gate if they have one. */
typedef struct layer {
    tg_reader readers[2];
    uint32_t count;
    tg_product product;
} layer;

static void describe(const layer *weights, tg_problem *problem)
{
    const tg_reader *reader = &weights->readers[0];
    problem->k = reader->source.k;
    problem->n = reader->source.n * weights->count;
    problem->b_type = reader->b_type;
    problem->b_layout = TG_COLUMN_MAJOR;
    problem->b_scaling = reader->scaling;
    problem->b_offset_type = reader->offset_type;
    problem->flags |= weights->count > 1 ? TG_GATED : 0;
}

static tg_status open_layer(const tg_weights_source *source, layer *weights, tg_error *error)
{
    tg_reader *first = &weights->readers[0];
    TG_TRY(open_reader(source, first, error));
    weights->count = first->source.gate != NULL ? 2 : 1;
    if (weights->count > 1) {
        weights->readers[1] = *first;
        const tg_reader *up = &weights->readers[1];
        TG_TRY(open_reader(up->source.gate, first, error));
        if (first->source.gate != NULL) {
            return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "gate", 0, 0,
                                 "the gate has a gate of its own");
        }
        if (first->format != up->format || first->source.k != up->source.k ||
            first->source.n != up->source.n || first->b_type != up->b_type ||
            memcmp(&first->scaling, &up->scaling, sizeof up->scaling) != 0) {
            return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "gate", 0, 0,
                                 "the gate is %" PRId64 "x%" PRId64
                                 " %s, but must be stored just as "
                                 "the %" PRId64 "x%" PRId64 " %s weights are",
                                 first->source.k, first->source.n, first->source.format,
                                 up->source.k, up->source.n, up->source.format);
        }
    }
    tg_problem problem = tg_problem_of(TG_TYPE_F32, 0, 0);
    describe(weights, &problem);
    tg_order order;
    TG_TRY(tg_problem_lower(&problem, &order, error));
    weights->product = order.product;
    return TG_OK;
}

tg_status tg_weights_describe(const tg_weights_source *source, tg_problem *problem, tg_error *error)
{
    TG_TRY(tg_sized_struct_check(problem, TG_SIZE_THROUGH(tg_problem, b_offset_type),
                                 sizeof *problem, "problem", error));
    layer weights;
    TG_TRY(open_layer(source, &weights, error));
    describe(&weights, problem);
    return TG_OK;
}

static tg_status check_array(const char *field, tg_bytes array, uint64_t bytes, tg_error *error)
{
    if (array.size != bytes || (bytes > 0 && array.start == NULL)) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, field, array.size,
                             TG_MIN(bytes, INT64_MAX),
                             "%s has %" PRIu64 " bytes, but weights of that format and shape have "
                             "%" PRIu64,
                             field, array.start != NULL ? array.size : 0, bytes);
    }
    return TG_OK;
}

static tg_status check_arrays(const layer *weights, tg_error *error)
{
    for (const tg_reader *x = weights->readers; x < weights->readers + weights->count; x++) {
        TG_TRY(check_array("codes", x->source.codes, x->code_bytes, error));
        TG_TRY(check_array("scales", x->source.scales, x->scale_bytes, error));
        TG_TRY(check_array("zeros", x->source.zeros, x->zero_bytes, error));
    }
    return TG_OK;
}

tg_status tg_weights_import(const tg_weights_source *source, tg_operand operand, void *to,
                            tg_error *error)
{
    layer weights;
    TG_TRY(open_layer(source, &weights, error));
    TG_TRY(check_arrays(&weights, error));
    const tg_product *product = &weights.product;
    if (operand >= TG_OPERAND_COUNT || tg_roles[operand].owner != TG_OPERAND_B ||
        tg_shape_of(product, operand, 0, 1).size == 0 || product->k == 0) {
        return TG_OK;
    }
    TG_REQUIRE(to, error);
    const bool packs = operand == TG_OPERAND_B && tg_has_weights(product);
    uint8_t *codes = packs ? malloc((size_t)product->k) : NULL;
    if (packs && codes == NULL) {
        return TG_FAIL_MEMORY(error, "a column of codes");
    }
    const uint64_t line_bytes =
        tg_bytes_of(&product->formats[operand], tg_extent_of(product, operand, 0, 1).width);
    for (uint64_t column = 0; column < (uint64_t)product->n; column++) {
        const tg_reader *reader = &weights.readers[column % weights.count];
        uint8_t *line = (uint8_t *)to + (column * line_bytes);
        reader->read(reader, operand, column / weights.count, packs ? codes : line);
        if (packs) {
            tg_weights_pack(product->b.type, product->k, 1, TG_COLUMN_MAJOR, codes, line, NULL);
        }
    }
    free(codes);
    return TG_OK;
}
