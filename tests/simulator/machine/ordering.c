/* Vector clocks, and the history of shared memory that is checked against them. */
#include "heap.h"
#include "machine/machine.h"

vector_clock clock_create(const machine *m)
{
    return heap_zeroed(m->most_agents, sizeof(uint32_t));
}

void clock_join(const cluster *c, vector_clock into, const uint32_t *from)
{
    for (uint32_t i = 0, count = c->agent_count; i < count; i++) {
        into[i] = from[i] > into[i] ? from[i] : into[i];
    }
}

void clock_release(warp *w, vector_clock into)
{
    clock_join(w->block->cluster, into, w->clock);
    w->clock[w->agent]++;
}

shared_access access_now(site at, access_kind kind)
{
    return (shared_access){at, kind, at.warp->agent, at.warp->clock[at.warp->agent], 0};
}

static bool writes(access_kind kind)
{
    return kind >= ACCESS_WRITE;
}

static uint16_t byte_mask(location l, size_t size)
{
    return (uint16_t)(((1U << size) - 1) << (l.address % GRANULE));
}

static const char *access_name(access_kind kind)
{
    static const char *const names[] = {
        [ACCESS_READ] = "read",     [ACCESS_BARRIER] = "mbarrier operation",
        [ACCESS_WGMMA] = "wgmma",   [ACCESS_BULK_STORE] = "bulk store",
        [ACCESS_WRITE] = "write",   [ACCESS_ATOMIC] = "atomic",
        [ACCESS_COPY] = "cp.async", [ACCESS_BULK_LOAD] = "bulk load",
    };
    return names[kind];
}

static _Noreturn void report_conflict(location l, const shared_access *earlier,
                                      const shared_access *later, fault_kind kind,
                                      const char *reason)
{
    fault(later->by, kind,
          "this %s at shared 0x%x of block %u %s the %s at line %u by thread %u of block %u in the "
          "cluster",
          access_name(later->kind), l.address, l.block->rank, reason, access_name(earlier->kind),
          earlier->by.in->line, thread_of(earlier->by), earlier->by.warp->block->rank);
}

static fault_kind kind_of_race(const shared_access *earlier, const shared_access *later)
{
    const bool refills = later->kind == ACCESS_BULK_LOAD || later->kind == ACCESS_COPY;
    if (!writes(earlier->kind) &&
        (refills || earlier->kind == ACCESS_WGMMA || earlier->kind == ACCESS_BULK_STORE)) {
        return FAULT_EARLY_RELEASE;
    }
    if (earlier->kind == ACCESS_BULK_LOAD || (earlier->time & IN_FLIGHT)) {
        return FAULT_UNAWAITED_COPY;
    }
    return FAULT_RACE;
}

void history_check(location l, size_t size, shared_access a)
{
    const history *h = &l.block->histories[l.address / GRANULE];
    const uint32_t *clock = a.by.warp->clock;
    const uint16_t bytes = byte_mask(l, size);
    const bool reads_through_proxy = a.kind == ACCESS_WGMMA || a.kind == ACCESS_BULK_STORE;
    for (uint32_t i = 0; i < h->count; i++) {
        const shared_access *earlier = &h->accesses[i];
        if (!(earlier->bytes & bytes) || (!writes(earlier->kind) && !writes(a.kind)) ||
            (earlier->kind == ACCESS_ATOMIC && a.kind == ACCESS_ATOMIC)) {
            continue;
        }
        if (clock[earlier->agent] < earlier->time) {
            report_conflict(l, earlier, &a, kind_of_race(earlier, &a), "is not ordered after");
        }
        if (reads_through_proxy && earlier->kind != ACCESS_BULK_LOAD &&
            clock[earlier->agent + 1] < earlier->time && !is_waived(a.by, FAULT_PROXY_FENCE)) {
            report_conflict(l, earlier, &a, FAULT_PROXY_FENCE,
                            "needs the writer's fence.proxy.async, and then a barrier, after");
        }
    }
}

/* A checked write stands for all that came before it; any other access, for its agent's earlier
 * ones of the same kind. Copies in flight complete in any order, so each is kept. */
static bool supersedes(const shared_access *later, const shared_access *earlier)
{
    if (writes(later->kind) && later->kind != ACCESS_ATOMIC) {
        return true;
    }
    return later->agent == earlier->agent && later->kind == earlier->kind &&
           !(earlier->time & IN_FLIGHT);
}

void history_record(location l, size_t size, shared_access a)
{
    history_check(l, size, a);
    history *h = &l.block->histories[l.address / GRANULE];
    a.bytes = byte_mask(l, size);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < h->count; i++) {
        shared_access *earlier = &h->accesses[i];
        if (supersedes(&a, earlier)) {
            earlier->bytes &= (uint16_t)~a.bytes;
        }
        if (earlier->bytes != 0) {
            h->accesses[kept++] = *earlier;
        }
    }
    if (kept == h->count) {
        h->accesses = heap_grow(h->accesses, kept, sizeof a);
    }
    h->accesses[kept] = a;
    h->count = kept + 1;
}

void history_complete(location l, uint32_t in_flight, uint32_t agent, uint32_t time)
{
    const history *h = &l.block->histories[l.address / GRANULE];
    for (uint32_t i = 0; i < h->count; i++) {
        if (h->accesses[i].time == in_flight) {
            h->accesses[i].agent = agent;
            h->accesses[i].time = time;
        }
    }
}

/* A block's shared memory goes to another when it exits, so nothing else may still be using it. */
void history_check_exit(const machine *m, const block *b)
{
    for (uint32_t granule = 0; granule * GRANULE < m->shared_end; granule++) {
        for (uint32_t i = 0; i < b->histories[granule].count; i++) {
            const shared_access *a = &b->histories[granule].accesses[i];
            fault_kind kind = FAULT_NONE;
            if (a->by.warp->block != b) {
                kind = FAULT_EXIT_WITH_PEERS;
            } else if (a->kind == ACCESS_BULK_STORE) {
                kind = FAULT_EXIT_WITH_STORES;
            } else if (a->kind == ACCESS_BULK_LOAD) {
                kind = FAULT_EXIT_WITH_LOADS;
            }
            if (kind != FAULT_NONE && b->at_exit[a->agent] < a->time && !is_waived(a->by, kind)) {
                fault(
                    a->by, kind,
                    "block %u of the cluster exits without waiting for this %s at its shared 0x%x",
                    b->rank, access_name(a->kind), granule * GRANULE);
            }
        }
    }
}
