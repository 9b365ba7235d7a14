/* What the shaders assume of their constants. Where they compute an index, these follow every
 * thread through the same steps and count what it touches. */
#ifndef TG_TESTS_BACKENDS_VULKAN_TILE_RULES_H
#define TG_TESTS_BACKENDS_VULKAN_TILE_RULES_H

#include "vulkan/solvers/program.h"

/* An assumption that a kernel's product pass breaks, or NULL. */
const char *broken_tile_rule(const tg_kernel *kernel, const tg_program *program);

#endif
