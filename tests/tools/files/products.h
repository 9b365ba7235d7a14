/* What the tests of matmul share: its operands as files, and its result read back. */
#ifndef TG_TESTS_TOOLS_FILES_PRODUCTS_H
#define TG_TESTS_TOOLS_FILES_PRODUCTS_H

#include "files/array.h"
#include "tools/files/command_runner.h"
#include "tools/files/fixtures.h"

/* clang-format off */
#define SHAPE(...) ((array_shape){(int)COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
/* clang-format on */
#define VALUES(...) (double[]){__VA_ARGS__}, COUNT_OF(((double[]){__VA_ARGS__}))

/* Writes an array whose elements go round and round `values`. It is .npy if that can hold the type,
 * and otherwise safetensors. */
void write_array(const char *path, tg_type type, array_shape shape, const double *values,
                 size_t count);

/* Run a product that must succeed, or be refused, and return what it said on stderr. */
const char *multiply(const char *arguments);
const char *refusal_of(const char *arguments);

/* The options on the line of `message` that holds `part`, from the first on, with their values. The
 * text lasts until the next call. */
const char *advice_in(const char *message, const char *part);

/* The elements of a file of that type and shape. The caller frees them. */
double *read_values(const char *operand, tg_type type, const char *shape, size_t count);

void assert_values(const char *operand, tg_type type, const char *shape, const double *expected,
                   size_t count);
#define assert_result(operand, type, shape, ...)                                                   \
    assert_values(operand, type, shape, VALUES(__VA_ARGS__))

/* Says why if there is none. */
bool has_device(void);

#endif
