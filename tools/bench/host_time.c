/* Measures the library's own time on the host: recording a dispatch, and making a schedule. */
#include "bench/race.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tilegemm/vulkan.h>

enum { ROUNDS = 15, RECORDS_A_ROUND = 20000, SCHEDULES_A_ROUND = 100, SIDE = 4096 };

static void print_timing(const char *what, const char *where, double *samples)
{
    const timing seconds = timing_of(samples, ROUNDS);
    printf("%9.3f %9.3f %9.3f  %s %s\n", seconds.median * 1e6, seconds.least * 1e6,
           seconds.most * 1e6, what, where);
}

/* Every M, no promise of alignment and the whole epilogue: the most that can be asked. */
static tg_problem widest_problem(void)
{
    tg_problem problem = TG_PROBLEM_INIT;
    problem.n = problem.k = SIDE;
    problem.b_layout = TG_COLUMN_MAJOR;
    problem.c_type = problem.bias_type = TG_TYPE_F32;
    problem.activation = TG_ACTIVATION_RELU;
    problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
    return problem;
}

/* ---- Scheduling ---------------------------------------------------------------------------- */

static cli_exit time_scheduling(const tg_profile *profile, const char *name)
{
    const tg_problem problem = widest_problem();
    tg_error error = TG_ERROR_INIT;
    double samples[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        const double start = host_seconds();
        for (int i = 0; i < SCHEDULES_A_ROUND; i++) {
            tg_schedule *schedule = NULL;
            CLI_TRY(cli_check(tg_schedule_create(profile, &problem, &schedule, &error), &error));
            tg_schedule_destroy(schedule);
        }
        samples[round] = (host_seconds() - start) / SCHEDULES_A_ROUND;
    }
    print_timing("schedule every M for", name, samples);
    return CLI_SUCCESS;
}

static cli_exit time_built_in_profiles(void)
{
    const char *name = NULL;
    for (uint32_t i = 0; (name = tg_profile_builtin_name(i)) != NULL; i++) {
        tg_error error = TG_ERROR_INIT;
        tg_profile *profile = NULL;
        CLI_TRY(cli_check(tg_profile_from_name(name, &profile, &error), &error));
        const cli_exit status = time_scheduling(profile, name);
        tg_profile_destroy(profile);
        CLI_TRY(status);
    }
    return CLI_SUCCESS;
}

/* ---- A device whose vkCmd functions do nothing, so that the driver's share is left out ------ */

static PFN_vkGetInstanceProcAddr real_instance_lookup;
static PFN_vkGetDeviceProcAddr real_device_lookup;

/* Stands in for any of them: those in use return nothing, and callers clean up their arguments. */
static VKAPI_ATTR void VKAPI_CALL do_nothing(void)
{
}

static bool is_command(const char *name)
{
    return strncmp(name, "vkCmd", strlen("vkCmd")) == 0;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL device_lookup(VkDevice device, const char *name)
{
    return is_command(name) ? do_nothing : real_device_lookup(device, name);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL instance_lookup(VkInstance instance,
                                                                const char *name)
{
    if (strcmp(name, "vkGetDeviceProcAddr") == 0) {
        return (PFN_vkVoidFunction)device_lookup;
    }
    return is_command(name) ? do_nothing : real_instance_lookup(instance, name);
}

#define VULKAN(context, name) ((PFN_##name)real_instance_lookup((context)->instance, #name))

static cli_exit find_physical_device(tg_vulkan_context *context, int64_t index)
{
    void *loader = dlopen("libvulkan.so.1", RTLD_NOW);
    if (loader == NULL) {
        return CLI_REFUSE("%s", dlerror());
    }
    void *entry = dlsym(loader, "vkGetInstanceProcAddr");
    memcpy((void *)&real_instance_lookup, (const void *)&entry, sizeof entry);
    const VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = context->api_version};
    const VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                       .pApplicationInfo = &application};
    if (VULKAN(context, vkCreateInstance)(&info, NULL, &context->instance) != VK_SUCCESS) {
        return CLI_REFUSE("cannot create a Vulkan instance");
    }
    real_device_lookup = VULKAN(context, vkGetDeviceProcAddr);
    context->get_instance_proc_addr = instance_lookup;

    enum { MAX_DEVICES = 64 };
    VkPhysicalDevice devices[MAX_DEVICES];
    uint32_t count = MAX_DEVICES;
    if (VULKAN(context, vkEnumeratePhysicalDevices)(context->instance, &count, devices) < 0 ||
        index >= count) {
        return CLI_REFUSE("there is no device vulkan:%" PRId64, index);
    }
    context->physical_device = devices[index];
    return CLI_SUCCESS;
}

