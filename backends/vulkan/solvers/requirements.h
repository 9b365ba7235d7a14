/* What kernels need of a device, and the reasons that they give when it is missing. */
#ifndef TG_VULKAN_SOLVERS_REQUIREMENTS_H
#define TG_VULKAN_SOLVERS_REQUIREMENTS_H

#include "planner/solver.h"
#include "spirv/module.h"

/* Declines, by its name, a feature that the device lacks. */
bool tg_require_features(tg_query *query, tg_features needed);

/* Declines a product for a family of matrix kernels that lacks the features of its extension, or a
 * module, or those that the module needs. */
bool tg_require_matrices(tg_query *query, tg_features extension, const tg_embedded_file *module);

/* Whether flexible dimensions are enabled, and allow the shape. `threads` is as in a granule. */
bool tg_has_flexible_shape(const tg_profile *profile, const tg_matrix_shape *shape,
                           uint32_t threads);

/* Declines a workgroup of `count` full subgroups of `lanes` each, unless the device can promise it.
 */
bool tg_require_subgroups(tg_query *query, uint32_t count, uint32_t lanes);
bool tg_has_subgroups(const tg_profile *profile, uint32_t count, uint32_t lanes);

#endif
