/* A problem in words, and as the members that every command's JSON gives it. */
#ifndef TILEGEMM_INSPECT_DESCRIPTION_H
#define TILEGEMM_INSPECT_DESCRIPTION_H

#include "cli/report.h"

#define CPU_NOTE "This device is a CPU, so the figures say nothing about a GPU."

/* Its form, such as "f16 in, f32 out" or "f16 by s4 in, f16 scales for each 32x1 of B, f32 out". */
cli_text describe_form(const tg_problem *problem);

/* The part of that for a network or a convolution, with its leading comma; or "". */
cli_text describe_layers(const tg_problem *problem);

/* Its epilogue and batches, as far as its form does not imply them, with a leading comma; or "". */
cli_text describe_extras(const tg_problem *problem);

/* In one product at max_m, with all its batches, counting a multiply and an add as two. */
double describe_operations(const tg_problem *problem);

/* What 10^9 operations a second on such an A are called. */
const char *describe_speed_unit(tg_type a_type);

/* Adds the "version" of the library, and the "date" in UTC as ISO 8601 writes it. Returns it. */
json_t *describe_origin(json_t *measurement);

/* Its shape at max_m, layout and form, and then `more`, which it takes over. NULL if `more` is. */
json_t *describe_as_json(const tg_problem *problem, json_t *more);

#endif
