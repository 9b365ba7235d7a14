// From sums to D: activation(alpha * sum + beta * C + bias), or what is in the brackets times the
// activation's slope.
//
// Types and the activation are chosen at run time, by branches that the whole grid takes alike and
// that each cover all of a thread's values. So one kernel serves every epilogue.
#pragma once

#include "cuda/kernels/epilogue/slopes.cuh"

// Where a thread's first element lies, within what its warp or its block takes.
struct Origin {
    uint32_t row, column;
};

// The elements of D that a thread finishes together: in each of ROWS rows, RUNS runs of RUN
// adjacent columns. They may lie partly or wholly outside D.
template <uint32_t ROWS_, uint32_t ROW_STEP, uint32_t RUNS_, uint32_t RUN_, uint32_t RUN_STEP>
struct Patch {
    static constexpr uint32_t ROWS = ROWS_, RUNS = RUNS_, RUN = RUN_;
    static constexpr uint32_t COUNT = ROWS * RUNS * RUN;
    static_assert(RUN == 1 || RUN == 2 || RUN == 4, "A run is moved by one instruction.");
    static_assert(RUNS == 1 || RUN_STEP % RUN == 0, "Every run is as aligned as the first.");

    using Halved = Patch<ROWS, ROW_STEP, RUNS, (RUN + 1) / 2, RUN_STEP / 2>; // In its columns.

    uint32_t layer;
    uint32_t row, column;         // Of the first element. In an aligned matrix, runs are aligned.
    uint32_t end_row, end_column; // Of D, or of the patch's group.

    // Sums go in as f32 or s32, and are finished as f32, or as s32 for an s32 D. They are
    // in the order of a tensor core's accumulator: along a run, then by row, then by run.
    uint32_t bits[COUNT];

    TG_DEVICE static constexpr uint32_t down(uint32_t i)
    {
        return i / RUN % ROWS * ROW_STEP;
    }
    TG_DEVICE static constexpr uint32_t right(uint32_t i)
    {
        return i / (RUN * ROWS) * RUN_STEP + i % RUN;
    }
    TG_DEVICE bool is_inside(uint32_t i) const
    {
        return row + down(i) < end_row && column + right(i) < end_column;
    }
    TG_DEVICE float real(uint32_t i) const
    {
        return __uint_as_float(bits[i]);
    }
};

// A thread's share of 16 rows of an mma or wgmma accumulator. It starts at row lane / 4 and column
// lane % 4 * 2 of those.
constexpr uint32_t FRAGMENT_ROW_LANES = 4;
template <uint32_t COLUMNS> using Fragment = Patch<2, 8, COLUMNS / 8, 2, 8>;

TG_DEVICE bool is_16_bit(tg_type type)
{
    return type == TG_TYPE_F16 || type == TG_TYPE_BF16;
}

// Calls `visit` with one of TG_EPILOGUE_TYPES as a constant. An s32 passes for the f32 with its
// bits.
template <typename Visit> TG_DEVICE void with_float_type(tg_type type, Visit visit)
{
    if (type == TG_TYPE_F16) {
        visit(Constant<TG_TYPE_F16>{});
    } else if (type == TG_TYPE_BF16) {
        visit(Constant<TG_TYPE_BF16>{});
    } else {
        visit(Constant<TG_TYPE_F32>{});
    }
}

template <typename Element, uint32_t COUNT> struct alignas(sizeof(Element) * COUNT) Run {
    Element elements[COUNT];
};

// Calls `whole(i, run)` for each run of a patch that lies inside an aligned matrix. For any other
// patch, calls `single(i, element)` for each element that is inside.
template <typename Element, typename P, typename Whole, typename Single>
TG_DEVICE void visit_patch(const tg_cuda_matrix &matrix, const P &patch, Whole whole, Single single)
{
    using Elements = Run<Element, P::RUN>;
    const uint64_t row_bytes = uint64_t(matrix.row_stride) * sizeof(Element);
    const uint64_t column_bytes = uint64_t(matrix.column_stride) * sizeof(Element);
    const uint64_t first = matrix.address + patch.layer * matrix.batch_stride +
                           patch.row * row_bytes + patch.column * column_bytes;
    if (matrix.alignment >= sizeof(Elements) && patch.is_inside(P::COUNT - 1)) {
#pragma unroll
        for (uint32_t i = 0; i < P::COUNT; i += P::RUN) {
            whole(i, ptx::global<Elements>(first + P::down(i) * row_bytes +
                                           P::right(i) * sizeof(Element)));
        }
        return;
    }
#pragma unroll
    for (uint32_t i = 0; i < P::COUNT; i++) {
        if (patch.is_inside(i)) {
            single(i, ptx::global<Element>(first + P::down(i) * row_bytes +
                                           P::right(i) * column_bytes));
        }
    }
}

