#include "backends/vulkan/vulkan_app.h"

#include "support/testing.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_DEVICES = 16, MAX_QUEUE_FAMILIES = 16, MAX_EXTENSIONS = 1024 };

static const char *const validation_layer = "VK_LAYER_KHRONOS_validation";
static const char *const host_memory_extension = VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME;

static _Noreturn void skip_program(const char *reason)
{
    printf("skipped: %s\n", reason);
    exit(EXIT_SKIPPED);
}

/* ---- The instance -------------------------------------------------------------------------- */

PFN_vkGetInstanceProcAddr loader_entry_point(void)
{
    static PFN_vkGetInstanceProcAddr entry_point;
    if (entry_point == NULL) {
        void *loader = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
        if (loader == NULL) {
            skip_program(dlerror());
        }
        void *symbol = dlsym(loader, "vkGetInstanceProcAddr");
        memcpy((void *)&entry_point, (const void *)&symbol, sizeof entry_point);
    }
    return entry_point;
}

#define INSTANCE_FUNCTION(instance, name) ((PFN_vk##name)loader_entry_point()(instance, "vk" #name))

static atomic_int message_count;

static VKAPI_ATTR VkBool32 VKAPI_CALL on_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                 VkDebugUtilsMessageTypeFlagsEXT types,
                                                 const VkDebugUtilsMessengerCallbackDataEXT *data,
                                                 void *user)
{
    (void)severity;
    (void)types;
    (void)user;
    /* The loader remarks on the machine's other drivers, which says nothing about this program. */
    if (data->pMessageIdName == NULL || strcmp(data->pMessageIdName, "Loader Message") != 0) {
        fprintf(stderr, "validation: %s\n", data->pMessage);
        message_count++;
    }
    return VK_FALSE;
}

int validation_take_message_count(void)
{
    return atomic_exchange(&message_count, 0);
}

VkResult validated_instance_create(const VkInstanceCreateInfo *info, VkInstance *instance,
                                   VkDebugUtilsMessengerEXT *messenger)
{
    const VkBool32 on = VK_TRUE;
    const VkBool32 off = VK_FALSE;
    const VkLayerSettingEXT settings[] = {
        {validation_layer, "validate_sync", VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &on},
        {validation_layer, "thread_safety", VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &on},
        {validation_layer, "enable_message_limit", VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &off}};
    const VkLayerSettingsCreateInfoEXT settings_info = {
        VK_STRUCTURE_TYPE_LAYER_SETTINGS_CREATE_INFO_EXT, info->pNext,
        sizeof settings / sizeof settings[0], settings};
    VkDebugUtilsMessengerCreateInfoEXT messenger_info = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .pNext = &settings_info,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = on_message};

    const char *extensions[16] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                  VK_EXT_LAYER_SETTINGS_EXTENSION_NAME};
    app_require(info->enabledExtensionCount <= 14, "room for the instance's extensions");
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
        extensions[2 + i] = info->ppEnabledExtensionNames[i];
    }
    VkInstanceCreateInfo validated = *info;
    validated.pNext = &messenger_info;
    validated.enabledLayerCount = 1;
    validated.ppEnabledLayerNames = &validation_layer;
    validated.enabledExtensionCount += 2;
    validated.ppEnabledExtensionNames = extensions;
    const VkResult result = INSTANCE_FUNCTION(NULL, CreateInstance)(&validated, NULL, instance);
    if (result == VK_ERROR_LAYER_NOT_PRESENT || result == VK_ERROR_EXTENSION_NOT_PRESENT) {
        skip_program("no VK_LAYER_KHRONOS_validation with VK_EXT_layer_settings is installed");
    }
    if (result == VK_SUCCESS) {
        messenger_info.pNext = NULL;
        APP_CHECK(INSTANCE_FUNCTION(*instance, CreateDebugUtilsMessengerEXT)(
            *instance, &messenger_info, NULL, messenger));
    }
    return result;
}

void validated_instance_destroy(VkInstance instance, VkDebugUtilsMessengerEXT messenger)
{
    INSTANCE_FUNCTION(instance, DestroyDebugUtilsMessengerEXT)(instance, messenger, NULL);
    INSTANCE_FUNCTION(instance, DestroyInstance)(instance, NULL);
}

/* ---- Choosing a device --------------------------------------------------------------------- */

static bool imports_host_memory(const vulkan_app *app, VkPhysicalDevice device)
{
    static VkExtensionProperties extensions[MAX_EXTENSIONS];
    uint32_t count = MAX_EXTENSIONS;
    APP_CHECK(app->EnumerateDeviceExtensionProperties(device, NULL, &count, extensions));
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(extensions[i].extensionName, host_memory_extension) == 0) {
            return true;
        }
    }
    return false;
}

static int preference(VkPhysicalDeviceType type)
{
    return type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 2 : type != VK_PHYSICAL_DEVICE_TYPE_CPU;
}

