/* A network's files, gathered into the one B and the one bias that the library takes. */
#ifndef TILEGEMM_LAYERS_NETWORK_H
#define TILEGEMM_LAYERS_NETWORK_H

#include "layers/layer_request.h"

typedef struct network_layer {
    const file_array *weights;
    const file_array *bias; /* Or NULL. */
    tg_activation activation;
} network_layer;

/* Settles the shapes and types of 1 to TG_MAX_LAYERS layers, and runs them on X. */
cli_exit network_run(const layer_request *asked, const file_array *x, const network_layer *layers,
                     int count);

#endif