// Leaves `bits` alone where the patch is outside the matrix.
template <typename Element, typename P>
TG_DEVICE void load_elements(const tg_cuda_matrix &matrix, const P &patch,
                             uint32_t (&bits)[P::COUNT])
{
    visit_patch<Element>(
        matrix, patch,
        [&](uint32_t i, Run<Element, P::RUN> run) {
#pragma unroll
            for (uint32_t j = 0; j < P::RUN; j++) {
                bits[i + j] = run.elements[j];
            }
        },
        [&](uint32_t i, Element element) { bits[i] = element; });
}

template <typename Element, typename P>
TG_DEVICE void store_elements(const tg_cuda_matrix &matrix, const P &patch)
{
    visit_patch<Element>(
        matrix, patch,
        [&](uint32_t i, Run<Element, P::RUN> &to) {
            Run<Element, P::RUN> run;
#pragma unroll
            for (uint32_t j = 0; j < P::RUN; j++) {
                run.elements[j] = Element(patch.bits[i + j]);
            }
            to = run;
        },
        [&](uint32_t i, Element &to) { to = Element(patch.bits[i]); });
}

// Replaces each of a patch's values by the f32 `function(i)`.
template <typename P, typename Function> TG_DEVICE void assign(P &patch, Function function)
{
#pragma unroll
    for (uint32_t i = 0; i < P::COUNT; i++) {
        patch.bits[i] = __float_as_uint(function(i));
    }
}

// Adds weighted values of any of TG_EPILOGUE_TYPES. The weight of an s32 is 1.
template <typename P>
TG_DEVICE void add_bits(P &patch, const uint32_t (&bits)[P::COUNT], tg_type type, float weight)
{
    if (type != TG_TYPE_S32) {
        with_float_type(type, [&](auto TYPE) {
            assign(patch, [&](uint32_t i) {
                return fmaf(weight, ptx::widen<TYPE>(bits[i]), patch.real(i));
            });
        });
    } else {
#pragma unroll
        for (uint32_t i = 0; i < P::COUNT; i++) {
            patch.bits[i] += bits[i];
        }
    }
}

// Of a gradient. ReLU's is a choice rather than a product, so that it stops an infinity too.
template <typename P>
TG_DEVICE void multiply_by_slopes(const tg_cuda_arguments &call, P &patch,
                                  const uint32_t (&bits)[P::COUNT])
{
    float z[P::COUNT];
    with_float_type(call.pre_activation.type, [&](auto TYPE) {
#pragma unroll
        for (uint32_t i = 0; i < P::COUNT; i++) {
            z[i] = ptx::widen<TYPE>(bits[i]);
        }
    });
    if (call.activation == TG_ACTIVATION_RELU) {
        assign(patch, [&](uint32_t i) { return z[i] <= 0 ? 0 : patch.real(i); });
    } else if (call.activation != TG_ACTIVATION_NONE) {
        find_slopes(call.activation, call.activation_parameter, z);
        assign(patch, [&](uint32_t i) { return __fmul_rn(z[i], patch.real(i)); });
    }
}

TG_DEVICE bool takes_gradient(const tg_cuda_arguments &call)
{
    return (call.matrices_read & 1U << TG_MATRIX_PRE_ACTIVATION) != 0;
}

TG_DEVICE bool keeps_pre_activation(const tg_cuda_arguments &call)
{
    return call.pre_activation.type != TG_TYPE_NONE && !takes_gradient(call);
}

// In a gated product only the gates are activated. They are the even elements, unless the operands
// are swapped, when they are all those of the even rows.
template <typename P>
TG_DEVICE void activate_patch(const tg_cuda_arguments &call, P &patch, bool is_swapped = false)
{
    const bool gates_rows = call.is_gated && is_swapped;
    if (call.activation == TG_ACTIVATION_NONE || (gates_rows && patch.row % 2 != 0)) {
        return;
    }
    with_constant<TG_ACTIVATION_COUNT, TG_ACTIVATION_NONE + 1>(
        call.activation, [&](auto ACTIVATION) {
            const auto activate_from = [&](uint32_t first) {
#pragma unroll
                for (uint32_t i = first; i < P::COUNT; i += 2) {
                    patch.bits[i] = __float_as_uint(
                        activate<ACTIVATION>(patch.real(i), call.activation_parameter));
                }
            };
            if (ACTIVATION == TG_ACTIVATION_RELU && call.d.type == TG_TYPE_S32) { // Its only one.
#pragma unroll
                for (uint32_t &bits : patch.bits) {
                    bits = uint32_t(max(int32_t(bits), 0));
                }
                return;
            }
            activate_from(0);
            if (!call.is_gated || gates_rows) {
                activate_from(1);
            }
        });
}

