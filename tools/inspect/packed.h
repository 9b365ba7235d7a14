/* One shape with packed operands in buffers of their own: what `plan` explains and `bench` times.
 */
#ifndef TILEGEMM_INSPECT_PACKED_H
#define TILEGEMM_INSPECT_PACKED_H

#include "cli/options.h"

/* For that M alone, with no workspace limit. It promises 16-byte alignment where that holds. */
tg_problem packed_problem(cli_shape shape, tg_type in_type, tg_type out_type, cli_layout layout);

/* Gives the explanation of such a problem's schedule, which the caller releases, and within it the
 * interval that runs the packed operands. */
cli_exit packed_explain(const tg_schedule *schedule, const tg_problem *problem,
                        json_t **explanation, json_t **kernel);

#endif
