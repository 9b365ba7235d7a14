// The PTX that Hopper adds, but for wgmma.
#pragma once

#include "cuda/kernels/ptx/basics.cuh"
#include "cuda/kernels/sm90/arguments.h"

namespace ptx
{

// True in one thread of a converged warp, and always the same one.
TG_DEVICE bool is_elected()
{
    uint32_t elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, %1; selp.u32 %0, 1, 0, p; }"
                 : "=r"(elected)
                 : "n"(ALL_LANES));
    return elected;
}

// Lets the next kernel's blocks start wherever there is room, once a thread of every block of this
// one has called it, rather than when this one ends.
TG_DEVICE void admit_next_kernel()
{
    asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
}

// A whole warpgroup calls these. The second waits until the block has the registers to spare.
template <uint32_t REGISTERS> TG_DEVICE void lower_registers_to()
{
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

template <uint32_t REGISTERS> TG_DEVICE void raise_registers_to()
{
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

// Lane 8m + r gives the address of row r of the mth 8x8 matrix of 16-bit elements, as it is stored.
template <bool TRANSPOSED, uint32_t COUNT>
TG_DEVICE void store_matrices(uint32_t row_address, const uint32_t (&m)[COUNT])
{
    static constexpr char NOTHING[] = "", TRANS[] = ".trans";
    if constexpr (COUNT == 2) {
        asm volatile(
            "stmatrix.sync.aligned.m8n8.x2%3.shared.b16 [%0], {%1, %2};" ::"r"(row_address),
            "r"(m[0]), "r"(m[1]), "C"(TRANSPOSED ? TRANS : NOTHING)
            : "memory");
    } else {
        asm volatile(
            "stmatrix.sync.aligned.m8n8.x4%5.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row_address),
            "r"(m[0]), "r"(m[1]), "r"(m[2]), "r"(m[3]), "C"(TRANSPOSED ? TRANS : NOTHING)
            : "memory");
    }
}

TG_DEVICE void store_word(uint32_t address, uint32_t word)
{
    asm volatile("st.shared.b32 [%0], %1;" ::"r"(address), "r"(word) : "memory");
}

TG_DEVICE void store_pair(uint32_t address, uint32_t first, uint32_t second)
{
    asm volatile("st.shared.v2.b32 [%0], {%1, %2};" ::"r"(address), "r"(first), "r"(second)
                 : "memory");
}

TG_DEVICE void store_vector(uint32_t address, const uint32_t *words)
{
    asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(words[0]),
                 "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
}

// `count` bits from the `first`, or as many as a word has left.
TG_DEVICE uint32_t bit_range(uint32_t first, uint32_t count)
{
    return __funnelshift_lc(UINT32_MAX, 0, count) << first;
}

} // namespace ptx

// A kernel that is launched without clusters has one for each block.
namespace ptx::cluster
{

// The same place in another block's shared memory.
TG_DEVICE uint32_t address_in(uint32_t block_rank, uint32_t address)
{
    uint32_t mapped;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(address), "r"(block_rank));
    return mapped;
}

// Waits for every thread of the cluster that has not exited. It publishes no writes, which would
// cost a fence as wide as the device.
TG_DEVICE void meet()
{
    asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

// Stores four words in another block, and credits their bytes to a barrier there.
TG_DEVICE void send_vector(uint32_t address, const uint32_t *words, uint32_t barrier)
{
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], "
                 "{%1, %2, %3, %4}, [%5];" ::"r"(address),
                 "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]), "r"(barrier)
                 : "memory");
}

} // namespace ptx::cluster

namespace ptx::mbarrier
{

TG_DEVICE void initialize(uint32_t barrier, uint32_t arrivals)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
}

// After this and a barrier, other blocks and TMA may use the barriers that this thread initialised.
TG_DEVICE void publish_initialized()
{
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Waits until the barrier's phase is no longer of this parity. A new barrier's is 0. What other
// blocks' threads stored, unlike what TMA did, is seen only FROM_PEERS.
template <bool FROM_PEERS = false> TG_DEVICE void wait(uint32_t barrier, uint32_t parity)
{
    static constexpr char NOTHING[] = "", CLUSTER[] = ".acquire.cluster";
    asm volatile(
        "{ .reg .pred done; again: mbarrier.try_wait.parity%2.shared::cta.b64 done, [%0], %1; "
        "@!done bra again; }" ::"r"(barrier),
        "r"(parity), "C"(FROM_PEERS ? CLUSTER : NOTHING)
        : "memory");
}

TG_DEVICE void arrive(uint32_t barrier)
{
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

TG_DEVICE void arrive_expecting(uint32_t barrier, uint32_t bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

// The barrier may be in any block of the cluster. A predicate keeps the warp converged.
TG_DEVICE void arrive_if(bool condition, uint32_t barrier)
{
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %1, 0; @p mbarrier.arrive.shared::cluster.b64 _, [%0]; }" ::
            "r"(barrier),
        "r"(uint32_t(condition))
        : "memory");
}

} // namespace ptx::mbarrier

