// cp.async: copies from global to shared memory that pass through no register.
#pragma once

#include "cuda/kernels/ptx/basics.cuh"

namespace ptx
{

// Only a copy of 16 bytes can bypass L1.
constexpr char THROUGH_L1[] = "ca", PAST_L1[] = "cg";

// Both addresses are multiples of BYTES, which is 16, 8 or 4.
template <uint32_t BYTES> TG_DEVICE void copy_async_if(bool wanted, uint32_t to, uint64_t from)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0;"
                 " @p cp.async.%4.shared.global.L2::128B [%0], [%1], %3; }" ::"r"(to),
                 "l"(from), "r"(uint32_t(wanted)), "n"(BYTES),
                 "C"(BYTES == 16 ? PAST_L1 : THROUGH_L1)
                 : "memory");
}

// Reads only the first `size` of the BYTES, and writes zeros for the rest.
template <uint32_t BYTES>
TG_DEVICE void copy_async_padded(uint32_t to, uint64_t from, uint32_t size)
{
    asm volatile("cp.async.%4.shared.global.L2::128B [%0], [%1], %3, %2;" ::"r"(to), "l"(from),
                 "r"(size), "n"(BYTES), "C"(BYTES == 16 ? PAST_L1 : THROUGH_L1)
                 : "memory");
}

template <uint32_t BYTES>
TG_DEVICE void copy_async_padded_if(bool wanted, uint32_t to, uint64_t from, uint32_t size)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %5, 0;"
                 " @p cp.async.%4.shared.global [%0], [%1], %3, %2; }" ::"r"(to),
                 "l"(from), "r"(size), "n"(BYTES), "C"(BYTES == 16 ? PAST_L1 : THROUGH_L1),
                 "r"(uint32_t(wanted))
                 : "memory");
}

TG_DEVICE void commit_copies()
{
    asm volatile("cp.async.commit_group;" ::: "memory");
}

// Waits until at most `pending` of the thread's groups, and at most MOST, are unfinished. The
// instruction takes only a constant.
template <uint32_t MOST> TG_DEVICE void await_copies(uint32_t pending)
{
    asm volatile("cp.async.wait_group %0;" ::"n"(MOST) : "memory");
    if constexpr (MOST > 0) {
        if (pending < MOST) {
            await_copies<MOST - 1>(pending);
        }
    }
}

} // namespace ptx