static void choose_device(vulkan_app *app)
{
    VkPhysicalDevice devices[MAX_DEVICES];
    uint32_t count = MAX_DEVICES;
    if (app->EnumeratePhysicalDevices(app->context.instance, &count, devices) < 0) {
        count = 0;
    }
    int best = -1;
    for (uint32_t i = 0; i < count; i++) {
        if (!imports_host_memory(app, devices[i])) {
            continue;
        }
        VkPhysicalDeviceExternalMemoryHostPropertiesEXT host = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT};
        VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                           .pNext = &host};
        app->GetPhysicalDeviceProperties2(devices[i], &all);
        if (all.properties.apiVersion >= VK_API_VERSION_1_3 &&
            preference(all.properties.deviceType) > best) {
            best = preference(all.properties.deviceType);
            app->context.physical_device = devices[i];
            app->properties = all.properties;
            app->import_alignment = host.minImportedHostPointerAlignment;
        }
    }
    if (best < 0) {
        validated_instance_destroy(app->context.instance, app->messenger);
        skip_program("no Vulkan 1.3 device has VK_EXT_external_memory_host");
    }
}

static void choose_queue(vulkan_app *app)
{
    static const float priority = 1;
    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t count = MAX_QUEUE_FAMILIES;
    app->GetPhysicalDeviceQueueFamilyProperties(app->context.physical_device, &count, families);
    uint32_t family = 0;
    while (family < count && !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT)) {
        family++;
    }
    app_require(family < count, "finding a compute queue");
    app->queue_info = (VkDeviceQueueCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                                .queueFamilyIndex = family,
                                                .queueCount = 1,
                                                .pQueuePriorities = &priority};
}

void app_start(vulkan_app *app)
{
    *app = (vulkan_app){.context = TG_VULKAN_CONTEXT_INIT};
    app->context.get_instance_proc_addr = loader_entry_point();
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = app->context.api_version};
    const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                       .pApplicationInfo = &application};
    const VkResult result =
        validated_instance_create(&info, &app->context.instance, &app->messenger);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
        skip_program("no Vulkan driver is installed");
    }
    APP_CHECK(result);
#define APP_LOAD(name) app->name = INSTANCE_FUNCTION(app->context.instance, name);
    APP_FUNCTIONS(APP_LOAD)
#undef APP_LOAD
    choose_device(app);
    choose_queue(app);
    printf("on %s\n", app->properties.deviceName);
}

int app_stop(vulkan_app *app, int failures)
{
    app_close(app);
    validated_instance_destroy(app->context.instance, app->messenger);
    return failures + validation_take_message_count() > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

_Noreturn void app_skip(vulkan_app *app, const char *reason)
{
    app_stop(app, 0);
    skip_program(reason);
}

/* ---- The device ---------------------------------------------------------------------------- */

VkDeviceCreateInfo app_create_info(const vulkan_app *app)
{
    return (VkDeviceCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &app->queue_info,
                                .enabledExtensionCount = 1,
                                .ppEnabledExtensionNames = &host_memory_extension};
}

tg_status app_open(vulkan_app *app, const VkDeviceCreateInfo *info, tg_error *error)
{
    APP_CHECK(app->CreateDevice(app->context.physical_device, info, NULL, &app->context.device));
    app->GetDeviceQueue(app->context.device, app->queue_info.queueFamilyIndex, 0, &app->queue);
    tg_vulkan_context context = app->context;
    context.create_info = info;
    return tg_vulkan_import(&context, &app->device, error);
}

void app_open_extended(vulkan_app *app)
{
    VkDeviceCreateInfo info = app_create_info(app);
    tg_vulkan_additions *additions = NULL;
    tg_error error = TG_ERROR_INIT;
    app_require(tg_vulkan_extend_create_info(&app->context, &info, &additions, &error) == TG_OK &&
                    app_open(app, &info, &error) == TG_OK,
                error.message);
    tg_vulkan_additions_destroy(additions);
}

void app_close(vulkan_app *app)
{
    tg_device_destroy(app->device);
    app->DestroyDevice(app->context.device, NULL);
    app->device = NULL;
    app->context.device = VK_NULL_HANDLE;
}

/* ---- Commands ------------------------------------------------------------------------------ */

app_commands app_begin(const vulkan_app *app)
{
    app_commands commands;
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = app->queue_info.queueFamilyIndex};
    APP_CHECK(app->CreateCommandPool(app->context.device, &pool, NULL, &commands.pool));
    const VkCommandBufferAllocateInfo buffer = {.sType =
                                                    VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                .commandPool = commands.pool,
                                                .commandBufferCount = 1};
    APP_CHECK(app->AllocateCommandBuffers(app->context.device, &buffer, &commands.buffer));
    const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    APP_CHECK(app->BeginCommandBuffer(commands.buffer, &begin));
    return commands;
}

void app_finish(const vulkan_app *app, app_commands commands)
{
    const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                     VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
    app->CmdPipelineBarrier(commands.buffer, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                            VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
    APP_CHECK(app->EndCommandBuffer(commands.buffer));
    const VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                 .commandBufferCount = 1,
                                 .pCommandBuffers = &commands.buffer};
    APP_CHECK(app->QueueSubmit(app->queue, 1, &submit, VK_NULL_HANDLE));
    APP_CHECK(app->QueueWaitIdle(app->queue));
    app->DestroyCommandPool(app->context.device, commands.pool, NULL);
}

tg_status app_run(const vulkan_app *app, const tg_plan *plan, const tg_dispatch *dispatch,
                  tg_error *error)
{
    const app_commands commands = app_begin(app);
    const tg_status status = tg_vulkan_record(plan, commands.buffer, dispatch, error);
    app_finish(app, commands);
    return status;
}
