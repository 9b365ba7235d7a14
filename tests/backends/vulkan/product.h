/* A packed product in guarded memory, for tests that choose their own data or their own calls. */
#ifndef TG_TESTS_BACKENDS_VULKAN_PRODUCT_H
#define TG_TESTS_BACKENDS_VULKAN_PRODUCT_H

#include "backends/vulkan/guarded.h"
#include "conformance/reference.h"
#include "support/testing.h"

/* A cmocka teardown that fails the test if it drew a validation message. */
int expect_no_messages(void **state);
#define validated_test(test) cmocka_unit_test_teardown(test, expect_no_messages)

/* Row-major, with aligned inputs, an f32 D, one M and any workspace. */
tg_problem plain_problem(const char *kernel, tg_type input, int64_t m, int64_t n, int64_t k);

typedef struct host_product {
    const vulkan_app *app;
    tg_problem problem;
    tg_dispatch dispatch; /* For the largest M and one batch. */
    guarded_memory memory[TG_OPERAND_COUNT];
} host_product;

/* Inputs are random, and differ with `seed`. The workspace suits `plan`, which may be NULL. */
host_product product_create(const vulkan_app *app, const tg_problem *problem, const tg_plan *plan,
                            uint64_t seed);
void product_destroy(host_product *product);

/* Sets an element of A or B. */
void product_set(host_product *product, tg_operand role, int64_t index, double value);

/* An element of D. */
double product_result(const host_product *product, int64_t index);

reference_product product_inputs(const host_product *product);

/* Fails the test unless all of D is within the reference's range. */
void product_verify(const host_product *product);

/* These two fail the test if the library does. */
tg_plan *plan_of(const vulkan_app *app, const tg_problem *problem);
void product_run(const host_product *product, const tg_plan *plan);

/* Plans the problem on the application's device, runs it once and verifies it. */
void assert_computes(const vulkan_app *app, const tg_problem *problem);

/* These two run a kernel on plain f16 problems. In one, each result says which row and column it
 * came from, and any bias is zero. The other gives the same bits a hundred times. */
void assert_positions_kept(const vulkan_app *app, const char *kernel, tg_type bias);
void assert_repeats(const vulkan_app *app, const char *kernel);

#endif
