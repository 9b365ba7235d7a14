/* What the bench command was asked to do. */
#ifndef TILEGEMM_BENCH_REQUEST_H
#define TILEGEMM_BENCH_REQUEST_H

#include "bench/peer.h"
#include "files/shape_table.h"

enum { REQUEST_MAX_KERNELS = 64, REQUEST_MAX_LAYOUTS = 4 };

typedef struct request {
    shape_row *shapes; /* None stands for the default benchmark. */
    size_t shape_count;
    const char *kernels[REQUEST_MAX_KERNELS]; /* "auto" is the planner's choice. */
    size_t kernel_count;
    cli_layout layouts[REQUEST_MAX_LAYOUTS]; /* None leaves it to each shape, or else to nt. */
    size_t layout_count;
    tg_type in_type, out_type;
    const char *device;
    const peer *peer;
    const char *peer_folder;
    int64_t rounds;      /* 0: not given. */
    float limit_seconds; /* 0: not given. */
    bool json;
} request;

/* The request is to be released whatever the outcome. */
cli_exit request_parse(int argc, char **argv, request *asked);
void request_release(request *asked);

cli_exit request_add_shapes(request *asked, const shape_row *rows, size_t count);

/* The layouts in which to time a row. Returns how many there are. */
size_t request_layouts(const request *asked, const shape_row *row, const cli_layout **layouts);

#endif
