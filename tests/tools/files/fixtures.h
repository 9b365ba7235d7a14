/* What the tests of files share: a scratch folder, sample files, and a way to hear stderr. */
#ifndef TG_TESTS_TOOLS_FILES_FIXTURES_H
#define TG_TESTS_TOOLS_FILES_FIXTURES_H

#include "support/testing.h"

#include "files/text.h"

/* A cmocka setup and teardown that make an empty folder the working directory, and remove it. */
int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);
#define SCRATCH_TEST(test)                                                                         \
    cmocka_unit_test_setup_teardown(test, enter_scratch_folder, leave_scratch_folder)

size_t count_scratch_files(void);
void write_file(const char *path, const void *bytes, size_t size);

/* The start of a file, with a NUL after it. It lasts until the next call. */
const char *read_file(const char *path);

/* A copy with no byte to spare, so that a sanitizer sees any read past it. The caller frees it. */
char *exact_copy(const void *bytes, size_t size);

/* The contents of a file with this header, spelled out here rather than by the writers under test.
 * NULL for `data` gives zeros. They last until the next call of either. */
text npy_contents(int version, const char *header, const void *data, size_t size);
text safetensors_contents(const char *header, const void *data, size_t size);

void write_contents(const char *path, text contents);

/* `order` is 'C' or 'F', and `shape` a Python tuple. */
void write_npy(const char *path, const char *descr, char order, const char *shape, const void *data,
               size_t size);

/* Collects stderr between the two calls. The text lasts until the next capture ends. */
void begin_capture(void);
const char *end_capture(void);

/* Asserts that `call` gives exit status 2, with `cause` in its message. */
#define assert_refused(call, cause)                                                                \
    do {                                                                                           \
        begin_capture();                                                                           \
        const int refused_status = (int)(call);                                                    \
        const char *refused_message = end_capture();                                               \
        assert_contains(refused_message, cause);                                                   \
        assert_int_equal(refused_status, 2);                                                       \
    } while (0)

#endif
