/* What a pass of a routed product is told. The host fills it, CUDA's kernel takes it as it is, and
 * shaders/routing.comp declares the same members. */
#ifndef TG_PRODUCT_ROUTING_PASS_H
#define TG_PRODUCT_ROUTING_PASS_H

/* Counts the choices of each expert, and gives each choice its position among the groups' rows, in
 * the order of the choices. A workgroup takes an expert. */
#define TG_ROUTE_SORT 0
/* Copy rows to those positions, or back from them. A workgroup takes a choice. */
#define TG_ROUTE_GATHER 1
#define TG_ROUTE_SCATTER 2
/* Adds up each token's weighted rows of f32. A thread takes an element of D. */
#define TG_ROUTE_SUM 3

#define TG_ROUTE_THREADS 128

#ifndef GL_core_profile
#include <stdint.h>

typedef struct tg_routing_pass {
    uint64_t ids, weights, positions, group_offsets;
    uint64_t callers, grouped; /* The two matrices. */
    uint32_t callers_leading_dimension, grouped_leading_dimension;
    uint32_t action;
    uint32_t experts, choices;
    uint32_t choices_in_row; /* Of the caller's matrix. */
    uint32_t columns, element_bytes;
    uint32_t d_type, weight_type;
    uint32_t rows;   /* Of work. The grid may have fewer, and then goes round again. */
    uint32_t across; /* Workgroups for each. */
} tg_routing_pass;
#endif

#endif
