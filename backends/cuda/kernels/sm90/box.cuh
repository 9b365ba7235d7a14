// A box of D: 16 rows and 32 columns of a warp's accumulators, in its registers and in shared
// memory.
#pragma once

#include "cuda/kernels/epilogue/epilogue.cuh"
#include "cuda/kernels/ptx/hopper.cuh"
#include "cuda/kernels/ptx/wgmma.cuh"

constexpr uint32_t BOXES_ACROSS = TILE_COLUMNS / TG_STORE_COLUMNS;

using Box = Fragment<TG_STORE_COLUMNS>;

// A thread's place in its warp, and that of its first accumulator in a box.
struct Lane {
    uint32_t index = ptx::lane();

    // What follows from it is computed where it is used, and holds no register meanwhile.
    TG_DEVICE static Lane afresh()
    {
        return {ptx::thread_afresh() % TG_WARP_THREADS};
    }
    // Twenty of the epilogue's offsets follow from the lane. A kernel that promotes has no
    // registers to keep them in through its main loop.
    TG_DEVICE static Lane for_epilogue()
    {
        return PROMOTES ? afresh() : Lane{};
    }
    TG_DEVICE uint32_t row() const
    {
        return index / FRAGMENT_ROW_LANES;
    }
    TG_DEVICE uint32_t column() const
    {
        return index % FRAGMENT_ROW_LANES * Box::RUN;
    }
};

template <uint32_t INDEX> TG_DEVICE void read_box(Box &box)
{
    for_each_constant<Box::COUNT>(
        [&](auto i) { box.bits[i] = ptx::wgmma::read_accumulator<INDEX * Box::COUNT + i>(); });
}

template <uint32_t INDEX> TG_DEVICE void write_box(const Box &box)
{
    for_each_constant<Box::COUNT>(
        [&](auto i) { ptx::wgmma::write_accumulator<INDEX * Box::COUNT + i>(box.bits[i]); });
}

// A value for each column of a box, which the whole warp hands to the threads that have its
// accumulators.
class BoxColumns
{
  public:
    // The nth lane gives the nth column's.
    TG_DEVICE BoxColumns(float mine, Lane lane)
    {
#pragma unroll
        for (uint32_t i = 0; i < Box::COUNT; i++) {
            if (Box::down(i) == 0) {
                values[Box::right(i)] =
                    __shfl_sync(ptx::ALL_LANES, mine, lane.column() + Box::right(i));
            }
        }
    }

    TG_DEVICE float of(uint32_t accumulator) const
    {
        return values[Box::right(accumulator)];
    }

  private:
    float values[TG_STORE_COLUMNS]; // From the thread's first column. Only its own are set.
};

// Where an element lies in a staged box.
template <typename Element> TG_DEVICE uint32_t offset_in_box(uint32_t row, uint32_t column)
{
    constexpr uint32_t SPAN = TG_STORE_COLUMNS * sizeof(Element);
    return ptx::tma::swizzle<SPAN>(row * SPAN + column * sizeof(Element));
}

template <tg_type TYPE> TG_DEVICE void stage_box(const Box &box, Lane lane, uint32_t start)
{
    if constexpr (TYPE == TG_TYPE_F32) {
#pragma unroll
        for (uint32_t i = 0; i < Box::COUNT; i += Box::RUN) {
            ptx::store_pair(start + offset_in_box<float>(lane.row() + Box::down(i),
                                                         lane.column() + Box::right(i)),
                            box.bits[i], box.bits[i + 1]);
        }
    } else {
        // One stmatrix takes four matrices, which cover 16 rows and 16 columns.
        constexpr uint32_t MATRICES = 4, SIDE = 8;
#pragma unroll
        for (uint32_t i = 0; i < Box::COUNT; i += MATRICES * Box::RUN) {
            const auto pair = [&](uint32_t matrix) {
                const uint32_t low = i + matrix * Box::RUN;
                return ptx::pack<TYPE>(box.real(low), box.real(low + 1));
            };
            const uint32_t row = lane.index % TG_STORE_ROWS;
            const uint32_t column = Box::right(i) + lane.index / TG_STORE_ROWS * SIDE;
            ptx::store_matrices(start + offset_in_box<uint16_t>(row, column), pair(0), pair(1),
                                pair(2), pair(3));
        }
    }
}

// TG_EPILOGUE_LINEAR. It rounds as `finish` does, but has no branch, and its bias can be loaded
// before the tile is multiplied.
class LinearEpilogue
{
  public:
    TG_DEVICE void load_bias(const tg_cuda_arguments &call, uint32_t first_column, Lane lane)
    {
        if (call.bias.type == TG_TYPE_NONE) {
#pragma unroll
            for (uint32_t &bits : bias_bits) {
                bits = __float_as_uint(-0.0F); // Which leaves every sum as it is.
            }
        } else if (is_16_bit(call.bias.type)) {
            load<uint16_t>(call, first_column + lane.index);
        } else {
            load<uint32_t>(call, first_column + lane.index);
        }
    }

    // For the `index`th box from the left.
    TG_DEVICE void finish(const tg_cuda_arguments &call, Box &box, Lane lane, uint32_t index) const
    {

        float mine;
        with_float_type(call.bias.type,
                        [&](auto TYPE) { mine = ptx::widen<TYPE>(bias_bits[index]); });
        const BoxColumns bias(mine, lane);
        const float floor = call.activation == TG_ACTIVATION_RELU ? 0 : -INFINITY;
        assign(box, [&](uint32_t i) {
            return ptx::max_or_nan(__fmul_rn(call.alpha, box.real(i)) + bias.of(i), floor);
        });
    }

  private:
    // Columns outside D, which are never stored, repeat its last.
    template <typename Element>
    TG_DEVICE void load(const tg_cuda_arguments &call, uint32_t lane_column)
    {
#pragma unroll
        for (uint32_t i = 0; i < BOXES_ACROSS; i++) {
            const uint32_t column = min(lane_column + i * TG_STORE_COLUMNS, call.n - 1);
            bias_bits[i] =
                ptx::global<Element>(call.bias.address + uint64_t(column) * sizeof(Element));
        }
    }

    uint32_t bias_bits[BOXES_ACROSS]; // In each box, the nth lane has the nth column's.
};
