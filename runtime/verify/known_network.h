/* A network whose outputs are known for each line of A.
 *
 * Each output of a layer takes only a few inputs, and between them they take all. Dense layers
 * would let the bound on an activation's error grow tenfold with each. */
#ifndef TG_VERIFY_KNOWN_NETWORK_H
#define TG_VERIFY_KNOWN_NETWORK_H

#include "product/network.h"
#include "verify/estimate.h"

enum { TG_KNOWN_NETWORKS = 2 }; /* Groups take turns. */

typedef struct tg_known_layer {
    tg_layer_place place;
    uint64_t weights_seed, bias_seed;
    bool has_bias;
} tg_known_layer;

tg_known_layer tg_known_layer_of(const tg_product *product, uint64_t group, uint32_t layer);

double tg_known_weight(const tg_known_layer *layer, int64_t input, int64_t output);
double tg_known_layer_bias(const tg_known_layer *layer, int64_t output);

/* Gives the last layer's outputs for a row of A, before they are rounded to D's type. */
void tg_known_network_run(const tg_product *product, uint64_t group, const char *line,
                          tg_estimate *outputs);

#endif
