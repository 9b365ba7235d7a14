/* Faults are injected into the sound GEMMs' PTX. Replacing a mark with "//" deletes its line. */
#include "products.h"

typedef struct injection {
    const char *name, *mark, *replacement;
    const char *kind, *line_text; /* The diagnosis, and what its line of PTX holds. */
} injection;

static const injection wgmma_faults[] = {
    {"too many bytes expected", "/*bytes*/", "24592; //", "byte-count", "expect_tx"},
    {"too few bytes expected", "/*bytes*/", "24560; //", "byte-count", "expect_tx"},
    {"a stage released under its wgmma", "wait_group.sync.aligned 1", "wait_group.sync.aligned 2",
     "early-release", "cp.async.bulk"},
    {"a stage never released", "/*release*/", "//", "deadlock", "try_wait"},
    {"no wait for a full stage", "/*full*/", "//", "unawaited-copy", "wgmma.mma_async"},
    {"an uninitialised barrier", "/*init-full*/", "//", "barrier-misuse", "mbarrier"},
    {"no wait for the last wgmma", "wgmma.wait_group.sync.aligned 0", "//", "wgmma-order", "cvt"},
    {"no wgmma fence", "wgmma.fence", "//", "wgmma-order", "wgmma.mma_async"},
    {"no proxy fence", "fence.proxy.async", "//", "proxy-fence", "bulk_group"},
    {"a store's buffer reused too soon", "cp.async.bulk.wait_group.read", "//", "early-release",
     "stmatrix"},
    {"exit with a store in flight", "cp.async.bulk.wait_group 0", "//", "exit-with-stores",
     "bulk_group"},
    {"exit while a peer still signals", "/*end*/", "//", "exit-with-peers", "mbarrier.arrive"},
    {"too many registers asked for", "inc.sync.aligned.u32 232", "inc.sync.aligned.u32 240",
     "register-pool", "setmaxnreg.inc"},
    {"a misaligned TMA buffer", "/*a*/", "+16", "misaligned", "cp.async.bulk"},
    {"a row beyond shared memory", "/*row*/", "+65536", "out-of-bounds", "stmatrix"},
    {"a multicast beyond the cluster", "/*mask*/", "7; //", "out-of-bounds", "multicast"},
};

static const injection mma_faults[] = {
    {"one cp.async group too many in flight", "cp.async.wait_group 1", "cp.async.wait_group 2",
     "unawaited-copy", "ldmatrix"},
    {"a read beyond the matrix", "/*size*/", "16; //", "out-of-bounds", "cp.async"},
    {"a barrier for more threads than exist", "/*used*/", "bar.sync 1, 160; //", "deadlock",
     "bar.sync"},
};

/* Which report comes first depends on who gets there first, but there always is one. */
static const injection racing_faults[] = {
    {"no wait for an empty stage", "/*empty*/", "//",
     "early-release unawaited-copy barrier-misuse byte-count", NULL},
    {"no barrier after initialising", "/*start*/", "//", "race barrier-misuse", NULL},
    {"no barrier before a store", "/*written*/", "//", "race early-release", NULL},
};

static const injection racing_mma_faults[] = {
    {"a tile refilled while it is read", "/*used*/", "//", "early-release unawaited-copy", NULL},
    {"no barrier after cp.async", "/*landed*/", "//", "race early-release unawaited-copy", NULL},
};

enum { SEEDS = 3 }; /* One for each timing of copies. */

static CUresult inject(const char *kernel, const injection *fault, unsigned seed, size_t *wrong)
{
    use_fresh_context(SM_90);
    use_seed(seed);
    return run_product((product){kernel, 130, 72, 264, 1, fault->mark, fault->replacement}, wrong);
}

static void assert_diagnosed(const char *kernel, const injection *faults, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        print_message("%s\n", faults[i].name);
        for (unsigned seed = 0; seed < SEEDS; seed++) {
            size_t wrong;
            assert_int_not_equal(inject(kernel, &faults[i], seed, &wrong), CUDA_SUCCESS);
            if (faults[i].line_text != NULL) {
                assert_report(faults[i].kind, faults[i].line_text);
            } else {
                assert_contains(faults[i].kind, tg_simulator_last_report().kind);
            }
        }
    }
}

static void faults_in_the_wgmma_kernel_are_diagnosed(void **state)
{
    (void)state;
    assert_diagnosed("wgmma_gemm", wgmma_faults, COUNT(wgmma_faults));
}

static void faults_in_the_mma_kernel_are_diagnosed(void **state)
{
    (void)state;
    assert_diagnosed("mma_gemm", mma_faults, COUNT(mma_faults));
}

static void faults_with_several_symptoms_are_caught(void **state)
{
    (void)state;
    assert_diagnosed("wgmma_gemm", racing_faults, COUNT(racing_faults));
    assert_diagnosed("mma_gemm", racing_mma_faults, COUNT(racing_mma_faults));
}

static void a_wrong_swizzle_gives_a_wrong_product(void **state)
{
    (void)state;
    size_t wrong;
    /* The descriptors' constant, with the 64-byte swizzle in place of the 128-byte one. */
    const injection fault = {.mark = "0x4000004000010000", .replacement = "0x8000004000010000"};
    check(inject("wgmma_gemm", &fault, 0, &wrong));
    assert_true(wrong > 0);
}

static void a_waived_fault_is_let_through(void **state)
{
    (void)state;
    size_t wrong;
    setenv("TILEGEMM_SIMULATOR_WAIVE", "exit-with-stores,proxy-fence", 1);
    check(inject("wgmma_gemm", &(injection){.mark = "fence.proxy.async", .replacement = "//"}, 0,
                 &wrong));
    assert_int_equal(wrong, 0);
    assert_int_not_equal(
        inject("wgmma_gemm", &(injection){.mark = "/*end*/", .replacement = "//"}, 0, &wrong),
        CUDA_SUCCESS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIMULATOR_TEST(faults_in_the_wgmma_kernel_are_diagnosed),
        SIMULATOR_TEST(faults_in_the_mma_kernel_are_diagnosed),
        SIMULATOR_TEST(faults_with_several_symptoms_are_caught),
        SIMULATOR_TEST(a_wrong_swizzle_gives_a_wrong_product),
        SIMULATOR_TEST(a_waived_fault_is_let_through),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
