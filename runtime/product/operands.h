/* The one table of operands, and the extents that follow from it. */
#ifndef TG_PRODUCT_OPERANDS_H
#define TG_PRODUCT_OPERANDS_H

#include "product/product.h"

/* What an operand has one matrix for. */
typedef enum tg_stacking {
    TG_SINGLE,
    TG_PER_BATCH,
    TG_PER_GROUP, /* Or for each batch, if there are no groups. */
    TG_BIAS_LIKE  /* For each group if the product asks for that, and otherwise single. */
} tg_stacking;

/* The part of a kernel that uses an operand. */
typedef enum tg_phase {
    TG_PHASE_ROUTE,  /* The passes around it, in a routed product. */
    TG_PHASE_LOCATE, /* Finding its tile. */
    TG_PHASE_MAIN_LOOP,
    TG_PHASE_SPLIT, /* Between two passes. */
    TG_PHASE_EPILOGUE,
    TG_PHASE_SUM_COLUMNS /* The pass that adds up the tiles' sums of D's columns. */
} tg_phase;

/* What holds for an operand in every product. */
typedef struct tg_role {
    /* How errors spell it and its members. The last two are NULL unless the caller gives strides.
     */
    const char *name, *address, *size, *leading_dimension, *batch_stride;
    size_t offset;         /* Of its tg_span or tg_matrix in a tg_dispatch. */
    tg_axis rows, columns; /* Whatever its layout. */
    tg_stacking stacking;
    tg_operand owner; /* Itself, or the input with whose matrices its own go. */
    tg_phase phase;
    bool is_written; /* In some products, at least. */
} tg_role;

extern const tg_role tg_roles[TG_OPERAND_COUNT];

static inline bool tg_takes_strides(tg_operand operand)
{
    return tg_roles[operand].leading_dimension != NULL;
}

static inline bool tg_is_written(const tg_product *product, tg_operand operand)
{
    return tg_roles[operand].is_written &&
           !(operand == TG_OPERAND_PRE_ACTIVATION &&
             tg_epilogue_needs(&product->epilogue, TG_STEP_GRADIENT));
}

static inline bool tg_is_per_group(const tg_product *product, tg_operand operand)
{
    const tg_stacking stacking = tg_roles[operand].stacking;
    return stacking == TG_BIAS_LIKE ? product->has_bias_per_group != 0
                                    : stacking == TG_PER_GROUP && product->group_count > 0;
}

static inline bool tg_is_per_batch(const tg_product *product, tg_operand operand)
{
    const tg_stacking stacking = tg_roles[operand].stacking;
    return stacking == TG_PER_BATCH || (stacking == TG_PER_GROUP && product->group_count == 0);
}

/* An operand as it is stored. */
typedef struct tg_extent {
    uint64_t matrices, lines;
    uint64_t length; /* Elements in a line, */
    uint64_t width;  /* and its least stride. */
} tg_extent;

/* Of an operand that the product has, at these sizes of M, N, K and the batch. */
tg_extent tg_extent_at(const tg_product *product, tg_operand operand, const uint32_t *sizes);

/* The same with the product's N and K. */
tg_extent tg_extent_of(const tg_product *product, tg_operand operand, int64_t m,
                       int64_t batch_count);

/* The same in the public form. Only a kernel knows the workspace, so that is left empty. */
tg_operand_shape tg_shape_of(const tg_product *product, tg_operand operand, int64_t m,
                             int64_t batch_count);

/* Checks the M that a caller gives. */
tg_status tg_check_m(const tg_product *product, int64_t m, tg_error *error);

/* As tg_problem_operand, and so for the caller's view of a routed product, with a workspace of so
 * many bytes. */
tg_status tg_operand_describe(const tg_product *product, tg_operand operand, int64_t m,
                              int64_t batch_count, uint64_t workspace_bytes,
                              tg_operand_shape *shape, tg_error *error);

#endif
