/* The solver for kernels/network/network.cu. A tile is a warp's rows for each warp, by the widest
 * layer that the module takes. */
#include "product/network.h"

#include "cuda/solvers/staged.h"

#include <math.h>
#include <stdio.h>

static_assert(TG_NETWORK_LAYERS == TG_MAX_LAYERS, "the kernel has room for every layer");

enum { STREAM = TG_FIRST_FAMILY_VALUE };

/* A block needs a thread for each line of a layer. */
enum { LEAST_WARPS = TG_MAX_LAYER_WIDTH / TG_WARP_THREADS };

static uint32_t width_of(const tg_product *product)
{
    return TG_MAX(tg_widest_layer(product), (uint32_t)product->k) <= TG_NARROW_NETWORK_WIDTH
               ? TG_NARROW_NETWORK_WIDTH
               : TG_MAX_LAYER_WIDTH;
}

/* All but its place. */
static tg_cuda_layer layer_of(const tg_product *product, uint32_t index)
{
    const tg_layer_place place = tg_place_of_layer(product, index);
    const tg_epilogue epilogue = tg_epilogue_of_layer(product, index);
    uint32_t lines = TG_NETWORK_GRAIN;
    while (lines < place.outputs) {
        lines *= 2;
    }
    return (tg_cuda_layer){.inputs = (uint32_t)place.inputs,
                           .outputs = (uint32_t)place.outputs,
                           .lines = lines,
                           .weights = (uint32_t)place.weights,
                           .leading_dimension = (uint32_t)place.leading_dimension,
                           .bias = (uint32_t)place.bias,
                           .activation = epilogue.activation,
                           .activation_parameter = epilogue.slope};
}

/* Returns the bytes of shared memory that it takes. */
static uint32_t lay_out(const tg_product *product, const tg_kernel *kernel,
                        tg_cuda_network *network)
{
    const bool streams = kernel->values[STREAM];
    uint32_t place = kernel->values[TG_TILE_M] * tg_network_line_bytes((uint32_t)product->k);
    *network = (tg_cuda_network){.layer_count = tg_layer_count(product)};
    for (uint32_t i = 0; i < network->layer_count; i++) {
        tg_cuda_layer *layer = &network->layers[i];
        *layer = layer_of(product, i);
        layer->place = place;
        const uint32_t bytes =
            layer->lines * ((uint32_t)sizeof(float) + tg_network_line_bytes(layer->inputs));
        place += streams ? 0 : bytes;
        network->turn_bytes = streams ? TG_MAX(network->turn_bytes, bytes) : 0;
    }
    return place + (2 * network->turn_bytes);
}

static void describe(const tg_product *product, const tg_kernel *kernel, tg_cuda_program *program)
{
    snprintf(program->module, sizeof program->module, "network_%u", kernel->values[TG_TILE_N]);
    program->persistent = true;
    lay_out(product, kernel, &program->network);
}

/* ---- Costs --------------------------------------------------------------------------------- */

/* Cycles of a compute unit. They follow the busiest of the tensor cores, shared memory and the
 * schedulers. The counts are assumed. */
static double cycles_per_warp(const tg_profile *profile, const tg_cuda_network *network)
{
    enum { SCHEDULERS = 4, FOR_A_LAYER = 60, FOR_A_RECTIFIED_SUM = 2, FOR_ANOTHER_SUM = 16 };
    double cycles = 0;
    for (uint32_t i = 0; i < network->layer_count; i++) {
        const tg_cuda_layer *layer = &network->layers[i];
        const double bytes = (double)layer->lines * tg_network_line_bytes(layer->inputs);
        const double fmas = TG_NETWORK_WARP_ROWS * bytes / sizeof(uint16_t);
        const bool rectifies =
            layer->activation == TG_ACTIVATION_RELU && i + 1 < network->layer_count;
        const double finishing =
            FOR_A_LAYER + (layer->outputs * (rectifies ? FOR_A_RECTIFIED_SUM : FOR_ANOTHER_SUM));
        cycles += fmax(fmax(fmas / tg_mma_rate(profile), bytes / profile->rates.shared_bytes),
                       finishing / SCHEDULERS);
    }
    return cycles;
}

static void set_costs(const tg_profile *profile, const tg_cuda_network *network, tg_kernel *kernel)
{
    /* Assumed: the warps that keep a unit busy, and what it cannot hide of a streamed layer. */
    enum { BUSY_WARPS = 8, TURN_CYCLES = 200 };
    const uint32_t warps = kernel->threads / TG_WARP_THREADS;
    const uint32_t blocks =
        TG_MIN(tg_network_warps(kernel->values[TG_TILE_N]) / warps,
               profile->cuda.unit_shared_bytes /
                   (kernel->shared_bytes + profile->cuda.reserved_shared_bytes));
    const double slowness = fmax((double)BUSY_WARPS / (warps * TG_MAX(blocks, 1)), 1);
    const double streaming =
        network->layer_count * (TURN_CYCLES + (network->turn_bytes / profile->rates.load_bytes));
    kernel->cycles_per_k =
        slowness * warps * cycles_per_warp(profile, network) / kernel->values[TG_TILE_K];
    kernel->cycles_per_tile = network->turn_bytes > 0 ? streaming : 0;
    kernel->cycles_at_end = kernel->shared_bytes / profile->rates.load_bytes;
}

/* ---- Offers -------------------------------------------------------------------------------- */

static void offer(tg_query *query, uint32_t warps, bool streams)
{
    const uint32_t width = width_of(query->product);
    tg_kernel kernel = {.values = {warps * TG_NETWORK_WARP_ROWS, width, width, [STREAM] = streams},
                        .summation = TG_ORDER_NETWORK,
                        .threads = warps * TG_WARP_THREADS};
    for (uint32_t i = 0; i <= STREAM; i++) {
        if (tg_requested_or(query->request, i, kernel.values[i]) != kernel.values[i]) {
            return;
        }
    }
    tg_cuda_network network;
    kernel.shared_bytes = lay_out(query->product, &kernel, &network);
    if (kernel.shared_bytes > query->profile->shared_bytes) {
        tg_decline(query, "this tile needs %u bytes of shared memory%s, and the device has %u",
                   kernel.shared_bytes, streams ? "" : " with stream=0",
                   query->profile->shared_bytes);
        return;
    }
    set_costs(query->profile, &network, &kernel);
    tg_offer(query, &kernel);
}

static void enumerate(tg_query *query)
{
    if (!tg_is_network(query->product)) {
        tg_decline(query, "it takes only networks");
        return;
    }
    if (!tg_cuda_handles_types(query)) {
        return;
    }
    const uint32_t width = width_of(query->product);
    const uint32_t most = tg_network_warps(width);
    for (int streams = 0; streams <= 1; streams++) {
        offer(query, LEAST_WARPS, streams);
        offer(query, most, streams);
    }
    tg_decline(query, "its tiles for this network are %ux%ux%u and %ux%ux%u, with stream=0 or 1",
               LEAST_WARPS * TG_NETWORK_WARP_ROWS, width, width, most * TG_NETWORK_WARP_ROWS, width,
               width);
}

static const tg_key keys[] = {{"stream", STREAM, 1, 0}, {0}};

const tg_cuda_solver tg_cuda_network_solver = {
    .base = {.family = "network",
             .keys = keys,
             .abilities = TG_TAKES_NETWORKS | TG_TAKES_GROUPS,
             .enumerate = enumerate},
    .describe = describe,
};
