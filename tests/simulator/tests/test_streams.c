/* Streams, events, capture and graphs. */
#include "harness.h"

static CUfunction add;
static CUstream first, second;
static CUevent event;
static CUdeviceptr word;

static int open_streams(void **state)
{
    harness_open(state);
    add = load_kernel("small", "add", NULL, NULL);
    check(cuStreamCreate(&first, CU_STREAM_NON_BLOCKING));
    check(cuStreamCreate(&second, CU_STREAM_NON_BLOCKING));
    check(cuEventCreate(&event, 0));
    word = upload(&(uint32_t){0}, 4);
    return cuCtxSynchronize() != CUDA_SUCCESS;
}

static CUresult submit_add(CUstream stream, uint32_t amount)
{
    return cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&word, &amount}, NULL);
}

static void order(CUstream earlier, CUstream later)
{
    check(cuEventRecord(event, earlier));
    check(cuStreamWaitEvent(later, event, 0));
}

static void work_is_unseen_until_something_waits_for_it(void **state)
{
    (void)state;
    check(submit_add(first, 1));
    check(cuEventRecord(event, first));
    check(submit_add(first, 2));
    assert_int_equal(download_word(word), 0);
    check(cuEventSynchronize(event));
    assert_int_equal(download_word(word), 1);
    assert_cuda(cuStreamQuery(first), ERROR_NOT_READY);
    check(cuStreamSynchronize(first));
    assert_int_equal(download_word(word), 3);
}

static void events_and_the_default_stream_order_work(void **state)
{
    (void)state;
    CUstream blocking;
    check(cuStreamCreate(&blocking, CU_STREAM_DEFAULT));
    check(cuMemsetD32Async(word, 10, 1, first));
    order(first, blocking);
    check(submit_add(blocking, 1));
    assert_int_equal(download_word(word), 11);
    check(cuStreamDestroy(blocking));
    assert_cuda(submit_add(blocking, 1), ERROR_INVALID_HANDLE);
}

static void page_locked_memory_is_copied_late(void **state)
{
    (void)state;
    uint32_t *host;
    check(cuMemAllocHost((void **)&host, sizeof *host));
    *host = 7;
    check(cuMemcpyDtoHAsync(host, word, sizeof *host, first));
    assert_int_equal(*host, 7);
    check(cuStreamSynchronize(first));
    assert_int_equal(*host, 0);
}

static void a_graph_replays_the_arguments_that_it_captured(void **state)
{
    (void)state;
    CUgraph graph;
    CUgraphExec executable;
    check(cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_GLOBAL));
    check(submit_add(first, 1));
    order(first, second);
    check(submit_add(second, 10));
    order(second, first);
    check(cuStreamEndCapture(first, &graph));
    check(cuGraphInstantiate(&executable, graph, 0));
    check(cuGraphDestroy(graph));
    check(cuCtxSynchronize());
    assert_int_equal(download_word(word), 0);
    check(cuGraphLaunch(executable, second));
    check(cuGraphLaunch(executable, second));
    check(cuStreamSynchronize(second));
    assert_int_equal(download_word(word), 22);
}

static void a_capture_refuses_what_it_cannot_record(void **state)
{
    (void)state;
    CUgraph graph;
    CUdeviceptr memory;
    assert_cuda(cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL),
                ERROR_STREAM_CAPTURE_UNSUPPORTED);
    check(cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_cuda(cuMemAlloc(&memory, 4), ERROR_STREAM_CAPTURE_UNSUPPORTED);
    assert_cuda(submit_add(first, 1), ERROR_STREAM_CAPTURE_INVALIDATED);
    assert_cuda(cuStreamEndCapture(first, &graph), ERROR_STREAM_CAPTURE_INVALIDATED);
    assert_null(graph);

    check(cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_RELAXED));
    check(cuMemAlloc(&memory, 4));
    assert_cuda(cuStreamSynchronize(first), ERROR_STREAM_CAPTURE_UNSUPPORTED);
    assert_cuda(cuStreamEndCapture(first, &graph), ERROR_STREAM_CAPTURE_INVALIDATED);

    check(cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_GLOBAL));
    order(first, second);
    check(submit_add(second, 1));
    assert_cuda(cuStreamEndCapture(second, &graph), ERROR_STREAM_CAPTURE_UNMATCHED);
    assert_cuda(cuStreamEndCapture(first, &graph), ERROR_STREAM_CAPTURE_UNJOINED);
}

#define STREAM_TEST(test) cmocka_unit_test_setup_teardown(test, open_streams, harness_close)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(work_is_unseen_until_something_waits_for_it),
        STREAM_TEST(events_and_the_default_stream_order_work),
        STREAM_TEST(page_locked_memory_is_copied_late),
        STREAM_TEST(a_graph_replays_the_arguments_that_it_captured),
        STREAM_TEST(a_capture_refuses_what_it_cannot_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
