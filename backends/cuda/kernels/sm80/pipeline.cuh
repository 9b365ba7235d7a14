// A pipeline of stages that cp.async keeps full, with one barrier for each step.
#pragma once

#include "cuda/kernels/epilogue/column_sums.cuh"
#include "cuda/kernels/sm80/patch_copier.cuh"

#include <type_traits>

extern __shared__ __align__(TG_ALL_BANKS_BYTES)
uint8_t pipeline_memory[];

// A tile, and how the warps of its block share it.
template <tg_input_kind KIND_, uint32_t ROWS, uint32_t COLUMNS, uint32_t DEPTH_,
          uint32_t WARPS_DOWN, uint32_t WARPS_ACROSS, uint32_t WARPS_ALONG_K,
          bool TAKES_IMAGES_ = false>
struct Shape {
    static constexpr tg_input_kind KIND = KIND_;
    static constexpr bool TAKES_IMAGES = TAKES_IMAGES_;
    static constexpr uint32_t THREADS = WARPS_DOWN * WARPS_ACROSS * WARPS_ALONG_K * TG_WARP_THREADS;
    static constexpr uint32_t DEPTH = DEPTH_, PART_DEPTH = tg_part_depth(KIND, DEPTH, THREADS);
    static constexpr uint32_t PARTS = DEPTH / PART_DEPTH;
    static constexpr uint32_t WARP_ROWS = ROWS / WARPS_DOWN, WARP_COLUMNS = COLUMNS / WARPS_ACROSS;
    static constexpr uint32_t WARP_DEPTH = PART_DEPTH / WARPS_ALONG_K;
    static constexpr bool CARRIES = tg_tile_carries(KIND, ROWS, COLUMNS);

    // The panels of one part.
    using A = Panel<KIND, false, ROWS, PART_DEPTH>;
    using B = Panel<KIND, true, COLUMNS, PART_DEPTH>;
};

// A kernel that is short of registers calls this again for its epilogue, and keeps none meanwhile.
template <typename S> TG_DEVICE Tile locate_own_tile(const tg_cuda_arguments &call)
{
    Tile tile = locate_tile<S::A::LINES, S::B::LINES>(call, ptx::block_afresh());
    tile.layer = epilogue_layer(call, tile);
    return tile;
}

// They take the place of the stages.
template <typename S, uint32_t BAND_ROWS, uint32_t LANES_DOWN>
TG_DEVICE auto open_column_sums(const tg_cuda_arguments &call)
{
    static_assert(S::A::LINES / BAND_ROWS * S::B::LINES * sizeof(float) <=
                  TG_LEAST_STAGES * (tg_panel_bytes(S::A::shape(), false) +
                                     tg_panel_bytes(S::B::shape(), false)));
    const ColumnSums<S::A::LINES, S::B::LINES, BAND_ROWS, LANES_DOWN> sums{
        call, ptx::shared_address(pipeline_memory)};
    sums.open();
    return sums;
}

// Where a step's panels are in shared memory, or those of one of its parts.
struct Stage {
    uint32_t a, b;
};

