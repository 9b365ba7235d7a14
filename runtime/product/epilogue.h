/* What is done to a finished accumulator on its way to D, as one value. */
#ifndef TG_PRODUCT_EPILOGUE_H
#define TG_PRODUCT_EPILOGUE_H

#include <stdbool.h>
#include <tilegemm/tilegemm.h>

/* In the order in which they are done. Rounding a float to D's type is not counted. */
typedef enum tg_epilogue_step {
    TG_STEP_TO_FLOAT = 1 << 0, /* Of an integer accumulator. */
    TG_STEP_ALPHA = 1 << 1,
    TG_STEP_C = 1 << 2,
    TG_STEP_BIAS = 1 << 3,
    TG_STEP_ROW_BIAS = 1 << 4,
    TG_STEP_KEEP = 1 << 5,       /* Stores the pre-activation. */
    TG_STEP_RELU = 1 << 6,       /* The one activation that never rounds, and so suits integers. */
    TG_STEP_ACTIVATION = 1 << 7, /* Any other. */
    TG_STEP_GRADIENT = 1 << 8, /* In their place: times the activation's slope at what was kept. */
    TG_STEP_GATE = 1 << 9,     /* Only even columns are activated, and each multiplies the next. */
    TG_STEP_SUM_COLUMNS = 1 << 10,
    TG_STEP_TRANSPOSE = 1 << 11, /* D is column-major, and so are C and the pre-activation. */

    TG_TRAINING_STEPS =
        TG_STEP_ROW_BIAS | TG_STEP_KEEP | TG_STEP_GRADIENT | TG_STEP_SUM_COLUMNS | TG_STEP_TRANSPOSE
} tg_epilogue_step;

/* A product's has every step that a launch may need but alpha; a launch's has those that it does.
 */
typedef struct tg_epilogue {
    uint32_t steps;
    tg_activation activation;
    float alpha, beta;
    float slope; /* Of leaky ReLU; otherwise 0. */
} tg_epilogue;

/* A fast path names the steps that it has, so that a new step never takes it unseen. With none,
 * this asks whether the epilogue is the identity. */
static inline bool tg_epilogue_needs_only(const tg_epilogue *epilogue, uint32_t steps)
{
    return (epilogue->steps & ~steps) == 0;
}

static inline bool tg_epilogue_needs(const tg_epilogue *epilogue, uint32_t any_of_steps)
{
    return (epilogue->steps & any_of_steps) != 0;
}

/* The epilogue with these factors, and so with or without their steps. */
tg_epilogue tg_epilogue_with(tg_epilogue epilogue, float alpha, float beta);

/* 0 for none, or else TG_STEP_RELU or TG_STEP_ACTIVATION. */
uint32_t tg_activation_step(tg_activation activation);

/* The activation, to double precision. */
double tg_activate(const tg_epilogue *epilogue, double x);

/* Its slope at x, to about 2^-30. */
double tg_activation_slope(const tg_epilogue *epilogue, double x);

#endif
