// A warp multiplies A by general weights on the tensor cores, with nothing rounded. It is laid out
// as weight_multiplier.cuh is, but takes K in slices of 16, which is the shortest block.
//
// The values of the codes are exact in 16 bits, and a block's sums are scaled into the totals. An
// offset multiplies the block's sum of A, which a matrix of ones gives in the same places. An f32 A
// is the sum of three bf16, each of which takes its own mma.sync.
#pragma once

#include "cuda/kernels/sm80/code_table.cuh"
#include "cuda/kernels/sm80/weight_multiplier.cuh"

constexpr uint32_t SLICE_DEPTH = TG_LEAST_BLOCK_DEPTH;
constexpr uint32_t LANE_DEPTH = SLICE_DEPTH / FRAGMENT_ROW_LANES; // Adjacent k that a lane has.

struct SlicePairs {
    uint32_t at[LANE_DEPTH / 2];
};

// From a lane's codes in a slice to their values in TYPE.
template <tg_type TYPE, uint32_t BITS> class CodeDequantiser
{
  public:
    TG_DEVICE explicit CodeDequantiser(tg_type stored)
        : stored(stored),
          integers(tg_is_among(stored, TG_NIBBLES) || BITS == CHAR_BIT ? stored : TG_TYPE_U4),
          entry(BITS < CHAR_BIT ? ptx::pack<TYPE>(table_entry(stored), 0) : 0)
    {
    }

    TG_DEVICE uint32_t addend(int32_t zero) const
    {
        return integers.addend(TYPE, zero);
    }

    // Calls `visit` with a function of a word, its entry and its slice's k, for the stored type.
    template <typename Visit> TG_DEVICE void with_reader(Visit visit) const
    {
        if constexpr (BITS == CHAR_BIT) {
            if (is_fp8(stored)) {
                visit([&](uint32_t word, const CodeEntry &, uint32_t) { return read_fp8(word); });
            } else {
                visit([&](uint32_t word, const CodeEntry &of, uint32_t) {
                    SlicePairs pairs;
                    integers.template dequantise<TYPE>(word, of.addend, pairs.at);
                    return pairs;
                });
            }
        } else if (tg_is_among(stored, TG_TABLES)) {
            visit([&](uint32_t word, const CodeEntry &, uint32_t) { return look_up(word); });
        } else if (tg_is_among(stored, TG_NIBBLES)) {
            visit([&](uint32_t word, const CodeEntry &of, uint32_t) {
                return SlicePairs{
                    {integers.template dequantise_pair<TYPE>(word, first_pair(), of.addend),
                     integers.template dequantise_pair<TYPE>(word, first_pair() + 1, of.addend)}};
            });
        } else {
            visit([&](uint32_t word, const CodeEntry &of, uint32_t k) {
                return read_planes(word, of.high_bits, k);
            });
        }
    }

  private:
    static constexpr uint32_t NIBBLE_BITS = 4, HALF_BITS = 16, WORD_BITS = 32;

    const tg_type stored;
    const WeightDequantiser<BITS> integers;
    const uint32_t entry; // Of the table, which is spread over the lanes.

    // Two lanes share each word of nibbles.
    TG_DEVICE static uint32_t first_pair()
    {
        return ptx::lane() % 2 * 2;
    }

    TG_DEVICE SlicePairs read_fp8(uint32_t word) const
    {
        SlicePairs pairs;
#pragma unroll
        for (uint32_t i = 0; i < 2; i++) {
            const uint32_t pair = stored == TG_TYPE_E4M3 ? dequantise_fp8<TG_TYPE_E4M3>(word, i)
                                                         : dequantise_fp8<TG_TYPE_E5M2>(word, i);
            pairs.at[i] = TYPE == TG_TYPE_F16
                              ? pair
                              : ptx::pack<TYPE>(ptx::widen<TG_TYPE_F16>(pair),
                                                ptx::widen<TG_TYPE_F16>(pair >> HALF_BITS));
        }
        return pairs;
    }

    // A shuffle ignores all but five bits of its lane, and the table repeats after four.
    TG_DEVICE SlicePairs look_up(uint32_t word) const
    {
        constexpr uint32_t LOWER_HALVES = 0x5410;
        SlicePairs pairs;
#pragma unroll
        for (uint32_t i = 0; i < 2; i++) {
            const uint32_t codes = word >> (first_pair() + i) * NIBBLE_BITS;
            pairs.at[i] =
                __byte_perm(__shfl_sync(ptx::ALL_LANES, entry, codes),
                            __shfl_sync(ptx::ALL_LANES, entry, codes >> HALF_BITS), LOWER_HALVES);
        }
        return pairs;
    }

    // A code of up to 6 bits is set into the fraction of a float whose last place is worth 1.
    TG_DEVICE SlicePairs read_planes(uint32_t word, uint32_t high, uint32_t k) const
    {
        constexpr bool IS_F16 = TYPE == TG_TYPE_F16;
        constexpr float BASE = IS_F16 ? 1024 : 128;
        constexpr uint32_t BASE_BITS = IS_F16 ? 0x6400 : 0x4300, NIBBLE = 0xF;
        const uint32_t more = high_bits(stored);
        const uint32_t sign =
            tg_is_among(stored, TG_SIGNED_CODES) ? 1 << (NIBBLE_BITS - 1 + more) : 0;
        const uint32_t addend = ptx::pack<TYPE>(-BASE - float(sign), -BASE - float(sign));
        const uint32_t first_k = k + ptx::lane() % FRAGMENT_ROW_LANES * LANE_DEPTH;
        SlicePairs pairs;
#pragma unroll
        for (uint32_t i = 0; i < 2; i++) {
            const uint32_t place = (first_k + 2 * i) * more % WORD_BITS / 2;
            const uint32_t upper = ptx::mask_and_flip(
                __funnelshift_r(high, high, place - NIBBLE_BITS),
                both_halves(((1U << more) - 1) << NIBBLE_BITS), both_halves(BASE_BITS | sign));
            const uint32_t based = ptx::mask_and_flip(word >> (first_pair() + i) * NIBBLE_BITS,
                                                      both_halves(NIBBLE), upper);
            pairs.at[i] = ptx::fma_pairs<TYPE>(based, ptx::pack<TYPE>(1, 1), addend);
        }
        return pairs;
    }
};