// Everything before the activation, and the gradient that may take its place. The matrices share
// one piece of code that loads them.
template <bool MAY_TAKE_GRADIENT, typename P>
TG_DEVICE void read_matrices(const tg_cuda_arguments &call, P &patch)
{
    if (call.integer_sums && call.d.type != TG_TYPE_S32) {
        assign(patch, [&](uint32_t i) { return float(int32_t(patch.bits[i])); });
    }
    if (call.alpha != 1) {
        assign(patch, [&](uint32_t i) { return __fmul_rn(call.alpha, patch.real(i)); });
    }
#pragma unroll 1
    for (uint32_t left = call.matrices_read; left != 0; left &= left - 1) {
        const uint32_t index = __ffs(left) - 1;
        const tg_cuda_matrix &matrix = call.matrices[index];
        uint32_t bits[P::COUNT] = {};
        if (is_16_bit(matrix.type)) {
            load_elements<uint16_t>(matrix, patch, bits);
        } else {
            load_elements<uint32_t>(matrix, patch, bits);
        }
        if (MAY_TAKE_GRADIENT && index == TG_MATRIX_PRE_ACTIVATION) {
            multiply_by_slopes(call, patch, bits);
        } else {
            add_bits(patch, bits, matrix.type, index == TG_MATRIX_C ? call.beta : 1);
        }
    }
}

template <typename P> TG_DEVICE void round_and_store(const tg_cuda_matrix &matrix, P patch)
{
    if (!is_16_bit(matrix.type)) {
        store_elements<uint32_t>(matrix, patch);
        return;
    }
#pragma unroll
    for (uint32_t i = 0; i < P::COUNT; i++) {
        patch.bits[i] = matrix.type == TG_TYPE_F16 ? ptx::pack<TG_TYPE_F16>(patch.real(i), 0)
                                                   : ptx::pack<TG_TYPE_BF16>(patch.real(i), 0);
    }
    store_elements<uint16_t>(matrix, patch);
}

TG_DEVICE bool sums_columns(const tg_cuda_arguments &call)
{
    return call.column_sums.address != 0;
}

TG_DEVICE float &column_sum(const tg_cuda_column_sums &sums, uint32_t batch, uint32_t row,
                            uint32_t column)
{
    return ptx::global<float>(sums.address + batch * sums.batch_stride +
                              (uint64_t(row) * sums.row_stride + column) * sizeof(float));
}

// Rounds a finished patch, and writes what of it is inside the matrix. If the product is gated,
// each gate first multiplies the element beside it.
template <typename P>
TG_DEVICE void store(const tg_cuda_arguments &call, const tg_cuda_matrix &matrix, const P &patch)
{
    if (!call.is_gated) {
        round_and_store(matrix, patch);
        return;
    }
    typename P::Halved gated{patch.layer, patch.row, patch.column / 2, patch.end_row,
                             patch.end_column / 2};
    assign(gated, [&](uint32_t i) { return patch.real(2 * i) * patch.real(2 * i + 1); });
    round_and_store(call.d, gated);
}

// The whole epilogue. `observe` sees the patch when it is finished, but for the gate and the
// rounding. It is a lot of code, so call it from one place, in a loop that is not unrolled.
template <typename P, typename Observe>
TG_DEVICE void finish_and_store(const tg_cuda_arguments &call, P &patch, Observe observe)
{
    read_matrices<true>(call, patch);
#pragma unroll 1
    for (uint32_t index = keeps_pre_activation(call) ? TG_MATRIX_PRE_ACTIVATION : TG_MATRIX_D;
         index <= TG_MATRIX_D; index++) {
        if (index == TG_MATRIX_D) {
            if (!takes_gradient(call)) {
                activate_patch(call, patch);
            }
            observe(patch);
        }
        store(call, call.matrices[index], patch);
    }
}

// For a whole warp's fragments, where the operands are swapped. Each gate is in the row above its
// partner, and the two lanes each take one column of a run.
template <typename P> TG_DEVICE void store_gated_rows(const tg_cuda_arguments &call, const P &patch)
{
    const uint32_t own = patch.row % 2;
    Patch<P::ROWS, P::down(P::RUN) / 2, P::RUNS, 1, P::right(P::RUN * P::ROWS)> gated{
        patch.layer, patch.row / 2, patch.column + own, patch.end_row / 2, patch.end_column};
    assign(gated, [&](uint32_t i) {
        const float first = patch.real(2 * i), second = patch.real(2 * i + 1);
        return (own ? second : first) *
               __shfl_xor_sync(ptx::ALL_LANES, own ? first : second, FRAGMENT_ROW_LANES);
    });
    round_and_store(call.d, gated);
}
