/* Our own kernels as contenders. */
#ifndef TILEGEMM_BENCH_KERNEL_CONTENDER_H
#define TILEGEMM_BENCH_KERNEL_CONTENDER_H

#include "bench/contender.h"

/* A workload on the device, shared by our contenders. Set the first three members. */
typedef struct device_operands {
    tg_device *device;
    const workload *work;
    const tg_tuning *tuning;                 /* For the planner's choice, or NULL. */
    tg_buffer *buffers[TG_OPERAND_COUNT][2]; /* A and B by tg_layout; others have the first. */
    bool holds_twin; /* The inputs have been replaced with those of the workload's exact twin. */
} device_operands;

/* Makes room for a layout's operands. It is quick, and needs no values. */
cli_exit device_operands_reserve(device_operands *operands, cli_layout layout);

/* Copies the workload's values into all that was reserved. */
cli_exit device_operands_upload(const device_operands *operands);
void device_operands_release(device_operands *operands);

/* Plans `kernel`, which is "auto" or as in tg_problem, for operands reserved in that layout. The
 * operands and the kernel's text must outlive the contender. */
cli_exit kernel_contender_create(device_operands *operands, cli_layout layout, const char *kernel,
                                 contender **entrant);

/* The problem that kernel_contender_create plans. */
tg_problem kernel_contender_problem(const workload *work, cli_layout layout, const char *kernel);

#endif