// What both pipelines below have. S is a Shape. ALIGNED says that `is_aligned` holds, which spares
// a function most branches, and FIXED that K is contiguous in both inputs too. A pipeline of more
// than USEFUL_STAGES works, but waits as if it had that many.
template <typename S, uint32_t USEFUL_STAGES, bool FIXED> class Stages
{
    using A = typename S::A;
    using B = typename S::B;
    using CopierOfA = std::conditional_t<S::TAKES_IMAGES, PatchCopier<A, S::THREADS>,
                                         PanelCopier<A, S::THREADS, FIXED>>;
    static constexpr uint32_t TABLE_BYTES = S::TAKES_IMAGES ? A::LINES * TG_PATCH_ROW_BYTES : 0;

  public:
    TG_DEVICE static bool is_aligned(const tg_cuda_arguments &call)
    {
        return min(call.a.alignment, B::IS_PACKED ? uint32_t(TG_CHUNK_BYTES) : call.b.alignment) ==
               TG_CHUNK_BYTES;
    }

    // Completes this warp's part of the next step.
    template <bool ALIGNED> TG_DEVICE void await() const
    {
        ptx::await_copies<USEFUL_STAGES - TG_LEAST_STAGES>(call.stages - TG_LEAST_STAGES);
#pragma unroll 1
        for (uint32_t i = 0; i < S::PARTS; i++) {
            if (!ALIGNED && a.is_skewed()) {
                a.straighten(part(stage_at(following()), i).a);
            }
            if (!ALIGNED && b.is_skewed()) {
                b.straighten(part(stage_at(following()), i).b);
            }
        }
    }

    // Returns that step. The caller has read all of the one before, whose stage is to be refilled.
    TG_DEVICE Stage enter()
    {
        vacant = current;
        current = following();
        __syncthreads();
        return stage_at(current);
    }

    TG_DEVICE Stage part(Stage stage, uint32_t index) const
    {
        return {stage.a + index * part_bytes(), stage.b + index * part_bytes()};
    }

    // The first address after the pipeline.
    TG_DEVICE uint32_t end() const
    {
        return stage_at(call.stages * stage_bytes()).a;
    }

  protected:
    const tg_cuda_arguments &call;
    CopierOfA a;
    PanelCopier<B, S::THREADS, FIXED || B::IS_PACKED> b;
    uint32_t current = 0, vacant = 0; // Offsets of stages.

    TG_DEVICE Stages(const tg_cuda_arguments &call, const Tile &tile)
        : call(call), a(copier_of_a(call, tile)),
          b(call.b, tile.batch, tile.column, tile.end_column - tile.column, tile.first_k)
    {
    }

    TG_DEVICE uint32_t stage_bytes() const
    {
        return S::PARTS * part_bytes();
    }

    TG_DEVICE Stage stage_at(uint32_t offset) const
    {
        const uint32_t first = ptx::shared_address(pipeline_memory) + TABLE_BYTES + offset;
        return {first, first + tg_panel_bytes(A::shape(), a.is_skewed())};
    }

  private:
    TG_DEVICE static CopierOfA copier_of_a(const tg_cuda_arguments &call, const Tile &tile)
    {
        if constexpr (S::TAKES_IMAGES) {
            return {call, tile, ptx::shared_address(pipeline_memory)};
        } else {
            return {call.a, tile.batch, tile.row, tile.end_row - tile.row, tile.first_k};
        }
    }

    TG_DEVICE uint32_t following() const
    {
        return current + stage_bytes() == call.stages * stage_bytes() ? 0 : current + stage_bytes();
    }

    TG_DEVICE uint32_t part_bytes() const
    {
        return tg_panel_bytes(A::shape(), a.is_skewed()) +
               tg_panel_bytes(B::shape(), b.is_skewed());
    }
};

// A kernel constructs it, and then for each of `steps` calls `await`, `enter`, `refill_a` and
// `refill_b`.
//
// The last step of K is taken first. It alone can be ragged or end where an input ends, so the
// copies in the main loop need to check neither.
template <typename S, uint32_t USEFUL_STAGES = 4>
class Pipeline : public Stages<S, USEFUL_STAGES, false>
{
    using Base = Stages<S, USEFUL_STAGES, false>;
    using Base::a, Base::b, Base::current, Base::vacant, Base::stage_at;
    static_assert(S::PARTS == 1);

  public:
    const uint32_t steps;

    TG_DEVICE Pipeline(const tg_cuda_arguments &call, const Tile &tile)
        : Base(call, tile), steps((tile.depth + S::DEPTH - 1) / S::DEPTH), unfetched(steps)
    {
        const uint32_t last_depth = tile.depth - (steps - 1) * S::DEPTH;
        ptx::await_previous_kernel();
#pragma unroll 1
        for (uint32_t stage = 0; stage + 1 < call.stages; stage++) {
            if (unfetched > 0) {
                const Stage to = stage_at(current);
                a.copy_exactly(to.a, stage == 0 ? a.peek(steps - 1, last_depth) : a.take());
                b.copy_exactly(to.b, stage == 0 ? b.peek(steps - 1, last_depth) : b.take());
            }
            finish_refill();
            current += Base::stage_bytes();
        }
    }

