/* A trial is one product, described fully enough to be run again anywhere: its problem, its
 * dispatch, where its operands lie and what they hold. */
#ifndef TILEGEMM_CONFORMANCE_TRIAL_H
#define TILEGEMM_CONFORMANCE_TRIAL_H

#include "conformance/harness.h"

#include <stdbool.h>

enum { KERNEL_NAME_SIZE = 192, DESCRIPTION_SIZE = 1280 };

typedef enum trial_data {
    DATA_SMALL_INTEGERS, /* Exact sums: any misplaced term shows. */
    DATA_ALL_BITS,       /* Reals in [-1, 1) and integers of any size: any lost precision shows. */
    DATA_TIES,           /* Exact sums with too many digits for a 16-bit D. */
    DATA_NON_FINITE,     /* Small integers, with a few infinities and NaNs. */
    DATA_SUBNORMAL,      /* Small integers, but A's are in units of the least f16. */
    DATA_LARGEST,        /* Integers near their limits, so that a long sum wraps. */
    DATA_KIND_COUNT
} trial_data;

typedef struct product_trial {
    tg_problem problem;            /* Without its kernel, so that a trial can be copied. */
    char kernel[KERNEL_NAME_SIZE]; /* Empty for the planner's choice. */
    bool whole_name;               /* It leaves the planner no key to fill in. */
    tg_dispatch dispatch;          /* Without its memory. */
    uint64_t offsets[ROLE_COUNT];  /* Bytes from the start of each image to its operand. */
    bool in_place;                 /* C is D. They must have the same type and strides. */
    bool omit_unused;              /* Operands that go unused are null, rather than poison. */
    trial_data data;
    uint64_t data_seed;
} product_trial;

/* An operand as it lies in memory: batches of lines of consecutive elements. */
typedef struct operand_shape {
    tg_type type;
    int64_t element_bytes;
    int64_t batches, lines, length;
    int64_t batch_stride, line_stride; /* In elements. */
    uint64_t bytes;                    /* From its first element to its last. */
} operand_shape;

/* For any role but the workspace. */
operand_shape trial_operand(const product_trial *trial, operand_role role);

/* NULL for the roles that have no strides. */
tg_matrix *dispatch_matrix(tg_dispatch *dispatch, operand_role role);
tg_span *dispatch_span(tg_dispatch *dispatch, operand_role role);

/* Writes the elements of an input, and nothing between them. */
void trial_fill(const product_trial *trial, operand_role role, void *first_element);

/* Types, layouts and epilogue, such as "f16*f16->f32 nt c=bf16 relu". */
void problem_describe(const tg_problem *problem, char *text, size_t size);
void trial_describe(const product_trial *trial, char text[DESCRIPTION_SIZE]);

/* What went wrong. */
typedef struct trial_finding {
    tg_status status; /* TG_OK if every call succeeded, and the fault is in the result. */
    char text[DESCRIPTION_SIZE];
} trial_finding;

/* Plans the product and runs it twice. It passes if every element of D is within the reference's
 * range, no other byte of any image has changed, and both runs give the same bits. */
bool trial_run(device_harness *harness, const product_trial *trial, trial_finding *finding);

#endif
