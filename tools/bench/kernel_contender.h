/* Our own kernels as contenders. */
#ifndef TILEGEMM_BENCH_KERNEL_CONTENDER_H
#define TILEGEMM_BENCH_KERNEL_CONTENDER_H

#include "bench/contender.h"
#include "inspect/planning.h"

/* A workload and its buffers on the device, shared by our contenders. Set all but the buffers. */
typedef struct device_operands {
    tg_device *device;
    const tg_tuning *tuning; /* For the planner's choice, or NULL. */
    double limit_seconds;    /* For one submission. */
    planning_options planning;
    workload work;
    tg_buffer *buffers[TG_OPERAND_COUNT][2]; /* A and B by tg_layout; others have the first. */
} device_operands;

/* Makes room for a layout's operands. It is quick, and needs no values. */
cli_exit device_operands_reserve(device_operands *operands, cli_layout layout);

/* Releases the workload too. */
void device_operands_release(device_operands *operands);

/* Plans `kernel`, which is "auto" or as in tg_problem, for operands reserved in that layout. The
 * operands and the kernel's text must outlive `*entrant`, which is set whatever the outcome. */
cli_exit kernel_contender_create(device_operands *operands, cli_layout layout, const char *kernel,
                                 contender **entrant);

/* The same for a network's layers, each as a product of its own with the planner's choice. */
cli_exit kernel_contender_of_layers(device_operands *operands, contender **entrant);

#endif
