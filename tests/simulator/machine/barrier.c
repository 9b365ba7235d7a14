/* Named barriers and the cluster's barrier. Both count whole warps. */
#include "machine/machine.h"

static void complete_if_full(warp *w, barrier *b)
{
    machine *m = w->machine;
    cluster *c = w->block->cluster;
    const uint32_t live = b == &c->barrier ? c->live_warps : w->block->live_warps;
    if (b->arrived == 0 || b->arrived < (b->expected > 0 ? b->expected : live)) {
        return;
    }
    b->arrived = 0;
    b->phase++;
    for (uint32_t i = 0; i < c->agent_count; i++) {
        b->completed[i] = b->arrivals[i];
        b->arrivals[i] = 0;
    }
    for (uint32_t i = 0; i < m->cluster_blocks * m->block_warps; i++) {
        warp *held = &c->blocks[i / m->block_warps].warps[i % m->block_warps];
        if (held->held_by == b) {
            clock_join(c, held->clock, b->completed);
            warp_resume(held);
        }
    }
    m->progressed = true;
}

void barrier_arrive(warp *w, barrier *b)
{
    clock_release(w, b->arrivals);
    b->arrived++;
    complete_if_full(w, b);
}

/* A barrier of all threads does not wait for those that have exited. */
void barrier_notice_exit(warp *w)
{
    for (int i = 0; i < NAMED_BARRIERS; i++) {
        complete_if_full(w, &w->block->named[i]);
    }
    barrier *b = &w->block->cluster->barrier;
    b->arrived -= w->cluster_arrivals > b->phase;
    complete_if_full(w, b);
}
