/* Runs products on an opened device's stream, and times them. A small product takes less time than
 * the host takes to launch it, so timed ones are replayed from a graph. */
#include "base/arithmetic.h"
#include "cuda/device.h"

enum { MOST_IN_A_GRAPH = 4096 };

/* The first `count` of the products. */
static tg_status enqueue(const tg_cuda_device *device, const tg_sequence *products, uint32_t count,
                         tg_error *error)
{
    for (uint32_t i = 0; i < count; i++) {
        TG_TRY(tg_cuda_enqueue(tg_sequence_at(products, i), device->queue.stream, error));
    }
    return TG_OK;
}

static tg_status capture(const tg_cuda_device *device, const tg_sequence *products, uint32_t count,
                         CUgraphExec *executable, tg_error *error)
{
    const tg_cuda_driver *cu = &device->cu;
    CUstream stream = device->queue.stream;
    TG_TRY(TG_CU(cu, error, StreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    tg_status status = enqueue(device, products, count, error);

    CUgraph graph = NULL;
    const CUresult ended = cu->StreamEndCapture(stream, &graph);
    if (status == TG_OK) {
        status = tg_cuda_check(cu, ended, "cuStreamEndCapture", error);
    }
    if (status == TG_OK) {
        status = TG_CU_CREATE(cu, error, GraphInstantiateWithFlags, executable, graph, 0);
    }
    if (ended == CUDA_SUCCESS) {
        cu->GraphDestroy(graph);
    }
    return status;
}

/* A graph that is replayed, and one for the products that are left over. */
typedef struct replay {
    CUgraphExec graph;
    uint32_t length, times;
} replay;
enum { REPLAYS = 2 };

static tg_status replay_between_events(const tg_cuda_device *device, const tg_sequence *products,
                                       replay replays[REPLAYS], tg_error *error)
{
    const tg_cuda_driver *cu = &device->cu;
    const tg_cuda_queue *queue = &device->queue;
    for (replay *part = replays; part < replays + REPLAYS && part->length > 0; part++) {
        TG_TRY(capture(device, products, part->length, &part->graph, error));
        TG_TRY(TG_CU(cu, error, GraphUpload, part->graph, queue->stream));
    }
    TG_TRY(TG_CU(cu, error, EventRecord, queue->start, queue->stream));
    for (const replay *part = replays; part < replays + REPLAYS && part->length > 0; part++) {
        for (uint32_t i = 0; i < part->times; i++) {
            TG_TRY(TG_CU(cu, error, GraphLaunch, part->graph, queue->stream));
        }
    }
    return TG_CU(cu, error, EventRecord, queue->end, queue->stream);
}

static tg_status run_timed(const tg_cuda_device *device, const tg_sequence *products,
                           double *seconds, tg_error *error)
{
    static const double millisecond = 1e-3;
    const uint32_t repeats = products->count;
    /* A graph that is replayed holds whole cycles, so that each replay carries on from the last. */
    const uint32_t cycles = TG_MAX(MOST_IN_A_GRAPH / products->launch_count, 1);
    const uint32_t length = TG_MIN(repeats, cycles * products->launch_count);
    replay replays[REPLAYS] = {{NULL, length, repeats / length}, {NULL, repeats % length, 1}};
    const tg_status status =
        tg_cuda_stream_wait(device, device->queue.stream,
                            replay_between_events(device, products, replays, error), error);
    for (const replay *part = replays; part < replays + REPLAYS && part->graph != NULL; part++) {
        device->cu.GraphExecDestroy(part->graph);
    }
    TG_TRY(status);

    float elapsed = 0;
    TG_TRY(TG_CU(&device->cu, error, EventElapsedTime, &elapsed, device->queue.start,
                 device->queue.end));
    *seconds = elapsed * millisecond;
    return TG_OK;
}

tg_status tg_cuda_run(tg_device *device, const tg_sequence *products, double *seconds,
                      tg_error *error)
{
    const tg_cuda_device *ours = (tg_cuda_device *)device;
    TG_TRY(tg_cuda_queue_begin(ours, error));
    const tg_status status =
        seconds ? run_timed(ours, products, seconds, error)
                : tg_cuda_stream_wait(ours, ours->queue.stream,
                                      enqueue(ours, products, products->count, error), error);
    return tg_cuda_queue_end(ours, status);
}