// A lane's share of a slice of one row of A, as terms that add up to it.
template <typename A> struct RowTerms {
    static constexpr uint32_t COUNT = A::BYTES == sizeof(float) ? 3 : 1;
    SlicePairs terms[COUNT];

    TG_DEVICE void load(uint32_t address)
    {
        if constexpr (COUNT == 1) {
            const auto run = ptx::shared<Run<uint32_t, LANE_DEPTH / 2>>(address);
            terms[0] = {{run.elements[0], run.elements[1]}};
        } else {
            split(ptx::shared<Run<float, LANE_DEPTH>>(address));
        }
    }

  private:
    // The smallest term comes first, so that the tensor cores cut off the least. An infinity has
    // only the one.
    TG_DEVICE void split(Run<float, LANE_DEPTH> run)
    {
        constexpr uint32_t UPPER_HALF = 0xFFFF0000, UPPER_HALVES = 0x7632;
#pragma unroll
        for (uint32_t term = COUNT; term-- > 0;) {
#pragma unroll
            for (uint32_t i = 0; i < LANE_DEPTH / 2; i++) {
                terms[term].at[i] =
                    __byte_perm(__float_as_uint(run.elements[2 * i]),
                                __float_as_uint(run.elements[2 * i + 1]), UPPER_HALVES);
            }
#pragma unroll
            for (float &x : run.elements) {
                const float rest = x - __uint_as_float(__float_as_uint(x) & UPPER_HALF);
                x = term == COUNT - 1 && fabsf(x) == INFINITY ? 0 : rest;
            }
        }
    }
};

