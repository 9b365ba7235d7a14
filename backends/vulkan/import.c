/* Borrowing the application's device, and recording into its command buffers. */
#include "base/sized_struct.h"
#include "vulkan/device.h"
#include "vulkan/features.h"
#include "vulkan/physical_device.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct tg_vulkan_additions {
    tg_feature_structs structs;
    const char *extensions[];
};

/* Checks the members that both entry points use, and reads the physical device. */
static tg_status read_context(const tg_vulkan_context *theirs, tg_vulkan_context *context,
                              tg_vulkan_functions *vk, tg_profile *profile, tg_error *error)
{
    TG_TRY(tg_sized_struct_read(theirs, context, sizeof *context,
                                TG_SIZE_THROUGH(tg_vulkan_context, flags), "context", error));
    TG_REQUIRE(context->get_instance_proc_addr, error);
    TG_REQUIRE(context->instance, error);
    TG_REQUIRE(context->physical_device, error);
    if (context->api_version < VK_API_VERSION_1_3) {
        return TG_FAIL_FIELD(
            error, TG_UNSUPPORTED, "api_version", context->api_version, VK_API_VERSION_1_3,
            "the instance is for Vulkan %u.%u, and 1.3 is needed",
            VK_API_VERSION_MAJOR(context->api_version), VK_API_VERSION_MINOR(context->api_version));
    }
    TG_TRY(tg_vulkan_load_instance(vk, context->get_instance_proc_addr, context->instance, error));
    return tg_vulkan_read_profile(vk, context->physical_device, profile, error);
}

tg_status tg_vulkan_extend_create_info(const tg_vulkan_context *context,
                                       VkDeviceCreateInfo *create_info,
                                       tg_vulkan_additions **additions, tg_error *error)
{
    TG_CLEAR_RESULT(additions, error);
    TG_REQUIRE(create_info, error);
    tg_vulkan_context checked;
    tg_vulkan_functions vk;
    tg_profile profile;
    TG_TRY(read_context(context, &checked, &vk, &profile, error));

    const uint32_t count = create_info->enabledExtensionCount;
    tg_vulkan_additions *added =
        calloc(1, sizeof *added + ((count + TG_FEATURE_COUNT) * sizeof *added->extensions));
    if (added == NULL) {
        return TG_FAIL_MEMORY(error, "the additions to a create-info");
    }
    for (uint32_t i = 0; i < count; i++) {
        added->extensions[i] = create_info->ppEnabledExtensionNames[i];
    }
    const uint32_t new_count = tg_extensions_add(profile.features, added->extensions, count);
    if (new_count > count) {
        create_info->ppEnabledExtensionNames = added->extensions;
        create_info->enabledExtensionCount = new_count;
    }
    create_info->pNext =
        tg_features_enable((void *)create_info->pNext, profile.features, &added->structs);
    *additions = added;
    return TG_OK;
}

void tg_vulkan_additions_destroy(tg_vulkan_additions *additions)
{
    free(additions);
}

static tg_status import(const tg_vulkan_context *theirs, tg_vulkan_device *device, tg_error *error)
{
    tg_vulkan_context read;
    const tg_vulkan_context *context = &read;
    tg_profile *profile = &device->base.profile;
    TG_TRY(read_context(theirs, &read, &device->vk, profile, error));
    TG_REQUIRE(context->device, error);
    TG_REQUIRE(context->create_info, error);
    const tg_vulkan_flags unknown = context->flags & ~(tg_vulkan_flags)TG_VULKAN_DEBUG_UTILS;
    if (unknown != 0) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "flags", context->flags, TG_VULKAN_DEBUG_UTILS,
                             "flags has %#" PRIx64 ", which this version does not know", unknown);
    }

    profile->features &= tg_features_enabled(context->create_info);
    const tg_features missing = TG_REQUIRED_FEATURES & ~profile->features;
    if (missing != 0) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "create_info", 0, 0,
                             "the device was created without the Vulkan feature %s; "
                             "tg_vulkan_extend_create_info enables all that is needed",
                             tg_first_feature_name(missing));
    }
    device->handle = context->device;
    device->pipeline_cache = context->pipeline_cache;
    if (context->allocator != NULL) {
        device->callbacks = *context->allocator;
        device->allocator = &device->callbacks;
    }
    TG_TRY(tg_labels_load(&device->labels, context, error));
    TG_TRY(tg_vulkan_load_device(&device->vk, device->handle, error));
    return tg_vulkan_pipelines_start(device, error);
}

tg_status tg_vulkan_import(const tg_vulkan_context *context, tg_device **device, tg_error *error)
{
    TG_CLEAR_RESULT(device, error);
    tg_device *made = NULL;
    TG_TRY(tg_device_allocate(&tg_vulkan_backend, &made, error));
    made->imported = true;
    return tg_device_hand_over(made, import(context, (tg_vulkan_device *)made, error), device);
}

typedef struct lent_queue {
    tg_lent_queue base;
    tg_vulkan_self_check theirs;
} lent_queue;

static tg_status submit_launch(tg_submitter *submitter, uint32_t family, const tg_launch *launch,
                               tg_error *error)
{
    TG_TRY(tg_submitter_start(submitter, family, error));
    TG_TRY(tg_submitter_begin(submitter, error));
    tg_vulkan_record_launch(submitter->commands, launch);
    return tg_submitter_finish(submitter, error);
}

static tg_status run_on_lent_queue(const tg_lent_queue *lent, const tg_launch *launch, void *image,
                                   uint64_t size, uint64_t result_size, tg_error *error)
{
    const tg_vulkan_self_check *theirs = &((const lent_queue *)lent)->theirs;
    const tg_vulkan_device *device = launch->executable->device;
    tg_submitter submitter = {&device->vk, device->handle, device->allocator,
                              .queue = theirs->queue};
    memcpy(theirs->mapped_scratch, image, size);
    const tg_status status = submit_launch(&submitter, theirs->queue_family_index, launch, error);
    memcpy(image, theirs->mapped_scratch, result_size);
    tg_submitter_destroy(&submitter);
    return status;
}

tg_status tg_vulkan_plan_create(tg_device *device, const tg_problem *problem,
                                const tg_vulkan_self_check *self_check, tg_plan **plan,
                                tg_error *error)
{
    TG_CLEAR_RESULT(plan, error);
    lent_queue lent;
    TG_TRY(tg_sized_struct_read(self_check, &lent.theirs, sizeof lent.theirs,
                                TG_SIZE_THROUGH(tg_vulkan_self_check, mapped_scratch), "self_check",
                                error));
    self_check = &lent.theirs;
    TG_REQUIRE(self_check->queue, error);
    TG_REQUIRE(self_check->mapped_scratch, error);
    lent.base = (tg_lent_queue){self_check->scratch, run_on_lent_queue};
    return tg_plan_create_on(device, &tg_vulkan_backend, problem, &lent.base, plan, error);
}

tg_status tg_vulkan_record(const tg_plan *plan, VkCommandBuffer commands,
                           const tg_dispatch *dispatch, tg_error *error)
{
    TG_REQUIRE(commands, error);
    tg_launch launch;
    TG_TRY(tg_plan_prepare(plan, &tg_vulkan_backend, dispatch, &launch, error));
    const tg_labels *labels = &launch.executable->device->labels;
    tg_label_begin(labels, commands, &launch);
    tg_vulkan_record_launch(commands, &launch);
    tg_label_end(labels, commands);
    return TG_OK;
}
