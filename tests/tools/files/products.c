#include "tools/files/products.h"

#include "files/array_file.h"

#include <stdio.h>
#include <stdlib.h>

void write_array(const char *path, tg_type type, array_shape shape, const double *values,
                 size_t count)
{
    const element_type *element = element_type_of(type);
    const size_t total = shape_bytes(&shape, 1);
    char *bytes = malloc((total * element->size) + 1);
    assert_non_null(bytes);
    for (size_t i = 0; i < total; i++) {
        assert_int_equal(
            tg_convert(TG_TYPE_F64, &values[i % count], type, bytes + (i * element->size), 1, NULL),
            TG_OK);
    }
    const char *draft = element->npy_name ? "draft.npy" : "draft.safetensors";
    assert_int_equal(array_file_write(draft, type, &shape, bytes), CLI_SUCCESS);
    assert_int_equal(rename(draft, path), 0);
    free(bytes);
}

static const char *run_expecting(const char *arguments, int expected)
{
    begin_capture();
    const int status = run_matmul(arguments);
    const char *said = end_capture();
    if (status != expected) {
        fail_msg("matmul %s gave %d: %s", arguments, status, said);
    }
    return said;
}

const char *multiply(const char *arguments)
{
    return run_expecting(arguments, CLI_SUCCESS);
}

const char *refusal_of(const char *arguments)
{
    return run_expecting(arguments, CLI_REFUSED);
}

const char *advice_in(const char *message, const char *part)
{
    static char options[128];
    assert_contains(message, part);
    text rest = text_of(strstr(message, part));
    options[0] = '\0';
    bool is_value = false;
    for (text line = text_take_until(&rest, "\n"); text_size(line) != 0; text_skip(&line, " ")) {
        const text word = text_take_until(&line, " ");
        const bool is_option = text_take(&(text){word.begin, word.end}, "--");
        if (is_option || is_value) {
            const size_t used = strlen(options);
            snprintf(options + used, sizeof options - used, " %.*s", (int)text_size(word),
                     word.begin);
        }
        is_value = is_option;
    }
    return options;
}

double *read_values(const char *operand, tg_type type, const char *shape, size_t count)
{
    array_file file;
    assert_int_equal(array_file_open(operand, &file), CLI_SUCCESS);
    assert_int_equal(file.array.elements.type->type, type);
    assert_string_equal(shape_to_text(&file.array.shape).string, shape);
    assert_int_equal(file.array.elements.count, count);
    double *values = calloc(count + 1, sizeof *values);
    assert_non_null(values);
    assert_int_equal(elements_convert(operand, &file.array.elements, TG_TYPE_F64, values,
                                      &(conversion_losses){0}),
                     CLI_SUCCESS);
    array_file_close(&file);
    return values;
}

void assert_values(const char *operand, tg_type type, const char *shape, const double *expected,
                   size_t count)
{
    double *values = read_values(operand, type, shape, count);
    for (size_t i = 0; i < count; i++) {
        if (values[i] != expected[i]) {
            fail_msg("element %zu of %s is %.10g, not %.10g", i, operand, values[i], expected[i]);
        }
    }
    free(values);
}

bool has_device(void)
{
    tg_device *device = NULL;
    tg_error error = TG_ERROR_INIT;
    const tg_status status = tg_device_open(NULL, &device, &error);
    tg_device_destroy(device);
    if (status == TG_NO_DEVICE) {
        printf("Skipped: %s\n", error.message);
    }
    return status != TG_NO_DEVICE;
}