template <typename S> class CodeMultiplier : public WarpTile<S, MATRIX_LINES, S::WARP_COLUMNS>
{
    using A = typename S::A;
    using B = typename S::B;
    static constexpr uint32_t BITS = tg_kind_b_bits(S::KIND);

  public:
    template <uint32_t WIDTH>
    using Subtile = Patch<2, 1, WIDTH / FRAGMENT_LINES, 2, FRAGMENT_LINES>;
    static constexpr uint32_t LANES_DOWN = FRAGMENT_ROW_LANES - 1;

    // The warp starts at that row, column and k of every part.
    TG_DEVICE CodeMultiplier(const tg_cuda_arguments &call, uint32_t row, uint32_t column,
                             uint32_t k)
        : call(call), first_row(row), first_column(column + lane_origin().column), first_k(k)
    {
        const uint32_t lane_k = k + ptx::lane() % FRAGMENT_ROW_LANES * LANE_DEPTH;
        a_offset = A::offset(true, row + ptx::lane() / FRAGMENT_ROW_LANES, lane_k);
        b_offset = B::offset(true, first_column,
                             lane_k / B::K_IN_ELEMENT / sizeof(uint32_t) * sizeof(uint32_t));
    }

    TG_DEVICE static Origin lane_origin()
    {
        return {ptx::lane() % FRAGMENT_ROW_LANES * 2, ptx::lane() / FRAGMENT_ROW_LANES * 2};
    }

    // Sums the tile's K. Both inputs are aligned, with K contiguous.
    template <uint32_t USEFUL_STAGES> TG_DEVICE void sum(const Tile &tile)
    {
        if constexpr (A::BYTES == sizeof(float)) {
            sum_as<TG_TYPE_BF16, USEFUL_STAGES>(tile);
        } else if (call.a.type == TG_TYPE_F16) {
            sum_as<TG_TYPE_F16, USEFUL_STAGES>(tile);
        } else {
            sum_as<TG_TYPE_BF16, USEFUL_STAGES>(tile);
        }
    }

  private:
    static constexpr uint32_t ACROSS = S::WARP_COLUMNS / FRAGMENT_LINES, LANE_COLUMNS = 2 * ACROSS;
    static constexpr uint32_t SUBTILE_COUNT = Subtile<S::WARP_COLUMNS>::COUNT;
    static constexpr uint32_t MMA_ACCUMULATORS = SUBTILE_COUNT / ACROSS;

    const tg_cuda_arguments &call;
    const uint32_t first_row, first_column, first_k;
    uint32_t a_offset, b_offset;

    template <tg_type TYPE, uint32_t USEFUL_STAGES> TG_DEVICE void sum_as(const Tile &tile)
    {
        OrderedPipeline<S, USEFUL_STAGES, true> inputs(call, tile);
        CodeTable<S> table(call, tile, inputs.end());
        inputs.start();
        const CodeDequantiser<TYPE, BITS> dequantiser(call.b.type);
        // Slices that share an entry are scaled together.
        const bool takes_pairs = S::WARP_DEPTH > SLICE_DEPTH && (1U << table.shift) > SLICE_DEPTH;
        const uint32_t rows = tile.end_row - min(tile.row + first_row, tile.end_row);
#pragma unroll 1
        for (uint32_t step = 0; step < tile.depth; step += S::DEPTH) {
            table.prepare(step, [&](int32_t zero) { return dequantiser.addend(zero); });
            inputs.template await<true>();
            const Stage stage = inputs.enter();
            inputs.refill();
#pragma unroll 1
            for (uint32_t done = 0; done < S::PARTS * S::WARP_DEPTH;
                 done += takes_pairs ? 2 * SLICE_DEPTH : SLICE_DEPTH) {
                const uint32_t part = done / S::WARP_DEPTH, in_part = done % S::WARP_DEPTH;
                const uint32_t k = step + part * S::PART_DEPTH + first_k + in_part;
                if (k >= tile.depth || rows == 0) {
                    break;
                }
                with_constant<(S::WARP_DEPTH > SLICE_DEPTH ? 3 : 2), 1>(
                    takes_pairs ? 2 : 1, [&](auto SLICES) {
                        add<TYPE, SLICES>(dequantiser, table, inputs.part(stage, part), k, in_part,
                                          rows);
                    });
            }
        }
    }

    // `k` is in the tile, and `in_part` in the warp's share of the part.
    template <tg_type TYPE, uint32_t SLICES>
    TG_DEVICE void add(const CodeDequantiser<TYPE, BITS> &dequantiser, const CodeTable<S> &table,
                       Stage part, uint32_t k, uint32_t in_part, uint32_t rows)
    {
        CodeEntry entries[LANE_COLUMNS];
        SlicePairs weights[SLICES][LANE_COLUMNS];
        dequantiser.with_reader([&](auto read) {
#pragma unroll
            for (uint32_t i = 0; i < LANE_COLUMNS; i++) {
                const uint32_t line = i / 2 * FRAGMENT_LINES + i % 2;
                entries[i] = table.read(first_column + line, k);
#pragma unroll
                for (uint32_t slice = 0; slice < SLICES; slice++) {
                    const uint32_t word = ptx::shared<uint32_t>(
                        part.b + B::move(b_offset ^ B::offset(true, 0, in_part / B::K_IN_ELEMENT),
                                         true, line, slice * SLICE_DEPTH / B::K_IN_ELEMENT));
                    weights[slice][i] = read(word, entries[i], k + slice * SLICE_DEPTH);
                }
            }
        });
#pragma unroll
        for (uint32_t subtile = 0; subtile < S::WARP_ROWS / MATRIX_LINES; subtile++) {
            if (subtile * MATRIX_LINES >= rows) {
                break;
            }
            RowTerms<A> a[SLICES];
#pragma unroll
            for (uint32_t slice = 0; slice < SLICES; slice++) {
                a[slice].load(part.a + A::move(a_offset ^ A::offset(true, 0, in_part), true,
                                               subtile * MATRIX_LINES, slice * SLICE_DEPTH));
            }
            add_subtile<TYPE>(&this->accumulators[subtile * SUBTILE_COUNT], a, weights, entries);
        }
    }

    // `columns(slice, i)` gives the weights of the lane's two.
    template <tg_type TYPE, uint32_t SLICES, typename Columns>
    TG_DEVICE static void multiply(uint32_t (&sums)[MMA_ACCUMULATORS],
                                   const RowTerms<A> (&a)[SLICES], Columns columns)
    {
#pragma unroll
        for (uint32_t i = 0; i < RowTerms<A>::COUNT * SLICES; i++) {
            const SlicePairs row = a[i % SLICES].terms[i / SLICES];
            const SlicePairs even = columns(i % SLICES, 0), odd = columns(i % SLICES, 1);
            ptx::mma<TYPE, TYPE>(sums[0], sums[2], sums[1], sums[3],
                                 {even.at[0], odd.at[0], even.at[1], odd.at[1]}, row.at[0],
                                 row.at[1]);
        }
    }

    template <tg_type TYPE, uint32_t SLICES>
    TG_DEVICE void add_subtile(uint32_t *totals, const RowTerms<A> (&a)[SLICES],
                               const SlicePairs (&weights)[SLICES][LANE_COLUMNS],
                               const CodeEntry (&entries)[LANE_COLUMNS]) const
    {
#pragma unroll
        for (uint32_t across = 0; across < ACROSS; across++) {
            uint32_t sums[MMA_ACCUMULATORS] = {};
            multiply<TYPE>(sums, a, [&](uint32_t slice, uint32_t i) {
                return weights[slice][2 * across + i];
            });
#pragma unroll
            for (uint32_t i = 0; i < MMA_ACCUMULATORS; i++) {
                add_scaled(totals[across * MMA_ACCUMULATORS + i], __uint_as_float(sums[i]),
                           entries[2 * across + i % 2].scale);
            }
        }
        if (call.offsets.scale_type == TG_TYPE_NONE) {
            return;
        }
        const uint32_t ones = ptx::pack<TYPE>(1, 1);
        uint32_t row_sums[MMA_ACCUMULATORS] = {};
        multiply<TYPE>(row_sums, a, [&](uint32_t, uint32_t) { return SlicePairs{{ones, ones}}; });
#pragma unroll
        for (uint32_t i = 0; i < SUBTILE_COUNT; i++) {
            add_scaled(totals[i], __uint_as_float(row_sums[i % MMA_ACCUMULATORS]),
                       entries[i / MMA_ACCUMULATORS * 2 + i % 2].offset);
        }
    }
};
