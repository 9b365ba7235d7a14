/* The rules of Vulkan that relate a module to a device, which spirv-val cannot know. They are read
 * from the frozen code and the profile alone, and share nothing with the solvers. */
#ifndef TG_TESTS_BACKENDS_VULKAN_VULKAN_RULES_H
#define TG_TESTS_BACKENDS_VULKAN_VULKAN_RULES_H

#include "planner/profile.h"

typedef struct frozen_stage {
    const uint32_t *words;
    size_t count;
    uint32_t lanes; /* The size of the full subgroups that its pipeline asks for, or 0. */
} frozen_stage;

/* The identifier of a rule that the stage breaks on this device, less its "VUID-"; or NULL. */
const char *broken_vulkan_rule(const tg_profile *profile, frozen_stage stage);

#endif
