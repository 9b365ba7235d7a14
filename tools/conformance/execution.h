/* A subcase while it runs: what subcase_run.c sends and fetches, and subcase_judge.c judges. */
#ifndef TILEGEMM_CONFORMANCE_EXECUTION_H
#define TILEGEMM_CONFORMANCE_EXECUTION_H

#include "conformance/reference.h"
#include "conformance/subcase.h"

typedef struct operand_image {
    uint64_t size;           /* 0: the operand has no image. */
    uint64_t offset, extent; /* Of the operand within it. */
    unsigned char *sent, *fetched;
    unsigned char *first_result; /* Of a result: the image after the first run. */
} operand_image;

/* A result by its rows, whatever its layout. They are counted on through the batches. */
typedef struct result_rows {
    tg_operand operand;
    operand_shape shape;
    bool is_transposed;
    int64_t count, in_batch, columns;
} result_rows;

result_rows rows_of_result(const product_subcase *subcase, tg_operand operand);

typedef struct execution {
    device_harness *harness;
    const product_subcase *subcase;
    subcase_finding *finding;
    tg_error error;
    tg_plan *plan;
    tg_dispatch dispatch;
    const char *kernel; /* That the plan runs. */
    operand_image images[TG_OPERAND_COUNT];
    result_rows d, kept, sums; /* The last two have none unless the product writes them. */
    bool *is_written; /* For each row of D in each batch. One of no group or expert is not. */
    reference_value *expected; /* Room for a row. */
} execution;

/* Each judge fills in the finding if it fails. The first also finds which rows are written, which
 * the other judges need. */
bool matches_reference(execution *run);
bool wrote_only_its_outputs(execution *run);
bool repeats_first_result(execution *run);

/* For DATA_REPEATING_ROWS. `known` is the baseline's packed D. */
bool repeats_rows(execution *run, const unsigned char *known);

#endif
