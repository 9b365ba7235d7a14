/* A subcase is one product, described fully enough to be run again anywhere: its problem, its
 * dispatch, where its operands lie and what they hold. */
#ifndef TILEGEMM_CONFORMANCE_SUBCASE_H
#define TILEGEMM_CONFORMANCE_SUBCASE_H

#include "cli/random.h"
#include "cli/report.h"
#include "conformance/harness.h"
#include "conformance/storage.h"

#include <stdio.h>

enum { KERNEL_NAME_SIZE = 192, DESCRIPTION_SIZE = 1280 };
enum { ROW_KINDS = 13 }; /* A prime, so that each kind falls at every place in a tile. */

typedef enum subcase_data {
    DATA_SMALL_INTEGERS, /* Exact sums: any misplaced term shows. */
    DATA_ALL_BITS,       /* Reals in [-1, 1) and integers of any size: any lost precision shows. */
    DATA_TIES,           /* Exact sums with too many digits for a 16-bit D. */
    DATA_NON_FINITE,     /* Small integers, with a few infinities and NaNs. */
    DATA_SUBNORMAL,      /* Small integers, but A's are in units of the least f16. */
    DATA_LARGEST,        /* Integers near their limits, so that a long sum wraps; positive fp8. */
    DATA_TINY_SCALES, /* Exact sums, of integers of any size, that leave f16's range when scaled. */
    DATA_HUGE_SCALES,
    DATA_EVERY_A, /* Each row of an fp8 A holds one of the 256 codes. B is 1 and -1. */
    DATA_EVERY_B,
    /* For the general formats. Each row of A has a single element, which is 1 or near it, so that D
     * shows each decoded weight and each bit of A. All else that is decoded holds any bits, but for
     * infinities, and for NaNs in B. */
    DATA_RANDOM_BYTES,
    /* Sums that depend on their order, with signed zeros, NaNs and infinities. A, its scales and C
     * have only ROW_KINDS different rows, and B is the same in every batch and group. */
    DATA_REPEATING_ROWS,
    /* Small integers, but B is positive and some pixels at the images' borders are infinite. A
     * kernel that makes its padding by multiplying those by zero gets a NaN. */
    DATA_INFINITE_BORDERS,
    DATA_KIND_COUNT
} subcase_data;

typedef enum subcase_groups {
    GROUPS_RANDOM,
    GROUPS_BESIDE_TILES, /* Their sizes are within 1 of a multiple of tile_rows. */
    GROUPS_MOSTLY_EMPTY,
    GROUPS_ALL_EMPTY,
    GROUPS_ONE_HAS_ALL,
    GROUPS_INSET, /* The first and last rows are in no group. */
    GROUPS_UNSORTED,
    GROUPS_WILD, /* Some offsets are negative or beyond M, as far as an int32_t goes. */
    GROUPS_KIND_COUNT
} subcase_groups;

typedef enum subcase_ids {
    IDS_RANDOM,
    IDS_ALL_THE_SAME,
    IDS_SOME_BAD, /* Negative or past the last expert, as far as an int32_t goes. */
    IDS_ALL_BAD,
    IDS_KIND_COUNT
} subcase_ids;

typedef struct product_subcase {
    tg_problem problem;                 /* Without its kernel, so that a subcase can be copied. */
    int64_t spare_n, spare_k;           /* Where those are variable, the plan's are so much more. */
    char kernel[KERNEL_NAME_SIZE];      /* Empty for the planner's choice. */
    bool whole_name;                    /* It leaves the planner no key to fill in. */
    tg_dispatch dispatch;               /* Without its memory. */
    uint64_t offsets[TG_OPERAND_COUNT]; /* Bytes from the start of each image to its operand. */
    bool in_place;                      /* C is D. They must have the same type and strides. */
    bool reads_z_in_place;              /* Or the pre-activation that is read is, likewise. */
    bool omit_unused;                   /* Operands that go unused are null, rather than poison. */
    subcase_data data;
    uint64_t data_seed;
    subcase_groups groups;
    int64_t tile_rows;
    subcase_ids ids;
    uint32_t dense_layer; /* Of a network. The others have few weights that are not zero. */

    /* For DATA_REPEATING_ROWS: the kind of row 0, and the kernel of the baseline, which is the same
     * problem with one packed row or token of each kind, no groups or one expert, no workspace and
     * no tuning. */
    int64_t first_row;
    char baseline_kernel[KERNEL_NAME_SIZE];
} product_subcase;

/* An operand as it lies in memory: batches of lines of consecutive elements. */
typedef struct operand_shape {
    tg_type type;
    int64_t element_bytes; /* 0 for weights that lie in nibbles. */
    int64_t batches, lines, length;
    int64_t inner_batches; /* So many are batch_stride apart, and runs of them outer_stride. */
    int64_t batch_stride, outer_stride, line_stride; /* In elements. */
    int64_t width;                                   /* The least stride of lines that lie apart. */
    uint64_t line_bytes;                             /* With the padding of weights. */
    uint64_t bytes; /* From its first element to the end of its last line. */
} operand_shape;