namespace ptx::tma
{

// Of a box's first element, in the order of a tg_tensor_map. The hardware reads them as signed, so
// one that has passed 2^31 is still outside the tensor.
struct Coordinates {
    uint32_t inner, outer, batch;
};

// The same for im2col: the corner of the first row's window, which is negative in the padding, and
// how many pixels from each corner the box takes its channels.
struct PatchCoordinates {
    uint32_t channel, x, y, image;
    uint32_t tap_x, tap_y;
};

TG_DEVICE uint64_t l2_policy(bool evict_first)
{
    uint64_t policy;
    if (evict_first) {
        asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
    } else {
        asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(policy));
    }
    return policy;
}

TG_DEVICE void prefetch(const tg_tensor_map &map)
{
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// Of a map in the arguments. ptxas would otherwise work it out again for each load.
TG_DEVICE uint64_t address_of(const tg_tensor_map &map)
{
    const uint64_t address = reinterpret_cast<uint64_t>(&map);
    return uint64_t(uniform(uint32_t(address >> 32))) << 32 | uniform(uint32_t(address));
}

// Has L2 fetch a box. That reads nothing on the thread's behalf, so a later write is not missed.
TG_DEVICE void prefetch(uint64_t map, Coordinates at)
{
    asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(map),
                 "r"(at.inner), "r"(at.outer), "r"(at.batch)
                 : "memory");
}

// What is outside the tensor arrives as zeros, and the barrier is credited with the whole box.
TG_DEVICE void load(uint32_t to, uint64_t map, Coordinates at, uint32_t barrier, uint64_t policy)
{
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".L2::cache_hint [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
                 "l"(map), "r"(at.inner), "r"(at.outer), "r"(at.batch), "r"(barrier), "l"(policy)
                 : "memory");
}

// The same, to the same addresses in each block that has a bit in `receivers`.
TG_DEVICE void multicast(uint32_t to, uint64_t map, Coordinates at, uint32_t barrier,
                         uint64_t policy, uint16_t receivers)
{
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
        ".multicast::cluster.L2::cache_hint [%0], [%1, {%2, %3, %4}], [%5], %6, %7;" ::"r"(to),
        "l"(map), "r"(at.inner), "r"(at.outer), "r"(at.batch), "r"(barrier), "h"(receivers),
        "l"(policy)
        : "memory");
}

// As `load`, or as `multicast` if there are `receivers`, for a map of images.
TG_DEVICE void load_patches(uint32_t to, uint64_t map, PatchCoordinates at, uint32_t barrier,
                            uint16_t receivers)
{
    if (receivers == 0) {
        asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::"
                     "bytes [%0], [%1, {%2, %3, %4, %5}], [%6], {%7, %8};" ::"r"(to),
                     "l"(map), "r"(at.channel), "r"(at.x), "r"(at.y), "r"(at.image), "r"(barrier),
                     "h"(uint16_t(at.tap_x)), "h"(uint16_t(at.tap_y))
                     : "memory");
    } else {
        asm volatile(
            "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::"
            "bytes.multicast::cluster [%0], [%1, {%2, %3, %4, %5}], [%6], {%7, %8}, %9;" ::"r"(to),
            "l"(map), "r"(at.channel), "r"(at.x), "r"(at.y), "r"(at.image), "r"(barrier),
            "h"(uint16_t(at.tap_x)), "h"(uint16_t(at.tap_y)), "h"(receivers)
            : "memory");
    }
}

// Every thread that wrote a box calls this, and then synchronises with the one that stores it.
TG_DEVICE void publish_shared_writes()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Rows outside the tensor are dropped, but a row is cut off only at a multiple of 16 bytes.
TG_DEVICE void store(const tg_tensor_map &map, Coordinates at, uint32_t from, uint64_t policy)
{
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint "
                 "[%0, {%1, %2, %3}], [%4], %5;" ::"l"(&map),
                 "r"(at.inner), "r"(at.outer), "r"(at.batch), "r"(from), "l"(policy)
                 : "memory");
}

TG_DEVICE void end_store_group()
{
    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

// For the calling thread's groups alone. A kernel is not finished until they are written too.
TG_DEVICE void wait_until_stores_are_read()
{
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

// Where TMA keeps a byte of a box whose rows are SPAN bytes wide, given its unswizzled address.
template <uint32_t SPAN> TG_DEVICE uint32_t swizzle(uint32_t address)
{
    constexpr uint32_t UNIT_BYTES = 16;
    return address ^ (address / TG_SWIZZLE_ROWS & (SPAN - UNIT_BYTES));
}

} // namespace ptx::tma
