// Checks each access to shared memory against that word's last writer and last reader. Time is
// counted in barriers, so a hazard shows in whatever order the threads happen to run.

#include "report.glsl"

// A stamp holds an epoch above a thread's index. SOME_THREAD stands for more than one, or for
// whichever lane holds an element of a matrix.
const uint THREAD_BITS = 12;
const uint SOME_THREAD = (1 << THREAD_BITS) - 1;

// The pass that sums columns has no rows of tile. It finds the first pass's stamps in the history.
const uint SECOND_PASS_EPOCH = 1 << 19;
uint epoch = TILE_M == 0 ? SECOND_PASS_EPOCH : 1;
uint barriers_reached = 0;

void counted_barrier()
{
    atomicMax(report.barriers, ++barriers_reached);
    if (barriers_reached != report.omitted_barrier) {
        barrier();
        epoch++;
    }
}
#define barrier counted_barrier

uint stamp_of(uint thread)
{
    return epoch << THREAD_BITS | thread;
}

bool is_unordered(uint stamp, uint thread)
{
    return stamp >> THREAD_BITS == epoch && (stamp != stamp_of(thread) || thread == SOME_THREAD);
}

// Where the word's writer is kept. Its reader follows.
uint history_of(uint word)
{
    const uvec3 id = gl_WorkGroupID;
    const uint workgroup = (id.z * gl_NumWorkGroups.y + id.y) * gl_NumWorkGroups.x + id.x;
    const uint writer = (workgroup * SCRATCH_WORDS + word) * 2;
    if (!require(word < SCRATCH_WORDS, FAULT_OUT_OF_RANGE) ||
        !require(writer < CHECKED_HISTORY_WORDS, FAULT_HISTORY_FULL)) {
        return 0;
    }
    atomicMax(report.history_words, writer + 2);
    return writer;
}

void note_access(uint word, uint thread, bool writes)
{
    const uint writer = history_of(word);
    const uint reader = writer + 1;
    if (writes) {
        const uint last_write = atomicExchange(report.history[writer], stamp_of(thread));
        require(!is_unordered(last_write, thread), FAULT_WRITE_AFTER_WRITE);
        require(!is_unordered(atomicOr(report.history[reader], 0), thread), FAULT_WRITE_AFTER_READ);
    } else {
        if (is_unordered(atomicMax(report.history[reader], stamp_of(thread)), thread)) {
            atomicMax(report.history[reader], stamp_of(SOME_THREAD));
        }
        const uint last_write = atomicOr(report.history[writer], 0);
        require(last_write != 0, FAULT_READ_OF_NOTHING);
        require(!is_unordered(last_write, thread), FAULT_READ_AFTER_WRITE);
    }
}

uint checked_word(uint word, bool writes)
{
    note_access(word, gl_LocalInvocationIndex, writes);
    return min(word, SCRATCH_WORDS - 1);
}
#define to_read(word) checked_word(word, false)
#define to_write(word) checked_word(word, true)
