// The network family: all of a network's layers in one launch. Blocks are persistent, and each warp
// takes its own rows of a tile through every layer. The build defines MOST_WIDTH.
#include "cuda/kernels/network/layers.cuh"

extern __shared__ __align__(TG_ALL_BANKS_BYTES)
uint8_t network_memory[];

// The block's first tile from `item` on that has rows, or an empty one. Moves past it.
TG_DEVICE Slot take_tile(const tg_cuda_arguments &call, uint32_t &item)
{
    Slot tile = {};
#pragma unroll 1
    for (; item < call.grid.items && tile.first >= tile.end; item += gridDim.x) {
        tile = call.groups.count > 0 ? find_slot(call.groups, call.m, item)
                                     : Slot{0, item * call.groups.slot_lines.value, call.m};
    }
    return tile;
}

TG_KERNEL(tg_network_warps(MOST_WIDTH) * TG_WARP_THREADS,
          1)(const __grid_constant__ tg_network_arguments arguments)
{
    const tg_cuda_arguments &call = arguments.call;
    const tg_cuda_network &network = arguments.network;
    const uint32_t memory = ptx::shared_address(network_memory);
    const uint32_t warp_row = ptx::warp() * TG_NETWORK_WARP_ROWS;
    const uint32_t sheet = memory + warp_row * tg_network_line_bytes(call.k);
    const auto request_rows = [&](Slot tile) {
        const uint32_t row = tile.first + warp_row;
        const Lines rows = {
            call.a.address + uint64_t(row) * call.a.leading_dimension * ELEMENT_BYTES,
            call.a.leading_dimension, call.a.alignment, max(tile.end, row) - row, call.k};
        if (tile.first < tile.end) {
            copy_sheet(sheet, TG_NETWORK_WARP_ROWS, rows, 0, 1);
        }
    };

    LayerStore layers(arguments, memory);
    ptx::await_previous_kernel();
    uint32_t item = blockIdx.x;
    Slot next = take_tile(call, item);
    request_rows(next);
#pragma unroll 1
    while (next.first < next.end) {
        const Slot tile = next;
        layers.choose_group(tile.group);
        ptx::await_copies<0>(0);
        __syncwarp();
        WarpRows<MOST_WIDTH> rows(call);
        rows.load(sheet);
        __syncwarp();
#pragma unroll 1
        for (uint32_t index = 0; index < network.layer_count; index++) {
            const uint32_t place = layers.enter(index);
            if (index == 0) { // Any sooner, and a streamed layer would wait for these too.
                next = take_tile(call, item);
                request_rows(next);
            }
            rows.pass(network.layers[index], place, index + 1 == network.layer_count,
                      tile.first + warp_row, tile.end);
        }
    }
    ptx::await_copies<0>(0); // A stream is always a layer ahead.
}
