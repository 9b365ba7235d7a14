#define _GNU_SOURCE /* MAP_ANONYMOUS and MAP_NORESERVE */
#include "backends/vulkan/guarded.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Wide enough for an access that is whole tiles out. */
enum { GUARD_BYTES = 16 << 20 };

/* ---- Memory -------------------------------------------------------------------------------- */

unsigned char *address_space_reserve(uint64_t size)
{
    void *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

static uint32_t coherent_type(const vulkan_app *app, uint32_t allowed)
{
    VkPhysicalDeviceMemoryProperties memory;
    app->GetPhysicalDeviceMemoryProperties(app->context.physical_device, &memory);
    uint32_t type = 0;
    while (type < memory.memoryTypeCount &&
           !((allowed >> type & 1) &&
             (memory.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT))) {
        type++;
    }
    app_require(type < memory.memoryTypeCount, "finding a coherent type for imported memory");
    return type;
}

shared_pages pages_share(const vulkan_app *app, unsigned char *pages, uint64_t size)
{
    app_require(mprotect(pages, size, PROT_READ | PROT_WRITE) == 0, "mprotect");
    VkDevice device = app->context.device;
    const VkExternalMemoryHandleTypeFlagBits handle_type =
        VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
    shared_pages shared;
    const VkExternalMemoryBufferCreateInfo external = {
        VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL, handle_type};
    const VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                       .pNext = &external,
                                       .size = size,
                                       .usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    APP_CHECK(app->CreateBuffer(device, &buffer, NULL, &shared.buffer));

    VkMemoryRequirements needs;
    app->GetBufferMemoryRequirements(device, shared.buffer, &needs);
    VkMemoryHostPointerPropertiesEXT host = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    APP_CHECK(app->GetMemoryHostPointerPropertiesEXT(device, handle_type, pages, &host));
    const VkImportMemoryHostPointerInfoEXT import = {
        VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, NULL, handle_type, pages};
    const VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, &import,
                                             VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT, 0};
    const VkMemoryAllocateInfo allocation = {
        VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, size,
        coherent_type(app, needs.memoryTypeBits & host.memoryTypeBits)};
    APP_CHECK(app->AllocateMemory(device, &allocation, NULL, &shared.memory));
    APP_CHECK(app->BindBufferMemory(device, shared.buffer, shared.memory, 0));

    const VkBufferDeviceAddressInfo address = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, NULL,
                                               shared.buffer};
    shared.address = app->GetBufferDeviceAddress(device, &address);
    return shared;
}

void pages_unshare(const vulkan_app *app, shared_pages shared)
{
    app->DestroyBuffer(app->context.device, shared.buffer, NULL);
    app->FreeMemory(app->context.device, shared.memory, NULL);
}

guarded_memory guarded_create(const vulkan_app *app, uint64_t size)
{
    const uint64_t host_page = (uint64_t)sysconf(_SC_PAGESIZE);
    const uint64_t page = app->import_alignment > host_page ? app->import_alignment : host_page;
    const uint64_t open_size = (size + page - 1) / page * page;
    guarded_memory memory = {.reserved_size = GUARD_BYTES + open_size + GUARD_BYTES};
    memory.reserved = address_space_reserve(memory.reserved_size);
    app_require(memory.reserved != NULL, "mmap");
    unsigned char *pages = memory.reserved + GUARD_BYTES - (uintptr_t)memory.reserved % page;
    memory.shared = pages_share(app, pages, open_size);
    memory.bytes = pages + open_size - size;
    memory.span = (tg_span){memory.shared.address + open_size - size, size};
    return memory;
}

void guarded_destroy(const vulkan_app *app, guarded_memory *memory)
{
    if (memory->reserved != NULL) {
        pages_unshare(app, memory->shared);
        munmap(memory->reserved, memory->reserved_size);
    }
    *memory = (guarded_memory){0};
}

/* ---- The harness --------------------------------------------------------------------------- */

static tg_status place(device_harness *base, tg_operand role, const void *image, uint64_t size,
                       uint64_t *address, tg_error *error)
{
    (void)error;
    guarded_harness *harness = (guarded_harness *)base;
    guarded_memory *memory = &harness->images[role];
    guarded_destroy(harness->app, memory);
    *memory = guarded_create(harness->app, size);
    memcpy(memory->bytes, image, size);
    *address = memory->span.address;
    return TG_OK;
}

static tg_status run(device_harness *base, const tg_plan *plan, const tg_dispatch *dispatch,
                     tg_error *error)
{
    return app_run(((guarded_harness *)base)->app, plan, dispatch, error);
}

static tg_status fetch(device_harness *base, tg_operand role, void *image, uint64_t size,
                       tg_error *error)
{
    (void)error;
    memcpy(image, ((guarded_harness *)base)->images[role].bytes, size);
    return TG_OK;
}

guarded_harness guarded_harness_create(const vulkan_app *app)
{
    return (guarded_harness){.base = {app->device, place, run, fetch}, .app = app};
}

void guarded_harness_destroy(guarded_harness *harness)
{
    for (tg_operand role = 0; role < TG_OPERAND_COUNT; role++) {
        guarded_destroy(harness->app, &harness->images[role]);
    }
}

/* ---- Reporting ----------------------------------------------------------------------------- */

static char fault_report[DESCRIPTION_SIZE + 64];
static size_t fault_report_length;

/* A CPU device faults on a thread of the driver's, from which cmocka's handler cannot jump back. */
static void on_fault(int signal_number)
{
    (void)signal_number;
    const ssize_t written = write(STDERR_FILENO, fault_report, fault_report_length);
    (void)written;
    _exit(EXIT_FAILURE);
}

void blame_faults_on(const product_subcase *subcase)
{
    char description[DESCRIPTION_SIZE];
    subcase_describe(subcase, description);
    snprintf(fault_report, sizeof fault_report, "FAILED: a memory fault\n  product: %s\n",
             description);
    fault_report_length = strlen(fault_report);
    const struct sigaction action = {.sa_handler = on_fault};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
}

bool subcase_passes(device_harness *harness, const product_subcase *subcase)
{
    blame_faults_on(subcase);
    subcase_finding finding;
    const bool right = subcase_run(harness, subcase, &finding);
    if (validation_take_message_count() == 0 && right) {
        return true;
    }
    char description[DESCRIPTION_SIZE];
    subcase_describe(subcase, description);
    fprintf(stderr, "FAILED: %s\n  product: %s\n", right ? "validation" : finding.text,
            description);
    return false;
}

bool subcases_pass(device_harness *harness, const conformance_case *which, uint64_t seed)
{
    for (int i = 0; i < which->subcase_count; i++) {
        const product_subcase subcase = case_subcase(which, seed, i);
        if (!subcase_passes(harness, &subcase)) {
            return false;
        }
    }
    return true;
}
