/* Devices and problems that exist only as data. */
#ifndef TG_TESTS_SUPPORT_INVENTED_H
#define TG_TESTS_SUPPORT_INVENTED_H

#include "cli/random.h"
#include "planner/schedule.h"

enum { VENDOR_SHAPE_COUNT = 10 };
extern const uint32_t vendor_shapes[VENDOR_SHAPE_COUNT][3]; /* M, N and K of f16 matrices. */

/* A GPU with every feature, and f16, s8 and u8 matrices of one shape. */
tg_profile invented_gpu(uint32_t subgroup_size, uint32_t m, uint32_t n, uint32_t k);

/* Any subgroup size from 4 to 128, any vendor's matrix shape, and limits down to Vulkan's least. */
tg_profile random_profile(random_source *random);

/* Beyond that: a range of subgroup sizes, any lists of matrices for each extension, any vendor's
 * registers, and perhaps one feature missing of those that only matrix kernels need. */
tg_profile random_capabilities(random_source *random);

/* Gives the built-in Vulkan profile with this index among those, or returns false past the last. */
bool builtin_vulkan_profile(int index, tg_profile *profile);

/* Sound and plain, with any types, layouts, epilogue and range of M. */
tg_problem random_problem(random_source *random);

/* The same with any weights, fp8, scales, groups and flags. */
tg_problem random_inference_problem(random_source *random);

/* The same with general formats, zero points, a gate or variable sizes. */
tg_problem random_model_problem(random_source *random, bool is_routed);

/* A network, a convolution, or a product with the epilogues of training. */
tg_problem random_neural_problem(random_source *random);

/* Any of those that is not routed, so that its schedule's M is its own. */
tg_problem random_problem_of_any_kind(random_source *random);

tg_problem problem_of_shape(int64_t m, int64_t n, int64_t k);

/* Fails the test if the problem cannot be scheduled. */
tg_schedule *schedule_for(const tg_profile *profile, const tg_problem *problem);

/* Fails the test unless the problem is refused with this status. */
tg_error refusal_of(const tg_profile *profile, const tg_problem *problem, tg_status status);

/* A copy of a built-in profile. */
tg_profile profile_named(const char *name);

/* Fails the test unless the kernel's name holds `part`. */
void assert_named(tg_kernel kernel, const char *part);

#define PICK(random, ...)                                                                          \
    ((const uint32_t[]){                                                                           \
        __VA_ARGS__})[random_bits(random) %                                                        \
                      (sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))]

#endif
