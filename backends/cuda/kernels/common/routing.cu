// The passes around the grouped product of a routed one. runtime/product/routing.h describes them.
#include "cuda/kernels/epilogue/epilogue.cuh"
#include "product/routing_pass.h"

// A negative id is past the last expert too.
TG_DEVICE uint32_t expert_of(const tg_routing_pass &pass, uint32_t choice)
{
    return ptx::global<uint32_t>(pass.ids + uint64_t(choice) * sizeof(uint32_t));
}

TG_DEVICE uint32_t &word_at(uint64_t array, uint32_t index)
{
    return ptx::global<uint32_t>(array + uint64_t(index) * sizeof(uint32_t));
}

// Each thread takes a stretch of the choices, so positions follow their order with no atomics.
TG_DEVICE void sort(const tg_routing_pass &pass, uint32_t expert)
{
    struct Counts {
        uint32_t earlier, own;
    };
    __shared__ Counts counts[TG_ROUTE_THREADS];
    const uint32_t stretch = (pass.choices - 1) / TG_ROUTE_THREADS + 1;
    const uint32_t begin = min(threadIdx.x * stretch, pass.choices);
    const uint32_t end = min(begin + stretch, pass.choices);
    Counts mine = {};
    for (uint32_t choice = begin; choice < end; choice++) {
        const uint32_t chosen = expert_of(pass, choice);
        mine.earlier += chosen < expert;
        mine.own += chosen == expert;
    }
    counts[threadIdx.x] = mine;
    __syncthreads();
    uint32_t position = 0;
    for (uint32_t other = 0; other < TG_ROUTE_THREADS; other++) {
        position += counts[other].earlier + (other < threadIdx.x ? counts[other].own : 0);
    }
    if (threadIdx.x == 0 && expert == 0) {
        word_at(pass.group_offsets, 0) = 0;
    }
    if (threadIdx.x == TG_ROUTE_THREADS - 1) {
        word_at(pass.group_offsets, expert + 1) = position + mine.own;
    }
    for (uint32_t choice = begin; choice < end && mine.own > 0; choice++) {
        if (expert_of(pass, choice) == expert) {
            word_at(pass.positions, choice) = position++;
            mine.own--;
        }
    }
}

TG_DEVICE uint64_t grouped_row(const tg_routing_pass &pass, uint32_t choice, uint32_t element_bytes)
{
    return pass.grouped + uint64_t(word_at(pass.positions, choice)) *
                              pass.grouped_leading_dimension * element_bytes;
}

TG_DEVICE uint64_t callers_row(const tg_routing_pass &pass, uint32_t row)
{
    return pass.callers + uint64_t(row) * pass.callers_leading_dimension * pass.element_bytes;
}

template <typename Piece>
TG_DEVICE void copy_pieces(uint64_t from, uint64_t to, uint32_t begin, uint32_t end)
{
    for (uint32_t i = begin + threadIdx.x; i < end; i += TG_ROUTE_THREADS) {
        ptx::global<Piece>(to + uint64_t(i) * sizeof(Piece)) =
            ptx::global<Piece>(from + uint64_t(i) * sizeof(Piece));
    }
}

template <typename Element> TG_DEVICE void copy_row(uint64_t from, uint64_t to, uint32_t columns)
{
    constexpr uint32_t VECTOR_ELEMENTS = sizeof(uint4) / sizeof(Element);
    const uint32_t vectors = (from | to) % sizeof(uint4) == 0 ? columns / VECTOR_ELEMENTS : 0;
    copy_pieces<uint4>(from, to, 0, vectors);
    copy_pieces<Element>(from, to, vectors * VECTOR_ELEMENTS, columns);
}

TG_DEVICE void move_row(const tg_routing_pass &pass, uint32_t choice)
{
    if (expert_of(pass, choice) >= pass.experts) {
        return;
    }
    const uint64_t grouped = grouped_row(pass, choice, pass.element_bytes);
    const uint64_t callers = callers_row(pass, choice / pass.choices_in_row);
    const bool gathers = pass.action == TG_ROUTE_GATHER;
    const uint64_t from = gathers ? callers : grouped, to = gathers ? grouped : callers;
    if (pass.element_bytes == sizeof(uint32_t)) {
        copy_row<uint32_t>(from, to, pass.columns);
    } else if (pass.element_bytes == sizeof(uint16_t)) {
        copy_row<uint16_t>(from, to, pass.columns);
    } else {
        copy_row<uint8_t>(from, to, pass.columns);
    }
}

template <tg_type TYPE> using Bits = std::conditional_t<TYPE == TG_TYPE_F32, uint32_t, uint16_t>;

TG_DEVICE void sum_element(const tg_routing_pass &pass, uint32_t token, uint32_t column)
{
    float sum = 0;
#pragma unroll 1
    for (uint32_t choice = token * pass.choices_in_row, left = pass.choices_in_row; left > 0;
         choice++, left--) {
        if (expert_of(pass, choice) < pass.experts) {
            const float term =
                __uint_as_float(word_at(grouped_row(pass, choice, sizeof(float)), column));
            with_float_type(pass.weight_type, [&](auto TYPE) {
                const uint64_t weight = pass.weights + uint64_t(choice) * sizeof(Bits<TYPE>);
                sum = fmaf(ptx::widen<TYPE>(ptx::global<Bits<TYPE>>(weight)), term, sum);
            });
        }
    }
    const uint64_t to = callers_row(pass, token) + uint64_t(column) * pass.element_bytes;
    if (pass.d_type == TG_TYPE_F32) {
        ptx::global<float>(to) = sum;
    } else {
        ptx::global<uint16_t>(to) = pass.d_type == TG_TYPE_F16 ? ptx::pack<TG_TYPE_F16>(sum, 0)
                                                               : ptx::pack<TG_TYPE_BF16>(sum, 0);
    }
}

// Rows lie along x, which has room for them all.
TG_KERNEL(TG_ROUTE_THREADS, 1)(const __grid_constant__ tg_routing_pass pass)
{
    ptx::await_previous_kernel();
    if (pass.action == TG_ROUTE_SORT) {
        sort(pass, blockIdx.x);
    } else if (pass.action != TG_ROUTE_SUM) {
        move_row(pass, blockIdx.x);
    } else {
        for (uint32_t column = blockIdx.y * TG_ROUTE_THREADS + threadIdx.x; column < pass.columns;
             column += gridDim.y * TG_ROUTE_THREADS) {
            sum_element(pass, blockIdx.x, column);
        }
    }
}
