/* The backend in a build without Vulkan. Its solvers learn what a kernel needs from its SPIR-V, so
 * such a build cannot plan for a Vulkan profile either. */
#include "vulkan/absent.h"

static const char absence[] = "Vulkan is off: TILEGEMM_VULKAN was off when the library was built";

static void decline(tg_query *query)
{
    tg_decline(query, "%s", absence);
}

static tg_status list_none(tg_device_visitor *visit, void *context, tg_error *error)
{
    (void)visit;
    (void)context;
    return TG_FAIL(error, TG_NO_DEVICE, "%s", absence);
}

static tg_status open_none(int64_t index, tg_device **device, tg_error *error)
{
    (void)index;
    TG_CLEAR_RESULT(device, error);
    return list_none(NULL, NULL, error);
}

static const tg_solver no_family = {
    .family = "vulkan",
    .keys = (const tg_key[]){{0}},
    .abilities = TG_TAKES_ALL,
    .enumerate = decline,
};

const tg_backend tg_vulkan_backend = {
    .solvers = (const tg_solver *const[]){&no_family, NULL},
    .modules = {(const tg_embedded_file[]){{0}}},
    .list = list_none,
    .open = open_none,
};

tg_status tg_vulkan_extend_create_info(const struct tg_vulkan_context *context,
                                       struct VkDeviceCreateInfo *create_info,
                                       struct tg_vulkan_additions **additions, tg_error *error)
{
    (void)context;
    (void)create_info;
    TG_CLEAR_RESULT(additions, error);
    return list_none(NULL, NULL, error);
}

void tg_vulkan_additions_destroy(struct tg_vulkan_additions *additions)
{
    (void)additions;
}

tg_status tg_vulkan_import(const struct tg_vulkan_context *context, tg_device **device,
                           tg_error *error)
{
    (void)context;
    return open_none(TG_BEST_DEVICE, device, error);
}

/* Every device and plan is another backend's, and is refused as such. */
tg_status tg_vulkan_plan_create(tg_device *device, const tg_problem *problem,
                                const struct tg_vulkan_self_check *self_check, tg_plan **plan,
                                tg_error *error)
{
    (void)self_check;
    return tg_plan_create_on(device, &tg_vulkan_backend, problem, &(tg_lent_queue){0}, plan, error);
}

tg_status tg_vulkan_record(const tg_plan *plan, struct VkCommandBuffer_T *commands,
                           const tg_dispatch *dispatch, tg_error *error)
{
    (void)commands;
    tg_launch launch;
    return tg_plan_prepare(plan, &tg_vulkan_backend, dispatch, &launch, error);
}
