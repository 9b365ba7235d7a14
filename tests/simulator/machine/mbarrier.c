/* The phases and the byte balance of an mbarrier. */
#include "machine/machine.h"

enum { MOST_BYTES = (1 << 20) - 1 };

mbarrier *mbarrier_at(site at, location l)
{
    if (l.block == NULL) {
        fault(at, FAULT_BARRIER, "an mbarrier must be in shared memory");
    }
    mbarrier *bar = l.block->mbarriers[l.address / 8];
    if (bar == NULL || !bar->is_valid) {
        fault(at, FAULT_BARRIER, "no mbarrier is initialised at 0x%x of block %u", l.address,
              l.block->rank);
    }
    for (int i = 0; i < 8; i++) {
        if (l.bytes[i] != MBARRIER_FILL) {
            fault(at, FAULT_BARRIER, "the mbarrier at 0x%x has been overwritten", l.address);
        }
    }
    history_check(l, 8, access_now(at, ACCESS_BARRIER));
    return bar;
}

void mbarrier_advance(site at, block *b, mbarrier *bar)
{
    const site expectation = bar->last_expectation.warp != NULL ? bar->last_expectation : at;
    if (bar->bytes > MOST_BYTES || bar->bytes < -MOST_BYTES) {
        fault(at, FAULT_BYTE_COUNT, "the balance of the mbarrier at 0x%x leaves its 20 bits",
              bar->address);
    }
    if (bar->pending > 0 || bar->bytes > 0) {
        return;
    }
    if (bar->bytes < 0 || bar->copies_in_flight > 0) {
        fault(expectation, FAULT_BYTE_COUNT,
              "the mbarrier at 0x%x expects fewer bytes than its copies deliver", bar->address);
    }
    bar->phase++;
    bar->pending = bar->expected;
    clock_join(b->cluster, bar->completed, bar->arrivals);
    if (bar->agent != 0) {
        bar->completed[bar->agent] = ++bar->agent_time;
    }
    at.warp->machine->progressed = true;
    cluster_wake(at.warp->machine, b->cluster);
}

void mbarrier_begin_copy(site at, block *b, mbarrier *bar)
{
    if (bar->agent == 0) {
        if (b->cluster->agent_count == at.warp->machine->most_agents) {
            fault(at, FAULT_NOT_MODELLED, "copies complete on more than %d mbarriers a block",
                  BARRIER_AGENTS);
        }
        bar->agent = b->cluster->agent_count++;
    }
    bar->copies_in_flight++;
}

void mbarrier_end_copy(site at, block *b, mbarrier *bar, uint32_t bytes)
{
    bar->copies_in_flight--;
    bar->bytes -= bytes;
    mbarrier_advance(at, b, bar);
}
