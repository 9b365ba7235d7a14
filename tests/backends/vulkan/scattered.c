#include "backends/vulkan/scattered.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct scattered_harness {
    guarded_harness guarded; /* Holds the operands as the subcase laid them out. */
    const product_subcase *subcase;
    scattered_strides strides;
    device_harness *runner;
} scattered_harness;

typedef struct scattered_operand {
    operand_shape near, far;
    unsigned char *near_first, *far_first;
    unsigned char *reserved;
    uint64_t reserved_size;
    shared_pages *lines;
} scattered_operand;

bool can_scatter(const vulkan_app *app)
{
    guarded_memory probe = guarded_create(app, 1);
    const bool same = probe.span.address == (uintptr_t)probe.bytes;
    guarded_destroy(app, &probe);
    return same;
}

static unsigned char *line_at(const operand_shape *shape, unsigned char *first, int64_t line)
{
    return first + operand_line_start(shape, line);
}

static scattered_operand scatter(const scattered_harness *harness, tg_operand role,
                                 tg_matrix *matrix)
{
    const uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    product_subcase subcase = *harness->subcase;
    scattered_operand operand = {.near = subcase_operand(&subcase, role),
                                 .near_first = (unsigned char *)matrix->memory.address};
    matrix->leading_dimension = harness->strides.line + operand.near.line_stride % STRIDE_UNIT;
    if (operand.near.batch_stride != 0) {
        matrix->batch_stride = harness->strides.batch + operand.near.batch_stride % STRIDE_UNIT;
    }
    *dispatch_matrix(&subcase.dispatch, role) = *matrix;
    operand.far = subcase_operand(&subcase, role);

    operand.reserved_size = operand.far.bytes + 2 * page;
    operand.reserved = address_space_reserve(operand.reserved_size);
    const int64_t line_count = operand.far.batches * operand.far.lines;
    operand.lines = calloc((size_t)line_count, sizeof *operand.lines);
    app_require(operand.reserved && operand.lines, "reserving terabytes of address space");
    if (role != TG_OPERAND_D) { /* An input's padding may be read. */
        app_require(mprotect(operand.reserved, operand.reserved_size, PROT_READ) == 0, "mprotect");
    }
    operand.far_first = operand.reserved + matrix->memory.address % page;
    matrix->memory = (tg_span){(uintptr_t)operand.far_first, operand.far.bytes};

    const uint64_t line_bytes = operand.far.line_bytes;
    for (int64_t line = 0; line < line_count; line++) {
        unsigned char *start = line_at(&operand.far, operand.far_first, line);
        const uint64_t lead = (uintptr_t)start % page;
        operand.lines[line] = pages_share(harness->guarded.app, start - lead,
                                          (lead + line_bytes + page - 1) / page * page);
        memcpy(start, line_at(&operand.near, operand.near_first, line), line_bytes);
    }
    return operand;
}

static void gather(const vulkan_app *app, const scattered_operand *operand)
{
    for (int64_t line = 0; line < operand->far.batches * operand->far.lines; line++) {
        memcpy(line_at(&operand->near, operand->near_first, line),
               line_at(&operand->far, operand->far_first, line), operand->far.line_bytes);
        pages_unshare(app, operand->lines[line]);
    }
    free(operand->lines);
    munmap(operand->reserved, operand->reserved_size);
}

static tg_status run_scattered(device_harness *base, const tg_plan *plan,
                               const tg_dispatch *dispatch, tg_error *error)
{
    const scattered_harness *harness = (scattered_harness *)base;
    tg_dispatch far = *dispatch;
    scattered_operand operands[TG_OPERAND_COUNT];
    int count = 0;
    operands[count++] = scatter(harness, TG_OPERAND_A, &far.a);
    operands[count++] = scatter(harness, TG_OPERAND_B, &far.b);
    operands[count++] = scatter(harness, TG_OPERAND_D, &far.d);
    if (harness->subcase->in_place) {
        far.c = far.d;
    } else if (far.beta != 0) {
        operands[count++] = scatter(harness, TG_OPERAND_C, &far.c);
    }
    const tg_status status = harness->runner->run(harness->runner, plan, &far, error);
    for (int i = 0; i < count; i++) {
        gather(harness->guarded.app, &operands[i]);
    }
    return status;
}

bool scattered_subcase_passes(guarded_harness *runner, const product_subcase *subcase,
                              scattered_strides strides)
{
    scattered_harness harness = {guarded_harness_create(runner->app), subcase, strides,
                                 &runner->base};
    harness.guarded.base.run = run_scattered;
    const bool passed = subcase_passes(&harness.guarded.base, subcase);
    guarded_harness_destroy(&harness.guarded);
    return passed;
}
