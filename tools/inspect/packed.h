/* One shape with packed operands in buffers of their own, as every command has them. */
#ifndef TILEGEMM_INSPECT_PACKED_H
#define TILEGEMM_INSPECT_PACKED_H

#include "cli/options.h"

/* The problem for that M alone, with no workspace limit. It promises 16-byte alignment where that
 * holds, which depends on the types, batches and groups that `problem` already has. */
tg_problem packed_problem(tg_problem problem, cli_shape shape, cli_layout layout);

/* Elements from one packed matrix B to the next. */
int64_t packed_b_stride(const tg_problem *problem);

/* Gives the explanation of such a problem's schedule, which the caller releases, and within it the
 * interval that runs the packed operands. It says on stderr which kernels a self-check dropped. */
cli_exit packed_explain(const tg_schedule *schedule, const tg_problem *problem,
                        json_t **explanation, json_t **kernel);

#endif
