/* Filling the caller's tg_error. Each macro evaluates to its status, so that a failure is one
 * `return`; they are macros so that static analysis sees which status that is. */
#ifndef TG_BASE_ERROR_H
#define TG_BASE_ERROR_H

#include <tilegemm/tilegemm.h>

#ifdef __MINGW32__ /* Where GCC takes "printf" to mean one that predates C99. */
#include <stdio.h>
#define TG_PRINTF(format_index, first_index)                                                       \
    __attribute__((format(__MINGW_PRINTF_FORMAT, format_index, first_index)))
#elif defined __GNUC__
#define TG_PRINTF(format_index, first_index)                                                       \
    __attribute__((format(printf, format_index, first_index)))
#else
#define TG_PRINTF(format_index, first_index)
#endif

/* The machine-readable part of a tg_error. Strings may be NULL. */
typedef struct tg_fault {
    tg_status status;
    const char *field;
    const char *rule;
    int64_t value;
    int64_t limit;
    int64_t driver_code;
} tg_fault;

/* Does nothing when `error` is NULL, and writes no more than its struct_size. */
void tg_error_set(tg_error *error, const tg_fault *fault, const char *format, ...) TG_PRINTF(3, 4);

#define TG_FAIL(error, code, ...)                                                                  \
    (tg_error_set(error, &(tg_fault){.status = (code)}, __VA_ARGS__), (tg_status)(code))

#define TG_FAIL_FIELD(error, code, field_name, its_value, its_limit, ...)                          \
    (tg_error_set(error,                                                                           \
                  &(tg_fault){.status = (code),                                                    \
                              .field = (field_name),                                               \
                              .value = (int64_t)(its_value),                                       \
                              .limit = (int64_t)(its_limit)},                                      \
                  __VA_ARGS__),                                                                    \
     (tg_status)(code))

#define TG_FAIL_NULL(error, field_name)                                                            \
    TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, field_name, 0, 0, "%s is NULL", field_name)

#define TG_FAIL_MEMORY(error, what)                                                                \
    TG_FAIL(error, TG_OUT_OF_HOST_MEMORY, "out of host memory for %s", what)

/* Returns from the enclosing function unless `call` gives TG_OK. */
#define TG_TRY(call)                                                                               \
    do {                                                                                           \
        const tg_status tried_status = (call);                                                     \
        if (tried_status != TG_OK) {                                                               \
            return tried_status;                                                                   \
        }                                                                                          \
    } while (0)

/* Returns from the enclosing function if an argument is NULL. */
#define TG_REQUIRE(argument, error)                                                                \
    do {                                                                                           \
        if ((argument) == NULL) {                                                                  \
            return TG_FAIL_NULL(error, #argument);                                                 \
        }                                                                                          \
    } while (0)

/* The same for an argument that receives an object, which is NULL until the call succeeds. */
#define TG_CLEAR_RESULT(result, error)                                                             \
    do {                                                                                           \
        TG_REQUIRE(result, error);                                                                 \
        *(result) = NULL;                                                                          \
    } while (0)

/* Hands a failure that was caught on to the caller, and returns its status. */
tg_status tg_error_forward(tg_error *error, const tg_error *caught);

/* For a driver's call that creates a handle, and may leave anything there if it fails. Leaves it
 * null instead, and returns `status`. */
tg_status tg_null_on_failure(tg_status status, void *handle, size_t size);

/* Refuses a value outside [least, most], naming the field and the bound that it broke. */
tg_status tg_check_range(const char *field, int64_t value, int64_t least, int64_t most,
                         tg_error *error);

#endif
