// A warp takes its rows through one layer after another. mma.sync leaves a lane the sums of just
// those elements that it takes from that lane as A, so they never leave its registers.
#pragma once

#include "cuda/kernels/epilogue/subtiles.cuh"
#include "cuda/kernels/network/staging.cuh"
#include "cuda/kernels/ptx/mma.cuh"

// For layers up to WIDTH wide. The work follows each layer's own size.
template <uint32_t WIDTH> class WarpRows
{
    static constexpr uint32_t ROWS = TG_NETWORK_WARP_ROWS, DOWN = ROWS / FRAGMENT_LINES;
    static constexpr uint32_t SLICES = WIDTH / TG_NETWORK_GRAIN;
    static constexpr uint32_t MATRIX_SIDE = 8, STRIPS = WIDTH / MATRIX_SIDE;

    // A lane's share of 8 columns of all the rows, which are half of a slice of the next layer's K.
    using Strip = Patch<ROWS / MATRIX_SIDE, MATRIX_SIDE, 1, 2, 0>;

  public:
    TG_DEVICE explicit WarpRows(const tg_cuda_arguments &call) : call(call)
    {
    }

    // From a sheet of A.
    TG_DEVICE void load(uint32_t sheet)
    {
        const uint32_t line = ptx::lane() % FRAGMENT_LINES, half = ptx::lane() / FRAGMENT_LINES;
        for_each_up_to<SLICES>(slices_of(call.k), [&](auto slice) {
#pragma unroll
            for (uint32_t down = 0; down < DOWN; down++) {
                ptx::load_matrices<false>(inputs[slice][down],
                                          fragment_at<ROWS, slice>(sheet, down, line, half));
            }
        });
    }

    // Of a layer that lies at `place`. The last stores rows from `row` on, and before `end_row`.
    TG_DEVICE void pass(const tg_cuda_layer &layer, uint32_t place, bool is_last, uint32_t row,
                        uint32_t end_row)
    {
        uint32_t sums[STRIPS * Strip::COUNT];
        const uint32_t bias = place + lane_column() * uint32_t(sizeof(float));
        const bool is_plain_relu = !is_last && layer.activation == TG_ACTIVATION_RELU &&
                                   layer.outputs % TG_NETWORK_GRAIN == 0;
        with_constant<2>(call.a.type == TG_TYPE_BF16, [&](auto is_bf16) {
            constexpr tg_type TYPE = is_bf16 != 0 ? TG_TYPE_BF16 : TG_TYPE_F16;
            multiply<TYPE, WIDTH>(layer, place, sums);
            if (is_plain_relu) {
                rectify<TYPE>(layer, bias, sums);
            }
        });
        if (!is_plain_relu) {
            finish(layer, bias, sums, is_last, row, end_row);
        }
    }

  private:
    using Sums = uint32_t[STRIPS * Strip::COUNT];

    const tg_cuda_arguments &call;
    FragmentBits inputs[SLICES][DOWN];

    TG_DEVICE static uint32_t slices_of(uint32_t width)
    {
        return (width + TG_NETWORK_GRAIN - 1) / TG_NETWORK_GRAIN;
    }
    TG_DEVICE static uint32_t lane_column()
    {
        return ptx::lane() % FRAGMENT_ROW_LANES * Strip::RUN;
    }

    // Calls `visit` with each constant below `count`, which is from 1 to END.
    template <uint32_t END, uint32_t FIRST = 0, typename Visit>
    TG_DEVICE static void for_each_up_to(uint32_t count, Visit visit)
    {
        visit(Constant<FIRST>{});
        if constexpr (FIRST + 1 < END) {
            if (FIRST + 1 < count) {
                for_each_up_to<END, FIRST + 1>(count, visit);
            }
        }
    }

    // What a lane names to ldmatrix: its line of the `index`th 16, in its half of a slice. It is
    // one of two values, and a constant.
    template <uint32_t LINES, uint32_t SLICE>
    TG_DEVICE static uint32_t fragment_at(uint32_t sheet, uint32_t index, uint32_t line,
                                          uint32_t half)
    {
        constexpr uint32_t CHUNK = 2 * SLICE, LOW = CHUNK % COPIED_CHUNKS;
        return sheet + sheet_offset(LINES, line, LOW + half) +
               ((CHUNK - LOW) * LINES + index * FRAGMENT_LINES) * TG_CHUNK_BYTES;
    }

    // The layer has at most LINES.
    template <tg_type TYPE, uint32_t LINES>
    TG_DEVICE void multiply(const tg_cuda_layer &layer, uint32_t place, Sums &sums) const
    {
        if constexpr (LINES > TG_NETWORK_GRAIN) {
            if (layer.lines < LINES) {
                multiply<TYPE, LINES / 2>(layer, place, sums);
                return;
            }
        }
        const uint32_t lane = ptx::thread_afresh() % TG_WARP_THREADS;
        const uint32_t line = lane / FRAGMENT_LINES * MATRIX_SIDE + lane % MATRIX_SIDE;
        const uint32_t sheet = place + LINES * uint32_t(sizeof(float));
#pragma unroll
        for (uint32_t i = 0; i < LINES / MATRIX_SIDE * Strip::COUNT; i++) {
            sums[i] = 0;
        }
        for_each_up_to<SLICES>(slices_of(layer.inputs), [&](auto slice) {
#pragma unroll
            for (uint32_t across = 0; across < LINES / FRAGMENT_LINES; across++) {
                FragmentBits weights;
                ptx::load_matrices<false>(
                    weights,
                    fragment_at<LINES, slice>(sheet, across, line, lane / MATRIX_SIDE % 2));
#pragma unroll
                for (uint32_t i = 0; i < 2 * DOWN; i++) {
                    uint32_t *d = &sums[(across * 2 * DOWN + i) * Strip::COUNT / DOWN];
                    const uint32_t *b = &weights[i / DOWN * 2];
                    ptx::mma<TYPE, TYPE>(d[0], d[1], d[2], d[3], inputs[slice][i % DOWN], b[0],
                                         b[1]);
                }
            }
        });
    }

    // The register of the next layer's A that has that row of a strip.
    TG_DEVICE uint32_t &input(uint32_t strip, uint32_t row)
    {
        return inputs[strip / 2][row / 2][strip % 2 * 2 + row % 2];
    }

    TG_DEVICE static Run<float, Strip::RUN> bias_of(uint32_t bias, uint32_t strip)
    {
        return ptx::shared<Run<float, Strip::RUN>>(bias +
                                                   strip * MATRIX_SIDE * uint32_t(sizeof(float)));
    }

    // The commonest hidden layer, in a straight line of code.
    template <tg_type TYPE>
    TG_DEVICE void rectify(const tg_cuda_layer &layer, uint32_t bias, const Sums &sums)
    {
        for_each_up_to<SLICES>(layer.outputs / TG_NETWORK_GRAIN, [&](auto slice) {
#pragma unroll
            for (uint32_t strip = 2 * slice; strip < 2 * slice + 2; strip++) {
                const auto added = bias_of(bias, strip);
#pragma unroll
                for (uint32_t row = 0; row < Strip::ROWS; row++) {
                    const uint32_t *pair = &sums[strip * Strip::COUNT + row * Strip::RUN];
                    input(strip, row) =
                        ptx::pack_rectified<TYPE>(__uint_as_float(pair[0]) + added.elements[0],
                                                  __uint_as_float(pair[1]) + added.elements[1]);
                }
            }
        });
    }

    // Any layer, a strip at a time.
    TG_DEVICE void finish(const tg_cuda_layer &layer, uint32_t bias, const Sums &sums, bool is_last,
                          uint32_t row, uint32_t end_row)
    {
        const uint32_t end = is_last ? layer.outputs : slices_of(layer.outputs) * TG_NETWORK_GRAIN;
#pragma unroll 1
        for (uint32_t index = 0; index * MATRIX_SIDE < end; index++) {
            Strip strip{0, row + ptx::lane() / FRAGMENT_ROW_LANES,
                        index * MATRIX_SIDE + lane_column(), end_row, layer.outputs};
            take_accumulators(strip, sums, index);
            const auto added = bias_of(bias, index);
            assign(strip,
                   [&](uint32_t i) { return strip.real(i) + added.elements[i % Strip::RUN]; });
            if (layer.activation != TG_ACTIVATION_NONE) {
                with_constant<TG_ACTIVATION_COUNT, TG_ACTIVATION_NONE + 1>(
                    layer.activation, [&](auto ACTIVATION) {
                        assign(strip, [&](uint32_t i) {
                            return activate<ACTIVATION>(strip.real(i), layer.activation_parameter);
                        });
                    });
            }
            if (!is_last) {
                pass_on(strip, index);
            } else if (strip.is_inside(0)) {
                round_and_store(call.d, strip);
            }
            __syncwarp();
        }
    }

    // Columns past the layer's are cleared, since an infinite input has made NaNs of them.
    TG_DEVICE void pass_on(Strip &strip, uint32_t index)
    {
        assign(strip, [&](uint32_t i) {
            return strip.column + Strip::right(i) < strip.end_column ? strip.real(i) : 0;
        });
        uint32_t pairs[Strip::ROWS];
#pragma unroll
        for (uint32_t row = 0; row < Strip::ROWS; row++) {
            const float low = strip.real(row * Strip::RUN), high = strip.real(row * Strip::RUN + 1);
            pairs[row] = call.a.type == TG_TYPE_BF16 ? ptx::pack<TG_TYPE_BF16>(low, high)
                                                     : ptx::pack<TG_TYPE_F16>(low, high);
        }
        with_constant<STRIPS>(index, [&](auto INDEX) {
#pragma unroll
            for (uint32_t row = 0; row < Strip::ROWS; row++) {
                // Volatile, as in take_accumulators.
                asm volatile("mov.b32 %0, %1;" : "=r"(input(INDEX, row)) : "r"(pairs[row]));
            }
        });
    }
};
