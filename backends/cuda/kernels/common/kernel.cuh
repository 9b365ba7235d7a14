// What every kernel is written with: its head, and loops and branches that hand out constants.
#pragma once

#include "cuda/kernels/formats/types.h"

#include <utility>

#define TG_DEVICE __device__ __forceinline__

// The head of a module's one kernel. The build defines its name.
#define TG_KERNEL(threads, blocks_on_a_unit)                                                       \
    extern "C" __global__ void __launch_bounds__(threads, blocks_on_a_unit) KERNEL_NAME

template <uint32_t VALUE> struct Constant {
    TG_DEVICE constexpr operator uint32_t() const
    {
        return VALUE;
    }
};

template <typename Visit, uint32_t... VALUES>
TG_DEVICE void for_each_constant(Visit visit, std::integer_sequence<uint32_t, VALUES...>)
{
    (visit(Constant<VALUES>{}), ...);
}

// Calls `visit` with each number below END, as a constant that can be a template's argument.
template <uint32_t END, typename Visit> TG_DEVICE void for_each_constant(Visit visit)
{
    for_each_constant(visit, std::make_integer_sequence<uint32_t, END>{});
}

// Calls `visit` with `value`, which is below END, as such a constant. It branches by halves.
template <uint32_t END, uint32_t FIRST = 0, typename Visit>
TG_DEVICE void with_constant(uint32_t value, Visit visit)
{
    constexpr uint32_t MIDDLE = (FIRST + END) / 2;
    if constexpr (MIDDLE == FIRST) {
        visit(Constant<FIRST>{});
    } else if (value < MIDDLE) {
        with_constant<MIDDLE, FIRST>(value, visit);
    } else {
        with_constant<END, MIDDLE>(value, visit);
    }
}

// The same for two conditions.
template <typename Visit> TG_DEVICE void with_flags(bool first, bool second, Visit visit)
{
    with_constant<2>(first, [&](auto FIRST) {
        with_constant<2>(second, [&](auto SECOND) { visit(FIRST, SECOND); });
    });
}

// The same for the types of A and B, each of which is ONE or the OTHER.
template <tg_type ONE, tg_type OTHER, typename Visit>
TG_DEVICE void with_types(tg_type a, tg_type b, Visit visit)
{
    with_flags(a == OTHER, b == OTHER, [&](auto a_is_other, auto b_is_other) {
        visit(Constant<(a_is_other != 0 ? OTHER : ONE)>{},
              Constant<(b_is_other != 0 ? OTHER : ONE)>{});
    });
}
