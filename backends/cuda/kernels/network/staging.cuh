// How a network's rows of A and its layers reach shared memory.
//
// Both are kept as sheets. A sheet has one 16-byte chunk of every line, and then the next chunk of
// every line, so what ldmatrix reads is contiguous however long the lines are.
#pragma once

#include "cuda/kernels/epilogue/epilogue.cuh"
#include "cuda/kernels/network/arguments.h"
#include "cuda/kernels/ptx/async_copy.cuh"
#include "cuda/kernels/sm80/layout.h"

constexpr uint32_t ELEMENT_BYTES = sizeof(uint16_t), CHUNK_DEPTH = TG_CHUNK_BYTES / ELEMENT_BYTES;

// A warp copies so many chunks of each of 8 lines at a time.
constexpr uint32_t COPIED_CHUNKS = TG_WARP_THREADS / TG_BANK_GROUPS;

// Lines change places, so that the chunks which are copied together lie in different banks.
TG_DEVICE uint32_t sheet_offset(uint32_t lines, uint32_t line, uint32_t chunk)
{
    return (chunk * lines + (line ^ (chunk % COPIED_CHUNKS * 2))) * TG_CHUNK_BYTES;
}

// Lines in global memory. A sheet is padded beyond them with zeros.
struct Lines {
    uint64_t address;
    uint32_t leading_dimension, alignment;
    uint32_t count, depth;
};

// Reads only the first `bytes`, of which there may be none or more than a chunk.
TG_DEVICE void copy_chunk(uint32_t to, uint64_t from, int32_t bytes, uint32_t alignment)
{
    const auto size = [&](int32_t first, int32_t most) { return min(max(bytes - first, 0), most); };
    if (alignment == TG_CHUNK_BYTES) {
        ptx::copy_async_padded<TG_CHUNK_BYTES>(to, from, size(0, TG_CHUNK_BYTES));
    } else if (alignment >= TG_LEAST_COPY_BYTES) {
#pragma unroll
        for (uint32_t byte = 0; byte < TG_CHUNK_BYTES; byte += TG_LEAST_COPY_BYTES) {
            ptx::copy_async_padded<TG_LEAST_COPY_BYTES>(to + byte, from + byte,
                                                        size(byte, TG_LEAST_COPY_BYTES));
        }
    } else {
        Run<uint16_t, CHUNK_DEPTH> chunk;
#pragma unroll
        for (int32_t byte = 0; byte < TG_CHUNK_BYTES; byte += ELEMENT_BYTES) {
            chunk.elements[byte / ELEMENT_BYTES] =
                byte < bytes ? ptx::global<uint16_t>(from + byte) : 0;
        }
        ptx::shared<decltype(chunk)>(to) = chunk;
    }
}

// Starts to fill a sheet of `lines`. The caller is that one of the `warps` that share the work.
TG_DEVICE void copy_sheet(uint32_t sheet, uint32_t lines, const Lines &from, uint32_t warp,
                          uint32_t warps)
{
    const uint32_t chunks = tg_network_line_bytes(from.depth) / TG_CHUNK_BYTES;
#pragma unroll 1
    for (uint32_t chunk = ptx::lane() % COPIED_CHUNKS; chunk < chunks; chunk += COPIED_CHUNKS) {
        const int32_t bytes = from.depth * ELEMENT_BYTES - chunk * TG_CHUNK_BYTES;
#pragma unroll 1
        for (uint32_t line = warp * TG_BANK_GROUPS + ptx::lane() / COPIED_CHUNKS; line < lines;
             line += warps * TG_BANK_GROUPS) {
            const uint64_t first = uint64_t(line) * from.leading_dimension + chunk * CHUNK_DEPTH;
            copy_chunk(sheet + sheet_offset(lines, line, chunk),
                       from.address + first * ELEMENT_BYTES, line < from.count ? bytes : 0,
                       from.alignment);
        }
    }
    ptx::commit_copies();
    __syncwarp();
}

// Keeps a block's layers in shared memory: each as an f32 bias for every line, and then a sheet of
// weights. Every thread makes the same calls.
class LayerStore
{
  public:
    TG_DEVICE LayerStore(const tg_network_arguments &arguments, uint32_t memory)
        : call(arguments.call), network(arguments.network), memory(memory)
    {
    }

    TG_DEVICE void choose_group(uint32_t wanted)
    {
        if (wanted == group) {
            return;
        }
        group = wanted;
        meet();
#pragma unroll 1
        for (uint32_t index = 0; index < (streams() ? 1 : network.layer_count); index++) {
            request(index);
            store_bias(index);
        }
        meet();
    }

    // Returns where a layer is. They are entered in order, round and round.
    TG_DEVICE uint32_t enter(uint32_t index)
    {
        const uint32_t place = place_of(index);
        if (streams()) {
            store_bias(index);
            meet();
            turn ^= network.turn_bytes;
            request(index + 1 < network.layer_count ? index + 1 : 0);
        }
        return place;
    }

  private:
    static constexpr uint32_t NO_GROUP = UINT32_MAX;

    const tg_cuda_arguments &call;
    const tg_cuda_network &network;
    const uint32_t memory;
    uint32_t group = NO_GROUP, turn = 0;
    uint32_t bias_bits = 0; // Of the thread's line, in the last layer that was requested.

    TG_DEVICE bool streams() const
    {
        return network.turn_bytes > 0;
    }
    TG_DEVICE uint32_t place_of(uint32_t index) const
    {
        return memory + network.layers[index].place + turn;
    }
    TG_DEVICE static void meet()
    {
        ptx::await_copies<0>(0);
        __syncthreads();
    }

    TG_DEVICE void request(uint32_t index)
    {
        const tg_cuda_layer &layer = network.layers[index];
        bias_bits = 0;
        if (call.bias.type != TG_TYPE_NONE && threadIdx.x < layer.outputs) {
            const uint64_t start = call.bias.address + group * call.bias.batch_stride;
            const uint32_t element = layer.bias + threadIdx.x;
            bias_bits = is_16_bit(call.bias.type)
                            ? ptx::global<uint16_t>(start + element * sizeof(uint16_t))
                            : ptx::global<uint32_t>(start + element * sizeof(uint32_t));
        }
        const Lines weights = {
            call.b.address + group * call.b.batch_stride + layer.weights * ELEMENT_BYTES,
            layer.leading_dimension, TG_CHUNK_BYTES, layer.outputs, layer.inputs};
        copy_sheet(place_of(index) + layer.lines * sizeof(float), layer.lines, weights,
                   threadIdx.x / TG_WARP_THREADS, blockDim.x / TG_WARP_THREADS);
    }

    // Apart from the request, so that a layer is multiplied while the next one's bias is in flight.
    TG_DEVICE void store_bias(uint32_t index) const
    {
        if (threadIdx.x < network.layers[index].lines) {
            with_float_type(call.bias.type, [&](auto TYPE) {
                ptx::shared<float>(place_of(index) + threadIdx.x * sizeof(float)) =
                    ptx::widen<TYPE>(bias_bits);
            });
        }
    }
};
