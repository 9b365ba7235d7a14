/* One product's random inputs, on the host. Every contender multiplies these same values. */
#ifndef TILEGEMM_BENCH_WORKLOAD_H
#define TILEGEMM_BENCH_WORKLOAD_H

#include "inspect/recipe.h"

enum { WORKLOAD_MAX_COPIES = 256 };

typedef struct workload {
    const product_recipe *recipe;
    cli_shape shape;
    tg_problem problem; /* In layout nt. */
    float alpha, beta;
    uint32_t copies; /* Of the inputs on a device. Repeated products take turns on them. */

    tg_operand_shape shapes[TG_OPERAND_COUNT];

    /* Set by workload_fill. */
    void *values[TG_OPERAND_COUNT]; /* Of the inputs, as the library takes them. */
    const int32_t *group_offsets;   /* Among those. Without groups, each batch counts as one. */
    tg_bytes gguf;                  /* What B was imported from, if a GGUF format can hold it. */
    tg_known_product *known;        /* That a twin's values are of; otherwise NULL. */
} workload;

/* A workload with no values yet, which `recipe` must outlive. Refuses a shape that is empty or
 * beyond this machine's memory. */
cli_exit workload_init(workload *work, const product_recipe *recipe, cli_shape shape);

/* Asks for enough copies that no cache holds them, as far as the device's memory allows. */
void workload_rotate(workload *work, double memory_bytes);

/* Draws the values to be timed, which are the same in every run. Floats are standard normal: a GPU
 * draws less power on simpler ones, and so may run faster than it will in use. */
cli_exit workload_fill(workload *work);

/* The same product on values whose result is known exactly. The error bound of an f32 sum grows as
 * K squared and its value only as the root of K, so on the timed values alone a long sum could lose
 * a term unseen. `twin` has one copy, and is to be released whatever the outcome. */
cli_exit workload_exact_twin(const workload *work, workload *twin);

/* For a contender that takes only GGUF's blocks, which cannot hold a known product. This twin has
 * the timed weights and an A of 1 and -1, so that f32 sums are exact and their bound is zero. */
cli_exit workload_twin_of_signs(const workload *work, workload *twin);

void workload_release(workload *work);

/* Whether the product has that operand, and reads it. */
bool workload_has_input(const workload *work, tg_operand operand);

/* How many copies of an operand a device holds, and the bytes from one to the next. */
uint32_t workload_copies(const workload *work, tg_operand operand);
size_t workload_copy_stride(const workload *work, tg_operand operand);

/* Sets a dispatch's sizes, factors and batch strides, which hold in any layout. */
void workload_describe_call(const workload *work, tg_dispatch *dispatch);

/* Bytes that one product must move: each input once, but no matrix that no row takes, and D. */
double workload_traffic(const workload *work);

/* The matrix of B that a row takes. In a routed product, the rows are the choices. Here and
 * below, rows are counted on through the batches. */
int64_t workload_group_of(const workload *work, int64_t row);

/* The scale, zero point or offset for element `i` of a line; 1 or 0 if the product has none. */
double workload_block_value(const workload *work, tg_operand operand, int64_t line, int64_t i);

/* The K values that a row of A stands for, or a column of B, counted on through its matrices. A
 * network's B has no such columns. */
void workload_load_line(const workload *work, tg_operand operand, int64_t line, double *values);

#endif