    template <bool ALIGNED> TG_DEVICE void refill_a()
    {
        refill<ALIGNED>(a, stage_at(vacant).a);
    }

    template <bool ALIGNED> TG_DEVICE void refill_b()
    {
        refill<ALIGNED>(b, stage_at(vacant).b);
        finish_refill();
    }

    // The whole loop, for a kernel that does not interleave those with its work.
    template <bool ALIGNED, typename Visit> TG_DEVICE void for_each_step(Visit visit)
    {
#pragma unroll 1
        for (uint32_t step = steps; step > 0; step--) {
            Base::template await<ALIGNED>();
            const Stage stage = Base::enter();
            refill_a<ALIGNED>();
            refill_b<ALIGNED>();
            visit(stage);
        }
    }

  private:
    uint32_t unfetched;

    template <bool ALIGNED, typename Copier> TG_DEVICE void refill(Copier &copier, uint32_t panel)
    {
        if constexpr (ALIGNED) {
            copier.copy_inner_aligned(unfetched > 0, panel, copier.take());
        } else if (unfetched > 0) {
            copier.copy_inner(panel, copier.take());
        }
    }

    // Past the end of K the groups are empty, so that the awaited one is always as far back.
    TG_DEVICE void finish_refill()
    {
        ptx::commit_copies();
        unfetched -= unfetched > 0;
    }
};

// Takes K in order, at the price of a branch in each step. Scales are then read in order too, and
// tiles of any depth can sum alike. A kernel calls `start`, and for each step `await`, `enter` and
// `refill`.
template <typename S, uint32_t USEFUL_STAGES, bool FIXED>
class OrderedPipeline : public Stages<S, USEFUL_STAGES, FIXED>
{
    using Base = Stages<S, USEFUL_STAGES, FIXED>;
    using Base::a, Base::b, Base::current, Base::vacant, Base::stage_at;
    static constexpr int32_t PARTS = S::PARTS, PART_DEPTH = S::PART_DEPTH, DEPTH = S::DEPTH;

  public:
    TG_DEVICE OrderedPipeline(const tg_cuda_arguments &call, const Tile &tile)
        : Base(call, tile), unfetched(tile.depth)
    {
        ptx::await_previous_kernel();
    }

    // Apart from the constructor, so that what the first step needs sooner can be requested first.
    TG_DEVICE void start()
    {
#pragma unroll 1
        for (uint32_t stage = 0; stage + 1 < Base::call.stages; stage++) {
            fill(stage_at(current));
            current += Base::stage_bytes();
        }
    }

    TG_DEVICE void refill()
    {
        fill(stage_at(vacant));
    }

  private:
    int32_t unfetched; // Of K. It goes on falling past the end, where the groups are empty.

    TG_DEVICE void fill(Stage stage)
    {
        const bool is_inner = FIXED && unfetched > DEPTH;
        if (!is_inner && unfetched > 0) {
#pragma unroll 1
            for (int32_t i = 0; i < PARTS; i++) {
                const int32_t depth = min(unfetched - i * PART_DEPTH, PART_DEPTH);
                b.copy_exactly(Base::part(stage, i).b, b.peek(i, depth));
                a.copy_exactly(Base::part(stage, i).a, a.peek(i, depth));
            }
        }
#pragma unroll
        for (int32_t i = 0; i < PARTS; i++) {
            const Window from_a = a.take(), from_b = b.take();
            if constexpr (FIXED) {
                b.copy_inner_aligned(is_inner, Base::part(stage, i).b, from_b);
                a.copy_inner_aligned(is_inner, Base::part(stage, i).a, from_a);
            }
        }
        ptx::commit_copies();
        unfetched -= DEPTH;
    }
};
