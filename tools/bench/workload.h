/* One product's random inputs, on the host. Every contender multiplies these same values. */
#ifndef TILEGEMM_BENCH_WORKLOAD_H
#define TILEGEMM_BENCH_WORKLOAD_H

#include "inspect/recipe.h"

enum { WORKLOAD_MAX_COPIES = 256 };

typedef enum input_id {
    INPUT_A,
    INPUT_B,
    INPUT_A_SCALES,
    INPUT_B_SCALES,
    INPUT_B_ZEROS,
    INPUT_COUNT
} input_id;

/* How the host holds an input: A and B as in layout nt, with weights one to a byte, and scales and
 * zeros as the library takes them. One that the product lacks has no matrices. */
typedef struct input_shape {
    tg_type type;
    int64_t matrices, lines, length;
} input_shape;

typedef struct workload {
    const product_recipe *recipe;
    cli_shape shape;
    tg_problem problem; /* In layout nt. */
    float alpha;
    uint32_t copies; /* Of the inputs on a device. Repeated products take turns on them. */

    /* Set by workload_fill. */
    bool is_exact; /* Every sum is exact in f32, whatever its order and wherever scales apply. */
    void *inputs[INPUT_COUNT];
    int32_t *group_offsets; /* A product without groups has one, of all its rows. */
    double largest_a;       /* No element of A is larger. */
} workload;

/* A workload with no values yet, which `recipe` must outlive. Refuses a shape that is empty or
 * beyond this machine's memory. */
cli_exit workload_init(workload *work, const product_recipe *recipe, cli_shape shape);

/* Asks for enough copies that no cache holds them, as far as the device's memory allows. */
void workload_rotate(workload *work, double memory_bytes);

/* Draws the values to be timed, which are the same in every run. Floats are standard normal: a GPU
 * draws less power on simpler ones, and so may run faster than it will in use. */
cli_exit workload_fill(workload *work);

/* Whether a lost term could hide within the error bound of those values. */
bool workload_needs_exact_twin(const workload *work);

/* The same product and alpha, on values so few and small that every sum is exact. `twin` is to be
 * released whatever the outcome. */
cli_exit workload_exact_twin(const workload *work, workload *twin);

void workload_release(workload *work);

input_shape workload_input(const workload *work, input_id id);

/* On a device. */
size_t workload_bytes(const workload *work, input_id id);
size_t workload_d_bytes(const workload *work);

/* From one copy of an input to the next, which is as aligned as the first. */
size_t workload_copy_stride(const workload *work, input_id id);

/* Operations in one product, counting a multiply and an add as two. */
double workload_flops(const workload *work);

/* Bytes that one product must move: each input once, but no matrix of an empty group, and D. */
double workload_traffic(const workload *work);

/* The K values that a row of A stands for, or a column of B, counted on through its matrices. */
void workload_load_line(const workload *work, input_id id, int64_t line, double *values);

/* Takes an input's bytes, which last only until it returns. */
typedef cli_exit input_sink(void *context, const void *bytes, size_t size);

/* Hands an input to `sink` as a device takes it in that layout. */
cli_exit workload_export(const workload *work, input_id id, cli_layout layout, input_sink *sink,
                         void *context);

#endif
