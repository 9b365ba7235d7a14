/* Each link multiplies X by a matrix that rotates its columns, so X's values never change and the
 * end is known. The product has few tiles, which leaves room for the next to start beside it. */
#include "conformance/chain.h"

#include "cli/random.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    ROWS = 128,
    WIDTH = 256,
    LINKS = 12,    /* An even number, so that X ends where it began. */
    ROTATION = 101 /* Columns. It crosses tiles, and no two counts of links rotate alike. */
};

enum { BF16_ONE = 0x3F80, BF16_FRACTION = 0x7F };

typedef struct chain {
    uint16_t first[ROWS][WIDTH], last[ROWS][WIDTH], rotation[WIDTH][WIDTH];
    tg_plan *plan;
    tg_buffer *x[2], *b, *workspace;
    tg_error error;
} chain;

static void fill(chain *links, uint64_t seed)
{
    random_source random = {seed};
    for (int column = 0; column < WIDTH; column++) {
        links->rotation[column][(column + ROTATION) % WIDTH] = BF16_ONE;
        for (int row = 0; row < ROWS; row++) {
            links->first[row][column] = BF16_ONE | (random_bits(&random) & BF16_FRACTION);
        }
    }
}

static tg_status prepare(chain *links, tg_device *device, const char *kernel)
{
    tg_problem problem = tg_problem_of(TG_TYPE_BF16, WIDTH, WIDTH);
    problem.d_type = TG_TYPE_BF16;
    problem.b_layout = TG_COLUMN_MAJOR;
    problem.min_m = problem.max_m = ROWS;
    problem.input_alignment = TG_FAST_ALIGNMENT;
    problem.workspace_limit = TG_NO_WORKSPACE_LIMIT;
    problem.kernel = kernel;
    tg_error *error = &links->error;
    const size_t size = sizeof links->first;
    tg_status status = tg_plan_create(device, &problem, &links->plan, error);
    status = status ? status : tg_buffer_create(device, size, links->first, &links->x[0], error);
    status = status ? status : tg_buffer_create(device, size, links->last, &links->x[1], error);
    status = status ? status
                    : tg_buffer_create(device, sizeof links->rotation, links->rotation, &links->b,
                                       error);
    return status ? status
                  : tg_buffer_create(device, tg_plan_max_workspace_size(links->plan), NULL,
                                     &links->workspace, error);
}

static tg_status run(chain *links)
{
    tg_dispatch turns[2] = {TG_DISPATCH_INIT, TG_DISPATCH_INIT};
    for (int turn = 0; turn < 2; turn++) {
        turns[turn].m = ROWS;
        turns[turn].a.memory = tg_buffer_span(links->x[turn]);
        turns[turn].b.memory = tg_buffer_span(links->b);
        turns[turn].d.memory = tg_buffer_span(links->x[1 - turn]);
        turns[turn].workspace = tg_buffer_span(links->workspace);
    }
    double seconds = 0;
    const tg_status status =
        tg_plan_time(links->plan, (const tg_dispatch *[]){&turns[0], &turns[1]}, 2, LINKS, &seconds,
                     &links->error);
    return status ? status
                  : tg_buffer_read(links->x[0], 0, links->last, sizeof links->last, &links->error);
}

static bool is_rotated(const chain *links, subcase_finding *finding)
{
    for (int row = 0; row < ROWS; row++) {
        for (int column = 0; column < WIDTH; column++) {
            const uint16_t expected = links->first[row][(column + (LINKS * ROTATION)) % WIDTH];
            if (links->last[row][column] != expected) {
                snprintf(finding->text, sizeof finding->text,
                         "row %d, column %d of the last D has the bits %#x, but must have %#x", row,
                         column, links->last[row][column], expected);
                return false;
            }
        }
    }
    return true;
}

bool chain_run(tg_device *device, const char *kernel, uint64_t seed,
               char description[DESCRIPTION_SIZE], subcase_finding *finding)
{
    snprintf(description, DESCRIPTION_SIZE, "%s, a chain of %d products of %dx%dx%d", kernel, LINKS,
             ROWS, WIDTH, WIDTH);
    chain *links = calloc(1, sizeof *links);
    if (links == NULL) {
        *finding = (subcase_finding){TG_OUT_OF_HOST_MEMORY, .text = "no host memory for the chain"};
        return false;
    }
    links->error = (tg_error)TG_ERROR_INIT;
    fill(links, seed);
    const tg_status status = prepare(links, device, kernel);
    *finding = (subcase_finding){.status = status ? status : run(links)};
    snprintf(finding->text, sizeof finding->text, "%s: %s", tg_status_name(finding->status),
             links->error.message);
    const bool passed = finding->status == TG_OK && is_rotated(links, finding);
    tg_buffer_destroy(links->x[0]);
    tg_buffer_destroy(links->x[1]);
    tg_buffer_destroy(links->b);
    tg_buffer_destroy(links->workspace);
    tg_plan_destroy(links->plan);
    free(links);
    return passed;
}
