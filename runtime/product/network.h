/* A network is a product whose A passes through hidden layers on the chip. The product's K is the
 * first layer's, and its N and its epilogue are the last's. B and the bias are each one line, which
 * holds those of every layer. */
#ifndef TG_PRODUCT_NETWORK_H
#define TG_PRODUCT_NETWORK_H

#include "product/product.h"

static inline uint32_t tg_layer_count(const tg_product *product)
{
    return product->network.hidden_count + 1;
}

tg_layer_place tg_place_of_layer(const tg_product *product, uint32_t layer);

/* What follows a layer's sums: its activation, with any slope. */
tg_epilogue tg_epilogue_of_layer(const tg_product *product, uint32_t layer);

/* The most outputs that a layer has. */
uint32_t tg_widest_layer(const tg_product *product);

/* Checks any hidden layers that a problem has. */
tg_status tg_check_network(const tg_problem *problem, tg_error *error);

/* Gives a product those layers. */
void tg_set_network(tg_product *product, const tg_problem *problem);

#endif
