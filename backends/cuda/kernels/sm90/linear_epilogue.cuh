// Alpha, the bias and ReLU, applied to a warp's accumulators where they are. It rounds as
// `finish_and_store` does, but in straight lines of code, and its bias can be loaded before the
// tile is multiplied.
#pragma once

#include "cuda/kernels/sm90/box.cuh"

template <uint32_t ROWS> class LinearEpilogue
{
  public:
    // Lines outside D, which are never stored, repeat its last.
    TG_DEVICE void load_bias(const tg_tma_arguments &arguments, const Tile &tile,
                             uint32_t first_row, Lane lane)
    {
        const tg_cuda_arguments &call = arguments.call;
        if (call.bias.type == TG_TYPE_NONE) {
            return;
        }
        const bool by_row = is_by_row(arguments);
        const uint32_t first =
            by_row ? tile.row + first_row + lane.row() : tile.column + lane.index;
        const uint32_t last = (by_row ? call.m : call.n) - 1;
        const uint64_t start = call.bias.address + tile.batch * call.bias.batch_stride;
        with_constant<2>(is_16_bit(call.bias.type), [&](auto is_narrow) {
            using Element = std::conditional_t<is_narrow != 0, uint16_t, uint32_t>;
#pragma unroll
            for (uint32_t i = 0; i < WORDS; i++) {
                const uint32_t line =
                    first + (by_row ? row_of(i % ROW_WORDS) : i * TG_WARP_THREADS);
                bias_bits[i] =
                    ptx::global<Element>(start + uint64_t(min(line, last)) * sizeof(Element));
            }
        });
    }

    TG_DEVICE void apply(const tg_tma_arguments &arguments, Lane lane) const
    {
        const tg_cuda_arguments &call = arguments.call;
        if (call.alpha != 1) {
            change([&](auto, float sum) { return __fmul_rn(call.alpha, sum); });
        }
        if (call.bias.type != TG_TYPE_NONE) {
            float bias[WORDS];
            with_float_type(call.bias.type, [&](auto TYPE) {
                for_each_constant<WORDS>([&](auto i) { bias[i] = ptx::widen<TYPE>(bias_bits[i]); });
            });
            is_by_row(arguments) ? add_to_rows(bias) : add_to_columns(bias, lane);
        }
        if (call.activation == TG_ACTIVATION_RELU) {
            change([](auto, float x) { return activate<TG_ACTIVATION_RELU>(x, 0); });
        }
    }

  private:
    static constexpr uint32_t WGMMAS_DOWN = ROWS / TG_WGMMA_ROWS;
    static constexpr uint32_t ROW_WORDS = WGMMAS_DOWN * Box::ROWS;
    static constexpr uint32_t COLUMN_WORDS =
        DEQUANTISES ? 0 : (TILE_COLUMNS + TG_WARP_THREADS - 1) / TG_WARP_THREADS;
    static constexpr uint32_t WORDS = ROW_WORDS > COLUMN_WORDS ? ROW_WORDS : COLUMN_WORDS;

    // Those of the thread's rows, or else, for each 32 columns, that of the lane's number.
    uint32_t bias_bits[WORDS];

    // Beside weights, a bias for each column takes the general epilogue.
    TG_DEVICE static bool is_by_row(const tg_tma_arguments &arguments)
    {
        return DEQUANTISES || arguments.stores.bias_is_by_row;
    }

    TG_DEVICE static constexpr uint32_t row_of(uint32_t word)
    {
        return word / Box::ROWS * TG_WGMMA_ROWS + Box::down(word * Box::RUN);
    }

    template <typename Function> TG_DEVICE static void change(Function function)
    {
        for_each_constant<WGMMAS_DOWN * TileFragment::COUNT>([&](auto i) {
            const float sum = __uint_as_float(ptx::wgmma::read_accumulator<i>());
            ptx::wgmma::write_accumulator<i>(__float_as_uint(function(i, sum)));
        });
    }

    TG_DEVICE static void add_to_rows(const float (&bias)[WORDS])
    {
        change([&](auto i, float sum) {
            return sum + bias[i / TileFragment::COUNT * Box::ROWS + i / Box::RUN % Box::ROWS];
        });
    }

    TG_DEVICE static void add_to_columns(const float (&bias)[WORDS], Lane lane)
    {
        for_each_constant<DEQUANTISES ? 0 : BOXES_ACROSS>([&](auto across) {
            constexpr uint32_t COLUMN = across * BOX_COLUMNS;
            const BoxColumns columns(bias[COLUMN / TG_WARP_THREADS], lane,
                                     COLUMN % TG_WARP_THREADS);
            for_each_constant<WGMMAS_DOWN>([&](auto down) {
                constexpr uint32_t INDEX = down * BOXES_ACROSS + COLUMN / BOX_COLUMNS;
                Box box;
                read_box<INDEX>(box);
                assign(box, [&](uint32_t i) { return box.real(i) + columns.of(i); });
                write_box<INDEX>(box);
            });
        });
    }
};
