#include "pipelines.h"

#include "scene.h"

#include <stdlib.h>

const VkFormat image_formats[IMAGE_COUNT] = {VK_FORMAT_R32G32B32A32_SFLOAT,
                                             VK_FORMAT_R16G16B16A16_SFLOAT,
                                             VK_FORMAT_R16G16B16A16_SFLOAT, VK_FORMAT_D16_UNORM};

/* The caller destroys the stage's module. */
static VkPipelineShaderStageCreateInfo load_stage(VkDevice device, VkShaderStageFlagBits kind,
                                                  const char *path)
{
    size_t size = WHOLE_FILE;
    uint32_t *code = read_file(path, 0, &size);
    const VkShaderModuleCreateInfo module = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = code};
    VkPipelineShaderStageCreateInfo stage = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
        .stage = kind,
        .pName = "main"};
    CHECK_VK(vkCreateShaderModule(device, &module, NULL, &stage.module));
    free(code);
    return stage;
}

static VkPipeline create_compute(VkDevice device, VkPipelineLayout layout, const char *path)
{
    const VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = load_stage(device, VK_SHADER_STAGE_COMPUTE_BIT, path),
        .layout = layout};
    VkPipeline pipeline = VK_NULL_HANDLE;
    CHECK_VK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vkDestroyShaderModule(device, info.stage.module, NULL);
    return pipeline;
}

static VkPipeline create_g_buffer(VkDevice device, VkPipelineLayout layout)
{
    const VkPipelineShaderStageCreateInfo stages[] = {
        load_stage(device, VK_SHADER_STAGE_VERTEX_BIT, SHADER_FOLDER "/g_buffer.vert.spv"),
        load_stage(device, VK_SHADER_STAGE_FRAGMENT_BIT, SHADER_FOLDER "/g_buffer.frag.spv")};
    const VkPipelineColorBlendAttachmentState opaque = {
        .colorWriteMask = VK_COLOR_COMPONENT_R_BIT | VK_COLOR_COMPONENT_G_BIT |
                          VK_COLOR_COMPONENT_B_BIT | VK_COLOR_COMPONENT_A_BIT};
    const VkGraphicsPipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
        .pNext =
            &(VkPipelineRenderingCreateInfo){.sType =
                                                 VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO,
                                             .colorAttachmentCount = COLOUR_COUNT,
                                             .pColorAttachmentFormats = image_formats,
                                             .depthAttachmentFormat = image_formats[DEPTH]},
        .stageCount = 2,
        .pStages = stages,
        .pVertexInputState =
            &(VkPipelineVertexInputStateCreateInfo){
                .sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO},
        .pInputAssemblyState =
            &(VkPipelineInputAssemblyStateCreateInfo){
                .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
                .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
        .pViewportState =
            &(VkPipelineViewportStateCreateInfo){
                .sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
                .viewportCount = 1,
                .scissorCount = 1},
        .pRasterizationState =
            &(VkPipelineRasterizationStateCreateInfo){
                .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
                .lineWidth = 1},
        .pMultisampleState =
            &(VkPipelineMultisampleStateCreateInfo){
                .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
                .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT},
        .pDepthStencilState =
            &(VkPipelineDepthStencilStateCreateInfo){
                .sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
                .depthTestEnable = VK_TRUE,
                .depthWriteEnable = VK_TRUE,
                .depthCompareOp = VK_COMPARE_OP_LESS},
        .pColorBlendState =
            &(VkPipelineColorBlendStateCreateInfo){
                .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
                .attachmentCount = COLOUR_COUNT,
                .pAttachments = (VkPipelineColorBlendAttachmentState[]){opaque, opaque, opaque}},
        .pDynamicState =
            &(VkPipelineDynamicStateCreateInfo){
                .sType = VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO,
                .dynamicStateCount = 2,
                .pDynamicStates =
                    (VkDynamicState[]){VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR}},
        .layout = layout};
    VkPipeline pipeline = VK_NULL_HANDLE;
    CHECK_VK(vkCreateGraphicsPipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vkDestroyShaderModule(device, stages[0].module, NULL);
    vkDestroyShaderModule(device, stages[1].module, NULL);
    return pipeline;
}

pipeline_set pipelines_create(VkDevice device, bool trains)
{
    pipeline_set pipelines = {0};
    VkDescriptorSetLayoutBinding bindings[BINDING_COUNT];
    for (uint32_t i = 0; i < BINDING_COUNT; i++) {
        bindings[i] = (VkDescriptorSetLayoutBinding){
            i,
            i < COLOUR_COUNT ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
            1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    }
    const VkDescriptorSetLayoutCreateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = BINDING_COUNT,
        .pBindings = bindings};
    CHECK_VK(vkCreateDescriptorSetLayout(device, &set, NULL, &pipelines.bindings));

    const VkPushConstantRange push = {VK_SHADER_STAGE_ALL, 0,
                                      sizeof(scene_camera) + sizeof(scene_shape)};
    const VkPipelineLayoutCreateInfo layout = {.sType =
                                                   VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .setLayoutCount = 1,
                                               .pSetLayouts = &pipelines.bindings,
                                               .pushConstantRangeCount = 1,
                                               .pPushConstantRanges = &push};
    CHECK_VK(vkCreatePipelineLayout(device, &layout, NULL, &pipelines.layout));

    pipelines.g_buffer = create_g_buffer(device, pipelines.layout);
    pipelines.encode = create_compute(device, pipelines.layout, SHADER_FOLDER "/encode.comp.spv");
    pipelines.composite =
        create_compute(device, pipelines.layout, SHADER_FOLDER "/composite.comp.spv");
    if (trains) {
        pipelines.trace = create_compute(device, pipelines.layout, SHADER_FOLDER "/trace.comp.spv");
        pipelines.adam = create_compute(device, pipelines.layout, SHADER_FOLDER "/adam.comp.spv");
    }
    return pipelines;
}

void pipelines_destroy(VkDevice device, const pipeline_set *pipelines)
{
    vkDestroyPipeline(device, pipelines->adam, NULL);
    vkDestroyPipeline(device, pipelines->trace, NULL);
    vkDestroyPipeline(device, pipelines->composite, NULL);
    vkDestroyPipeline(device, pipelines->encode, NULL);
    vkDestroyPipeline(device, pipelines->g_buffer, NULL);
    vkDestroyPipelineLayout(device, pipelines->layout, NULL);
    vkDestroyDescriptorSetLayout(device, pipelines->bindings, NULL);
}
