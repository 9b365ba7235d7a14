#include "bench/request.h"

#include <stdlib.h>
#include <string.h>

cli_exit request_add_shapes(request *asked, const shape_row *rows, size_t count)
{
    shape_row *shapes = realloc(asked->shapes, (asked->shape_count + count) * sizeof *shapes);
    if (shapes == NULL) {
        return CLI_REFUSE("out of host memory for the shapes");
    }
    memcpy(shapes + asked->shape_count, rows, count * sizeof *rows);
    asked->shapes = shapes;
    asked->shape_count += count;
    return CLI_SUCCESS;
}

static cli_exit parse_shape(const char *option, const char *text, void *target)
{
    shape_row row = {0};
    CLI_TRY(cli_parse_shape(option, text, &row.shape));
    return request_add_shapes(target, &row, 1);
}

static cli_exit parse_table(const char *option, const char *text, void *target)
{
    if (*(const char **)target != NULL) {
        return CLI_REFUSE("--%s may be given only once", option);
    }
    return cli_parse_text(option, text, target);
}

static cli_exit parse_kernel(const char *option, const char *text, void *target)
{
    request *asked = target;
    if (asked->kernel_count == REQUEST_MAX_KERNELS) {
        return CLI_REFUSE("--%s may be given at most %d times", option, REQUEST_MAX_KERNELS);
    }
    return cli_parse_text(option, text, (void *)&asked->kernels[asked->kernel_count++]);
}

static cli_exit parse_layout(const char *option, const char *text, void *target)
{
    request *asked = target;
    cli_layout layout;
    CLI_TRY(cli_parse_layout(option, text, &layout));
    for (size_t i = 0; i < asked->layout_count; i++) {
        if (asked->layouts[i].a == layout.a && asked->layouts[i].b == layout.b) {
            return CLI_SUCCESS;
        }
    }
    asked->layouts[asked->layout_count++] = layout;
    return CLI_SUCCESS;
}

static cli_exit parse_rounds(const char *option, const char *text, void *target)
{
    CLI_TRY(cli_parse_size(option, text, target));
    const int64_t rounds = *(int64_t *)target;
    return rounds >= 1 && rounds <= CONTENDER_MAX_ROUNDS
               ? CLI_SUCCESS
               : CLI_REFUSE("--%s is %s, but must be from 1 to %d", option, text,
                            CONTENDER_MAX_ROUNDS);
}

static cli_exit parse_seconds(const char *option, const char *text, void *target)
{
    CLI_TRY(cli_parse_float(option, text, target));
    return *(float *)target > 0 ? CLI_SUCCESS
                                : CLI_REFUSE("--%s is %s, but must be above 0", option, text);
}

static cli_exit add_table(request *asked, const char *path, bool column_major)
{
    shape_row *rows = NULL;
    size_t count = 0;
    CLI_TRY(shape_table_read(path, column_major, &rows, &count));
    const cli_exit status = request_add_shapes(asked, rows, count);
    free(rows);
    return status;
}

cli_exit request_parse(int argc, char **argv, request *asked)
{
    *asked = (request){.in_type = TG_TYPE_F16};
    const char *table = NULL;
    bool column_major = false;
    const cli_option options[] = {
        {"shape", "MxNxK", "a product to time; may be repeated", parse_shape, asked, 0},
        {"shapes", "FILE", "a table with columns m, n, k and optionally trans_a, trans_b",
         parse_table, (void *)&table, 0},
        {"column-major", NULL, "read that table in BLAS convention", cli_parse_flag, &column_major,
         0},
        {"kernel", "auto|FAMILY[:KEY=VALUE,...]",
         "the planner's choice, or a forced kernel; may be repeated", parse_kernel, asked, 0},
        {"layout", "nn|nt|tn|tt", "A and B, where t is transposed (default nt); may be repeated",
         parse_layout, asked, 0},
        CLI_IN_TYPE_OPTION(&asked->in_type),
        CLI_OUT_TYPE_OPTION(&asked->out_type),
        {"peer", "ggml", "time another library in the same rounds", peer_parse,
         (void *)&asked->peer, 0},
        {"peer-path", "DIR", "the folder of its libraries (default: the system's search path)",
         cli_parse_text, (void *)&asked->peer_folder, 0},
        {"rounds", "N", "timed rounds (default 9, and down to 3 for slow products)", parse_rounds,
         &asked->rounds, 0},
        {"submission-limit", "SECONDS", "longest submission (default 0.25; 4 on a CPU)",
         parse_seconds, &asked->limit_seconds, 0},
        CLI_DEVICE_OPTION((void *)&asked->device),
        CLI_JSON_OPTION(&asked->json),
        {0},
    };
    const cli_syntax syntax = {
        "bench [--shape MxNxK]... [--shapes FILE] [OPTIONS]",
        "Times products of random matrices, and verifies what was timed. With no shapes, it shows\n"
        "the planner's choice beside the coopmat kernel on a few that suit the device.",
        options, 0};
    CLI_TRY(cli_parse(&syntax, argc, argv, NULL));

    if (column_major && table == NULL) {
        return CLI_REFUSE("--column-major describes a table, so it needs --shapes");
    }
    if (asked->peer_folder != NULL && asked->peer == NULL) {
        return CLI_REFUSE("--peer-path needs --peer");
    }
    if (asked->out_type == TG_TYPE_NONE) {
        asked->out_type = cli_default_out_type(asked->in_type);
    }
    return table ? add_table(asked, table, column_major) : CLI_SUCCESS;
}

void request_release(request *asked)
{
    free(asked->shapes);
}

size_t request_layouts(const request *asked, const shape_row *row, const cli_layout **layouts)
{
    static const cli_layout nt = {TG_ROW_MAJOR, TG_COLUMN_MAJOR};
    if (asked->layout_count > 0) {
        *layouts = asked->layouts;
        return asked->layout_count;
    }
    *layouts = row->has_layout ? &row->layout : &nt;
    return 1;
}
