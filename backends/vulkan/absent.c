/* The backend in a build without Vulkan. Its solvers learn what a kernel needs from its SPIR-V, so
 * such a build cannot plan for a Vulkan profile either. */
#include "api/backend.h"

/* <tilegemm/vulkan.h> cannot be included without Vulkan's own headers. A test includes this file
 * after it, and so compares the definitions here with its declarations. */
struct tg_vulkan_context;
struct tg_vulkan_additions;
struct tg_vulkan_self_check;
struct VkDeviceCreateInfo;
struct VkCommandBuffer_T;
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static const char absence[] = "Vulkan is off: TILEGEMM_VULKAN was off when the library was built";

static void decline(tg_query *query)
{
    tg_decline(query, "%s", absence);
}

static const tg_solver no_family = {
    .family = "vulkan",
    .keys = (const tg_key[]){{0}},
    .abilities = UINT32_MAX,
    .enumerate = decline,
};

const tg_backend tg_vulkan_backend = {
    .solvers = (const tg_solver *const[]){&no_family, NULL},
    .allowance = &(const tg_allowance){0},
    .absence = absence,
};

TG_API tg_status tg_vulkan_extend_create_info(const struct tg_vulkan_context *context,
                                              struct VkDeviceCreateInfo *create_info,
                                              struct tg_vulkan_additions **additions,
                                              tg_error *error)
{
    (void)context;
    (void)create_info;
    TG_CLEAR_RESULT(additions, error);
    return TG_FAIL(error, TG_NO_DEVICE, "%s", absence);
}

TG_API void tg_vulkan_additions_destroy(struct tg_vulkan_additions *additions)
{
    (void)additions;
}

TG_API tg_status tg_vulkan_import(const struct tg_vulkan_context *context, tg_device **device,
                                  tg_error *error)
{
    (void)context;
    TG_CLEAR_RESULT(device, error);
    return TG_FAIL(error, TG_NO_DEVICE, "%s", absence);
}

/* Every device and plan is another backend's, and is refused as such. */
TG_API tg_status tg_vulkan_plan_create(tg_device *device, const tg_problem *problem,
                                       const struct tg_vulkan_self_check *self_check,
                                       tg_plan **plan, tg_error *error)
{
    (void)self_check;
    return tg_plan_create_on(device, &tg_vulkan_backend, problem, &(tg_lent_queue){0}, plan, error);
}

TG_API tg_status tg_vulkan_record(const tg_plan *plan, struct VkCommandBuffer_T *commands,
                                  const tg_dispatch *dispatch, tg_error *error)
{
    (void)commands;
    tg_launch launch;
    return tg_plan_prepare(plan, &tg_vulkan_backend, dispatch, &launch, error);
}