static inline bool one_in(random_source *random, int64_t odds)
{
    return random_between(random, 1, odds) == 1;
}

static inline int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Of some products, at least. */
static inline bool operand_is_input(tg_operand operand)
{
    return operand != TG_OPERAND_D && operand != TG_OPERAND_WORKSPACE &&
           operand != TG_OPERAND_BIAS_GRADIENT;
}

static inline bool operand_is_result(const tg_problem *problem, tg_operand operand)
{
    return operand == TG_OPERAND_D ||
           (operand == TG_OPERAND_PRE_ACTIVATION && keeps_pre_activation(problem)) ||
           (operand == TG_OPERAND_BIAS_GRADIENT && problem->flags & TG_BIAS_GRADIENT);
}

/* What D's image holds before a run: C, the pre-activation, or D if it holds no input. */
static inline tg_operand subcase_in_place_of_d(const product_subcase *subcase)
{
    if (subcase->reads_z_in_place) {
        return TG_OPERAND_PRE_ACTIVATION;
    }
    return subcase->in_place ? TG_OPERAND_C : TG_OPERAND_D;
}

/* Only a plan knows the workspace, so here it is absent. */
operand_shape subcase_operand(const product_subcase *subcase, tg_operand operand);

/* Bytes from the first element to the start of a line. Lines are counted on through the batches. */
uint64_t operand_line_start(const operand_shape *shape, int64_t line);

/* How many matrices an operand with strides has if none is 0: along the inner batch axis or the
 * groups, and along the outer one. */
int64_t subcase_matrix_count(const product_subcase *subcase, tg_operand operand);
int64_t subcase_outer_count(const product_subcase *subcase, tg_operand operand);

/* What is planned: with its kernel, which points into the subcase, and with any spare sizes. */
tg_problem subcase_problem(const product_subcase *subcase);

/* NULL for the operands that have no strides. */
tg_matrix *dispatch_matrix(tg_dispatch *dispatch, tg_operand operand);
int64_t *dispatch_outer_stride(tg_dispatch *dispatch, tg_operand operand);

tg_span *dispatch_span(tg_dispatch *dispatch, tg_operand operand);

/* Each input's values have their own seed. */
uint64_t subcase_input_seed(const product_subcase *subcase, tg_operand input);

/* Writes the elements of an input, and nothing between them. */
void subcase_fill(const product_subcase *subcase, tg_operand operand, void *first_element);
void subcase_fill_layers(const product_subcase *subcase, tg_operand operand, void *first_element);
void subcase_fill_offsets(const product_subcase *subcase, int32_t *offsets);
int32_t subcase_expert_id(const product_subcase *subcase, int64_t choice);

/* The power of two that the data has multiplied all the operand's scales by. */
double subcase_scale_unit(const product_subcase *subcase, tg_operand operand);

const char *operand_in_words(tg_operand operand);

#define DESCRIBE_MORE(text, ...) cli_append(text, DESCRIPTION_SIZE, __VA_ARGS__)

/* Appends all of a problem but its sizes, such as "f16*f16->f32 nt c=bf16 ...". */
void problem_describe(const tg_problem *problem, char text[DESCRIPTION_SIZE]);
void subcase_describe(const product_subcase *subcase, char text[DESCRIPTION_SIZE]);

/* What went wrong. */
typedef struct subcase_finding {
    tg_status status; /* TG_OK if every call succeeded, and the fault is in the result. */
    char text[DESCRIPTION_SIZE];
    uint64_t digest; /* Of the baseline's result, even if nothing went wrong; 0 if it has none. */
} subcase_finding;

/* Says what it is, and evaluates to false. */
#define FOUND(finding, ...) (snprintf((finding)->text, DESCRIPTION_SIZE, __VA_ARGS__), false)

/* Whether a call of the library succeeded. If not, that is the finding. */
static inline bool call_succeeded(subcase_finding *finding, tg_status status, const tg_error *error)
{
    finding->status = status;
    return status == TG_OK || FOUND(finding, "%s: %s", tg_status_name(status), error->message);
}

/* A step of FNV-1a, but for leaving zeros as they are. */
static inline uint64_t digest_more(uint64_t digest, uint64_t more)
{
    return (digest ^ more) * UINT64_C(0x100000001B3);
}

/* Plans the product and runs it twice. It passes if every element of each result is within the
 * reference's range, no other byte of any image has changed, and both runs give the same bits. With
 * DATA_REPEATING_ROWS the baseline then runs, and each row must have the bits that it has there. */
bool subcase_run(device_harness *harness, const product_subcase *subcase, subcase_finding *finding);

#endif
