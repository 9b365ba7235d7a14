/* The mbarrier instructions. */
#include "heap.h"
#include "instructions/tables.h"

enum { MOST_ARRIVALS = (1 << 20) - 1 };

static location barrier_operand(site at, unsigned index)
{
    return locate(at, space_of(at.in), input(at.warp, at.in, index, at.lane), 8, 8);
}

static void require_own(site at, location l)
{
    if (l.block != at.warp->block) {
        fault(at, FAULT_BARRIER, "%s needs an mbarrier in the block's own shared memory",
              at.in->opcode->name);
    }
}

static void execute_init(warp *w, const instruction *in, lane_mask lanes)
{
    FOR_EACH (lane, lanes) {
        const site at = {w, in, lane};
        const location l = barrier_operand(at, 0);
        const uint32_t count = (uint32_t)input(w, in, 1, lane);
        require_own(at, l);
        if (count == 0 || count > MOST_ARRIVALS) {
            fault(at, FAULT_BARRIER, "the count %u is not from 1 to 2^20 - 1", count);
        }
        history_record(l, 8, access_now(at, ACCESS_WRITE));
        memset(l.bytes, MBARRIER_FILL, 8);

        mbarrier **slot = &w->block->mbarriers[l.address / 8];
        if (*slot == NULL) {
            *slot = heap_zeroed(1, sizeof **slot);
            **slot = (mbarrier){.address = l.address,
                                .arrivals = clock_create(w->machine),
                                .completed = clock_create(w->machine)};
        }
        mbarrier *bar = *slot;
        if (bar->copies_in_flight > 0) {
            fault(at, FAULT_BARRIER, "a copy has yet to complete on the mbarrier at 0x%x",
                  l.address);
        }
        bar->is_valid = true;
        bar->expected = bar->pending = count;
        bar->phase = 0;
        bar->bytes = 0;
    }
}

static void execute_inval(warp *w, const instruction *in, lane_mask lanes)
{
    FOR_EACH (lane, lanes) {
        const site at = {w, in, lane};
        const location l = barrier_operand(at, 0);
        require_own(at, l);
        mbarrier_at(at, l)->is_valid = false;
        history_record(l, 8, access_now(at, ACCESS_WRITE));
    }
}

static void expect_bytes(site at, mbarrier *bar, uint64_t bytes)
{
    bar->bytes += (uint32_t)bytes;
    bar->last_expectation = at;
}

static void execute_expect_tx(warp *w, const instruction *in, lane_mask lanes)
{
    FOR_EACH (lane, lanes) {
        const site at = {w, in, lane};
        const location l = barrier_operand(at, 0);
        mbarrier *bar = mbarrier_at(at, l);
        expect_bytes(at, bar, input(w, in, 1, lane));
        mbarrier_advance(at, l.block, bar);
    }
}

static void execute_arrive(warp *w, const instruction *in, lane_mask lanes)
{
    FOR_EACH (lane, lanes) {
        const site at = {w, in, lane};
        const location l = barrier_operand(at, 1);
        mbarrier *bar = mbarrier_at(at, l);
        history_record(l, 8, access_now(at, ACCESS_BARRIER));
        uint32_t count = 1;
        if (in->has[MOD_EXPECT_TX]) {
            expect_bytes(at, bar, input(w, in, 2, lane));
        } else if (in->operand_count == 3) {
            count = (uint32_t)input(w, in, 2, lane);
        }
        if (count > bar->pending) {
            fault(at, FAULT_BARRIER,
                  "the mbarrier at 0x%x gets more than its %u arrivals in one phase", l.address,
                  bar->expected);
        }
        if (!in->has[MOD_RELAXED]) {
            clock_release(w, bar->arrivals);
        }
        output(w, in, 0)[lane] = bar->phase;
        bar->pending -= count;
        mbarrier_advance(at, l.block, bar);
    }
}

/* The state that an arrival returns is the number of its phase, so both forms compare parities. */
static void execute_wait(warp *w, const instruction *in, lane_mask lanes)
{
    const mbarrier *acquired = NULL;
    FOR_EACH (lane, lanes) {
        const site at = {w, in, lane};
        const location l = barrier_operand(at, 1);
        require_own(at, l);
        const mbarrier *bar = mbarrier_at(at, l);
        const bool is_over = (bar->phase ^ input(w, in, 2, lane)) & 1;
        output(w, in, 0)[lane] = is_over;
        if (!is_over) {
            warp_poll(at);
            w->awaited = bar;
        } else if (bar != acquired && !in->has[MOD_RELAXED]) {
            clock_join(w->block->cluster, w->clock, bar->completed);
            acquired = bar;
        }
    }
}

#define OWN "shared shared::cta b64 "
#define ANY OWN "shared::cluster cta cluster relaxed "

const opcode mbarrier_opcodes[] = {
    {"mbarrier.init", OWN, 1, 2, 2, 0, execute_init, 0},
    {"mbarrier.inval", OWN, 1, 1, 1, 0, execute_inval, 0},
    {"mbarrier.expect_tx", ANY, 1, 2, 2, SM_90, execute_expect_tx, 0},
    {"mbarrier.arrive", OWN "release cta", 1, 2, 3, WRITES, execute_arrive, 0},
    {"mbarrier.arrive", ANY "release expect_tx", 1, 2, 3, WRITES | SM_90, execute_arrive, 0},
    {"mbarrier.test_wait", OWN "parity acquire relaxed cta cluster", 1, 3, 3, WRITES, execute_wait,
     0},
    {"mbarrier.try_wait", OWN "parity acquire relaxed cta cluster", 1, 3, 4, WRITES | SM_90,
     execute_wait, 0},
    {0},
};
