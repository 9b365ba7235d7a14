/* A stream in a CUDA device's primary context, on which a peer's work is timed as the library times
 * its own: replayed from a graph, between two events. */
#ifndef TILEGEMM_BENCH_CUDA_STREAM_H
#define TILEGEMM_BENCH_CUDA_STREAM_H

#include "bench/cublaslt_api.h"
#include "cli/report.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declarator. */
#define CUDA_DRIVER_MEMBER(name, version, parameters) cu_result(*name) parameters;

typedef struct cuda_stream {
    CUDA_DRIVER_FUNCTIONS(CUDA_DRIVER_MEMBER)
    cu_device device;
    cu_context context;
    cu_stream handle;
    cu_event start, end;
} cuda_stream;

/* Opens the CUDA device that `profile` describes, on either backend, and leaves its context current
 * on this thread. `stream` starts zeroed, and is to be closed whatever the outcome. */
cli_exit cuda_stream_open(cuda_stream *stream, const json_t *profile);
void cuda_stream_close(const cuda_stream *stream);

/* The caller frees `*address` with cuda_stream_free. */
cli_exit cuda_stream_allocate(const cuda_stream *stream, size_t size, cu_address *address);
void cuda_stream_free(const cuda_stream *stream, cu_address address);

/* These three wait. A write makes `copies` of its bytes, `stride` apart. */
cli_exit cuda_stream_wait(const cuda_stream *stream);
cli_exit cuda_stream_write(const cuda_stream *stream, cu_address to, const void *from, size_t size,
                           size_t stride, uint32_t copies);
cli_exit cuda_stream_read(const cuda_stream *stream, void *to, cu_address from, size_t size);

/* Puts one piece of work on the stream. */
typedef cli_exit cuda_work(void *context);

cli_exit cuda_stream_time(const cuda_stream *stream, cuda_work *enqueue, void *context,
                          uint32_t repeats, double *seconds);

#endif
