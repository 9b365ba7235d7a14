/* Tensor maps need 64-byte alignment on the host and among a kernel's parameters, and the simulator
 * demands both. An allocator promises only 16. */
#include "backends/cuda/cuda_app.h"
#include "support/wrapped.h"

enum { MAP_ALIGNMENT = 64, PROMISED = 16, MOST_BLOCKS = 64 };

static struct {
    void *given, *real;
} blocks[MOST_BLOCKS];
static int misaligned_count;

static void *misalign(char *real)
{
    for (int i = 0; real != NULL && i < MOST_BLOCKS; i++) {
        if (blocks[i].given == NULL) {
            misaligned_count++;
            blocks[i].real = real;
            blocks[i].given = real + (PROMISED - (uintptr_t)real) % MAP_ALIGNMENT;
            return blocks[i].given;
        }
    }
    return NULL;
}

WRAPPED(void *, malloc, (size_t size))
{
    return misalign(__real_malloc(size + MAP_ALIGNMENT));
}

WRAPPED(void *, calloc, (size_t count, size_t size))
{
    return misalign(__real_calloc(count * size + MAP_ALIGNMENT, 1));
}

WRAPPED(void, free, (void *memory))
{
    for (int i = 0; memory != NULL && i < MOST_BLOCKS; i++) {
        if (blocks[i].given == memory) {
            blocks[i].given = NULL;
            __real_free(blocks[i].real);
            return;
        }
    }
    __real_free(memory);
}

static void maps_are_aligned_whatever_the_allocator_gives(void **state)
{
    (void)state;
    cuda_app app;
    cuda_app_start(&app, 0);
    assert_true(misaligned_count > 0);
    assert_int_equal((uintptr_t)app.harness.device % MAP_ALIGNMENT, PROMISED);
    static const char *const families[] = {"tma-specialized", "tma-multistage"};
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        const product_subcase subcase = simple_subcase(families[i], 256, 256, 256);
        assert_true(cuda_app_passes(&app, &subcase));
    }
    cuda_app_stop(&app);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_are_aligned_whatever_the_allocator_gives)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
