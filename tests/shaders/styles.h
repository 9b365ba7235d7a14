/* Shares of the conformance cases, for tests whose every pipeline is a new one to compile. */
#ifndef TG_TESTS_STYLES_H
#define TG_TESTS_STYLES_H

#include "backends/vulkan/guarded.h"

/* Runs the first `count` cases of each style of the kernels that match `filter`. Fails the test if
 * one fails. */
void assert_styles_pass(device_harness *harness, const char *filter, int count);

/* A case with the types, layouts, scales, groups and epilogue of `problem`, and the one kernel that
 * it names. */
conformance_case case_of(const tg_device *device, const tg_problem *problem);

/* Gives 8-bit inputs scales for blocks of 1x128 and 128x128. */
void scale_by_blocks(tg_problem *problem);

/* Makes B u4, with a scale and a zero point for each 32 of a column. */
void take_u4_weights(tg_problem *problem);

/* Skips the program unless the open device has every multiple of 8x8x8 matrices, as lavapipe does.
 */
void require_flexible_matrices(vulkan_app *app);

#endif
