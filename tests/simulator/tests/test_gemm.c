/* Sound GEMMs run to exact results, with no report, whatever the adversary does. */
#include "products.h"

static void assert_exact(product p)
{
    size_t wrong;
    check(run_product(p, &wrong));
    assert_int_equal(wrong, 0);
    assert_null(tg_simulator_last_report().kind);
}

static void the_wgmma_kernel_is_exact_on_ragged_shapes(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < 6; seed++) {
        use_seed(seed);
        assert_exact((product){
            .kernel = "wgmma_gemm", .m = 270, .n = 136, .k = 264, .clusters = 1 + seed / 2});
        assert_exact((product){.kernel = "wgmma_gemm", .m = 1, .n = 8, .k = 8, .clusters = 2});
    }
}

static void the_counters_describe_a_512_cube(void **state)
{
    (void)state;
    assert_exact((product){.kernel = "wgmma_gemm", .m = 512, .n = 512, .k = 512, .clusters = 4});
    const uint64_t tiles = 32;
    const uint64_t steps = 8;
    const tg_simulator_counters counters = tg_simulator_last_counters();
    assert_int_equal(counters.blocks, 8);
    assert_int_equal(counters.bulk_loads, tiles * steps * 2);
    assert_int_equal(counters.multicast_loads, tiles * steps);
    assert_int_equal(counters.bulk_stores, tiles * 2);
    assert_int_equal(counters.wgmmas, tiles * steps * 2 * 4);
    assert_int_equal(counters.overlapped_wgmma_waits, tiles * steps * 2);
    assert_int_equal(counters.mmas, 0);
}

static void the_mma_kernel_is_exact_on_every_device(void **state)
{
    (void)state;
    for (unsigned run = 0; run < 9; run++) {
        use_fresh_context((CUdevice)(run / 3));
        use_seed(run);
        assert_exact((product){.kernel = "mma_gemm", .m = 70, .n = 45, .k = 104});
        assert_int_equal(tg_simulator_last_counters().mmas, 4 * 4 * 4 * 8);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIMULATOR_TEST(the_wgmma_kernel_is_exact_on_ragged_shapes),
        SIMULATOR_TEST(the_counters_describe_a_512_cube),
        SIMULATOR_TEST(the_mma_kernel_is_exact_on_every_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
