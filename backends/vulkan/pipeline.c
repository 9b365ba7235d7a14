/* Building pipelines, and sharing them between plans. */
#include "vulkan/device.h"

#include <stdlib.h>

typedef struct tg_pipeline {
    struct tg_pipeline *next;
    tg_program program;
    VkPipeline handle;
} tg_pipeline;

tg_status tg_vulkan_pipelines_start(tg_vulkan_device *device, tg_error *error)
{
    device->pipeline_lock = tg_mutex_create();
    if (device->pipeline_lock == NULL) {
        return TG_FAIL_MEMORY(error, "a lock");
    }
    const VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                       tg_argument_room(&device->base.profile)};
    const VkPipelineLayoutCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .pushConstantRangeCount = 1,
        .pPushConstantRanges = &range,
    };
    return TG_VK_CREATE(&device->vk, error, CreatePipelineLayout, &device->layout, device->handle,
                        &info, device->allocator);
}

static void destroy_pipeline(const tg_vulkan_device *device, tg_pipeline *pipeline)
{
    device->vk.DestroyPipeline(device->handle, pipeline->handle, device->allocator);
    free(pipeline);
}

void tg_vulkan_pipelines_destroy(tg_vulkan_device *device)
{
    while (device->pipelines != NULL) {
        tg_pipeline *first = device->pipelines;
        device->pipelines = first->next;
        destroy_pipeline(device, first);
    }
    if (device->layout != VK_NULL_HANDLE) {
        device->vk.DestroyPipelineLayout(device->handle, device->layout, device->allocator);
    }
    tg_mutex_destroy(device->pipeline_lock);
}

static tg_status create_module(const tg_vulkan_device *device, const tg_program *program,
                               VkShaderModule *module, tg_error *error)
{
    uint32_t *words = NULL;
    size_t word_count = 0;
    TG_TRY(tg_spirv_specialise(program->module, program->constants, &words, &word_count, error));
    const VkShaderModuleCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
        .codeSize = word_count * sizeof *words,
        .pCode = words,
    };
    const tg_status status = TG_VK(&device->vk, error, CreateShaderModule, device->handle, &info,
                                   device->allocator, module);
    free(words);
    return status;
}

static tg_status compile_module(tg_vulkan_device *device, const tg_program *program,
                                tg_compiling compiling, VkShaderModule module, VkPipeline *pipeline,
                                tg_error *error)
{
    /* A device that cannot be told a size has only one; the solver made sure of that. */
    const bool uses_subgroups = program->subgroup_size != 0;
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo required_size = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = program->subgroup_size,
    };
    const VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .flags = compiling == TG_MAY_COMPILE
                     ? 0
                     : VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT,
        .stage =
            {
                .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .pNext = uses_subgroups && device->base.profile.can_require_subgroup_size
                             ? &required_size
                             : NULL,
                .flags =
                    uses_subgroups ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT : 0,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module,
                .pName = "main",
            },
        .layout = device->layout,
    };
    return TG_VK_CREATE(&device->vk, error, CreateComputePipelines, pipeline, device->handle,
                        tg_vulkan_use_cache(device), 1, &info, device->allocator);
}

static tg_status compile(tg_vulkan_device *device, const tg_program *program,
                         tg_compiling compiling, VkPipeline *pipeline, tg_error *error)
{
    const tg_features control = TG_FEATURE_BIT(TG_FEATURE_CACHE_CONTROL);
    if (compiling == TG_MAY_NOT_COMPILE && !(device->base.profile.features & control)) {
        return TG_FAIL(
            error, TG_COMPILE_REQUIRED,
            "the device has not built a pipeline of %s, and no cache can be asked for it "
            "without the Vulkan feature %s",
            program->module->name, tg_first_feature_name(control));
    }
    VkShaderModule module = VK_NULL_HANDLE;
    TG_TRY(create_module(device, program, &module, error));
    const tg_status status = compile_module(device, program, compiling, module, pipeline, error);
    device->vk.DestroyShaderModule(device->handle, module, device->allocator);
    if (status == TG_COMPILE_REQUIRED) {
        return TG_FAIL(error, status, "the driver would have to compile a pipeline of %s",
                       program->module->name);
    }
    return status;
}

/* Returns the device's pipeline for a program. If it has none, `spare` becomes it, even if NULL. */
static const tg_pipeline *find_or_add(tg_vulkan_device *device, const tg_program *program,
                                      tg_pipeline *spare)
{
    tg_mutex_lock(device->pipeline_lock);
    tg_pipeline **link = &device->pipelines;
    while (*link != NULL && !tg_programs_equal(&(*link)->program, program)) {
        link = &(*link)->next;
    }
    if (*link == NULL) {
        *link = spare;
    }
    const tg_pipeline *found = *link;
    tg_mutex_unlock(device->pipeline_lock);
    return found;
}

/* Compiles a pipeline, and gives the one that the device then has for its program. */
static tg_status add_pipeline(tg_vulkan_device *device, const tg_program *program,
                              tg_compiling compiling, const tg_pipeline **pipeline, tg_error *error)
{
    tg_pipeline *built = calloc(1, sizeof *built);
    if (built == NULL) {
        return TG_FAIL_MEMORY(error, "a pipeline");
    }
    built->program = *program;
    const tg_status status = compile(device, program, compiling, &built->handle, error);
    if (status == TG_OK) {
        tg_label_pipeline(&device->labels, device->handle, built->handle, program);
        *pipeline = find_or_add(device, program, built);
    }
    if (*pipeline != built) { /* It failed, or another thread built it first. */
        destroy_pipeline(device, built);
    }
    return status;
}

/* No other kernel would do better, so the solvers leave these to the build. */
static tg_status check_program(const tg_profile *profile, const tg_program *program,
                               tg_error *error)
{
    const tg_features lacking = tg_spirv_features(program->module) & ~profile->features;
    if (program->arguments.pass == TG_PASS_ROUTE && lacking != 0) {
        return TG_FAIL(error, TG_UNSUPPORTED, "routing these types needs the Vulkan feature %s",
                       tg_first_feature_name(lacking));
    }
    if (!tg_arguments_fit(profile, program->constants)) {
        return TG_FAIL(
            error, TG_UNSUPPORTED,
            "the product has too many operands for the device's %u bytes of push constants",
            tg_argument_room(profile));
    }
    return TG_OK;
}

tg_status tg_vulkan_build(tg_device *device, const tg_product *product, const tg_kernel *kernel,
                          tg_compiling compiling, tg_executable **executable, tg_error *error)
{
    tg_vulkan_device *ours = (tg_vulkan_device *)device;
    tg_executable built = {.device = ours};
    built.pass_count = tg_kernel_programs(&device->profile, product, kernel, built.programs);
    for (uint32_t pass = 0; pass < built.pass_count; pass++) {
        TG_TRY(check_program(&device->profile, &built.programs[pass], error));
        const tg_pipeline *pipeline = find_or_add(ours, &built.programs[pass], NULL);
        if (pipeline == NULL) {
            TG_TRY(add_pipeline(ours, &built.programs[pass], compiling, &pipeline, error));
        }
        built.pipelines[pass] = pipeline->handle;
    }
    *executable = malloc(sizeof built);
    if (*executable == NULL) {
        return TG_FAIL_MEMORY(error, "a kernel");
    }
    **executable = built;
    return TG_OK;
}