static cli_exit import_device(tg_vulkan_context *context, tg_device **device)
{
    const float priority = 1; /* The queue is never used, so any family will do. */
    const VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueCount = 1, .pQueuePriorities = &priority};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue};
    tg_error error = TG_ERROR_INIT;
    tg_vulkan_additions *additions = NULL;
    CLI_TRY(cli_check(tg_vulkan_extend_create_info(context, &info, &additions, &error), &error));

    cli_exit status;
    if (VULKAN(context, vkCreateDevice)(context->physical_device, &info, NULL, &context->device) ==
        VK_SUCCESS) {
        context->create_info = &info;
        status = cli_check(tg_vulkan_import(context, device, &error), &error);
        context->create_info = NULL;
    } else {
        status = CLI_FAIL("cannot create a Vulkan device");
    }
    tg_vulkan_additions_destroy(additions);
    return status;
}

/* ---- Recording ----------------------------------------------------------------------------- */

/* Nothing runs, so no memory is behind the addresses and no driver behind the command buffer. */
static tg_span imaginary_span(uint64_t index)
{
    const uint64_t size = UINT64_C(1) << 36;
    return (tg_span){index * size, size};
}

static cli_exit time_recording(const tg_plan *plan, int64_t m)
{
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = m;
    dispatch.beta = 1;
    dispatch.a.memory = imaginary_span(1);
    dispatch.b.memory = imaginary_span(2);
    dispatch.c.memory = imaginary_span(3);
    dispatch.d.memory = imaginary_span(4);
    dispatch.bias = imaginary_span(5);
    dispatch.workspace = imaginary_span(6);
    VkCommandBuffer commands = (VkCommandBuffer)&dispatch;

    tg_error error = TG_ERROR_INIT;
    const char *kernel = NULL;
    CLI_TRY(cli_check(tg_plan_check(plan, &dispatch, &kernel, &error), &error));
    double samples[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        const double start = host_seconds();
        for (int i = 0; i < RECORDS_A_ROUND; i++) {
            CLI_TRY(cli_check(tg_vulkan_record(plan, commands, &dispatch, &error), &error));
        }
        samples[round] = (host_seconds() - start) / RECORDS_A_ROUND;
    }
    char what[48];
    snprintf(what, sizeof what, "record M = %" PRId64 " on", m);
    print_timing(what, kernel, samples);
    return CLI_SUCCESS;
}

static cli_exit time_all(tg_device *device, tg_plan **plan)
{
    const tg_problem problem = widest_problem();
    const tg_profile *profile = tg_device_profile(device);
    tg_error error = TG_ERROR_INIT;
    CLI_TRY(cli_check(tg_plan_create(device, &problem, plan, &error), &error));

    printf("Microseconds a call. N = K = %d, f16 in, layout nt, with C, bias and ReLU.\n\n", SIDE);
    printf("%9s %9s %9s\n", "median", "fastest", "slowest");
    for (int64_t m = 1; m <= SIDE; m *= 64) {
        CLI_TRY(time_recording(*plan, m));
    }
    CLI_TRY(time_scheduling(profile, tg_profile_name(profile)));
    return time_built_in_profiles();
}

static cli_exit run(tg_vulkan_context *context, int64_t index)
{
    tg_device *device = NULL;
    CLI_TRY(find_physical_device(context, index));
    CLI_TRY(import_device(context, &device));
    tg_plan *plan = NULL;
    const cli_exit status = time_all(device, &plan);
    tg_plan_destroy(plan);
    tg_device_destroy(device);
    return status;
}

int main(int argc, char **argv)
{
    int64_t index = 0;
    if (argc > 2 || (argc == 2 && cli_parse_size("device", argv[1], &index) != CLI_SUCCESS)) {
        return CLI_REFUSE("usage: tilegemm-host-time [N], to use the device vulkan:N");
    }
    tg_vulkan_context context = TG_VULKAN_CONTEXT_INIT;
    const cli_exit status = run(&context, index);
    if (context.device != VK_NULL_HANDLE) {
        VULKAN(&context, vkDestroyDevice)(context.device, NULL);
    }
    if (context.instance != VK_NULL_HANDLE) {
        VULKAN(&context, vkDestroyInstance)(context.instance, NULL);
    }
    return (int)status;
}
