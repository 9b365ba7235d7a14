/* A subcase while it runs: what subcase_run.c sends and fetches, and subcase_judge.c judges. */
#ifndef TILEGEMM_CONFORMANCE_EXECUTION_H
#define TILEGEMM_CONFORMANCE_EXECUTION_H

#include "conformance/subcase.h"

typedef struct operand_image {
    uint64_t size;           /* 0: the operand has no image. */
    uint64_t offset, extent; /* Of the operand within it. */
    unsigned char *sent, *fetched;
} operand_image;

typedef struct execution {
    device_harness *harness;
    const product_subcase *subcase;
    subcase_finding *finding;
    tg_error error;
    tg_plan *plan;
    tg_dispatch dispatch;
    const char *kernel; /* That the plan runs. */
    operand_image images[TG_OPERAND_COUNT];
    operand_shape d;
    unsigned char *first_result; /* D's image after the first run. */
    bool *is_written;            /* For each row of each batch. One of no group or expert is not. */
} execution;

/* Each judge fills in the finding if it fails. The first also finds which rows are written, which
 * the other judges need. */
bool matches_reference(execution *run);
bool wrote_only_its_outputs(execution *run);
bool repeats_first_result(execution *run);

/* For DATA_REPEATING_ROWS. `known` is the baseline's packed D. */
bool repeats_rows(execution *run, const unsigned char *known);

#endif
