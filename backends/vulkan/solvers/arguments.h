/* A pipeline's push constants: the sizes, and then only the operands that it has. Specialisation
 * constants tell shaders/arguments.glsl where each lies. */
#ifndef TG_VULKAN_SOLVERS_ARGUMENTS_H
#define TG_VULKAN_SOLVERS_ARGUMENTS_H

#include "planner/profile.h"
#include "product/launch.h"

enum { TG_MAX_OPERAND_WORDS = 57 }; /* These bring the whole to 256 bytes. */

typedef struct tg_vulkan_arguments {
    uint32_t m, n, k;
    union { /* A grouped product does not split K. */
        struct {
            uint32_t split_count, split_depth;
        };
        struct {
            uint32_t group_count, first_row_slot;
        };
    };
    float alpha, beta;
    uint32_t operands[TG_MAX_OPERAND_WORDS];
} tg_vulkan_arguments;

/* What a pipeline does with a product. */
typedef enum tg_pass {
    TG_PASS_WHOLE,
    TG_PASS_PARTS,       /* Leaves a split K's sums in the workspace, which it takes as D. */
    TG_PASS_REDUCE,      /* Adds them up, and runs the epilogue. */
    TG_PASS_SUM_COLUMNS, /* Adds up what a whole product's tiles left for the bias gradient. */
    TG_PASS_ROUTE        /* Takes a tg_routing_pass instead. */
} tg_pass;

typedef struct tg_argument_layout {
    tg_pass pass;
    uint32_t operands;      /* A bit for each that the pipeline has. */
    bool has_batch_strides; /* If not, each batch is a command of its own. */
} tg_argument_layout;

/* The bytes of push constants that a pipeline may use on this device. */
uint32_t tg_argument_room(const tg_profile *profile);

/* Whether the operands fit that room, once any batches are commands of their own. */
bool tg_arguments_fit(const tg_profile *profile, const uint32_t *constants);

/* Also sets the specialisation constants that describe the layout. */
tg_argument_layout tg_lay_out_arguments(const tg_profile *profile, const tg_product *product,
                                        tg_pass pass, uint32_t *constants);

/* Fills in the operands of a launch, whose K is in so many parts, and returns the size of the whole
 * in bytes. */
uint32_t tg_pack_operands(const tg_argument_layout *layout, const uint32_t *constants,
                          const tg_launch *launch, uint32_t split_k, tg_vulkan_arguments *call);

#endif
