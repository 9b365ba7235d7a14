#include "api/submit.h"

#include "api/backend.h"
#include "base/platform.h"

#include <math.h>
#include <string.h>

/* About 10 ms and 300 ms, if the cost model is right. These and a pace are for the usual limit. */
static const double first_cycles = 0x1p24;
static const double most_cycles = 0x1p29;

/* A short submission is mostly fixed cost, and says little of one that is far longer. */
static const double most_growth = 8;

void tg_pace_init(tg_pace *pace)
{
    atomic_init(&pace->cycles, first_cycles);
}

static double stretch_of(const tg_submission *how)
{
    return how->limit_seconds / TG_USUAL_LIMIT_SECONDS;
}

static double allowed_cycles(const tg_submission *how, const tg_launch *launch)
{
    return stretch_of(how) * atomic_load_explicit(&launch->pace->cycles, memory_order_relaxed);
}

/* Work of so many cycles took so long. */
static void learn(const tg_submission *how, const tg_launch *launch, double cycles, double seconds)
{
    const double fitting = cycles * fmin(how->limit_seconds / seconds, most_growth);
    const double allowed =
        seconds > how->limit_seconds ? fitting : fmax(fitting, allowed_cycles(how, launch));
    atomic_store_explicit(&launch->pace->cycles,
                          fmax(1, fmin(allowed / stretch_of(how), most_cycles)),
                          memory_order_relaxed);
}

static double cycles_of(const tg_device *device, const tg_launch *launch)
{
    tg_product product = *launch->product;
    product.n = launch->n;
    product.k = launch->k;
    product.max_batch_count = tg_launch_batches(launch);
    return tg_cost(&(tg_costing){&device->profile, &product, launch->m}, launch->kernel,
                   launch->kernel->split_k);
}

/* One submission. The pace of its first product learns from it. */
static tg_status submit_once(const tg_submission *how, const tg_sequence *products, double cycles,
                             tg_error *error)
{
    const double start = tg_clock_seconds();
    double seconds = 0;
    TG_TRY(how->device->backend->run(how->device, products, how->seconds ? &seconds : NULL, error));
    learn(how, tg_sequence_at(products, 0), cycles, tg_clock_seconds() - start);
    if (how->seconds != NULL) {
        *how->seconds += seconds;
        ++*how->count;
    }
    return TG_OK;
}

/* D as a grid of the smallest slices, numbered along its rows, then down, then through the batches.
 */
typedef struct cell_grid {
    uint64_t height, width; /* Of a cell. */
    uint64_t rows, columns; /* Of cells, in one batch. */
    uint64_t count;
} cell_grid;

static cell_grid cells_of(const tg_launch *launch)
{
    cell_grid grid = {
        .height = tg_slice_grain(launch, TG_AXIS_M, tg_cluster_extent(launch->kernel, TG_TILE_M)),
        .width = tg_slice_grain(launch, TG_AXIS_N, tg_cluster_extent(launch->kernel, TG_TILE_N))};
    grid.rows = tg_divide_up(launch->m, grid.height);
    grid.columns = tg_divide_up(launch->n, grid.width);
    grid.count = grid.rows * grid.columns * launch->batch_count;
    return grid;
}

/* The largest box that starts at cell `*next` and has at most `most` cells. Moves past it. */
static tg_slice take_slice(const tg_launch *launch, const cell_grid *grid, uint64_t most,
                           uint64_t *next)
{
    const uint64_t layer = grid->rows * grid->columns;
    const uint64_t batch = *next / layer;
    const uint64_t row = *next % layer / grid->columns;
    const uint64_t column = *next % grid->columns;
    const uint64_t columns = TG_MIN(most, grid->columns - column);
    const uint64_t rows = columns < grid->columns ? 1 : TG_MIN(most / columns, grid->rows - row);
    const uint64_t batches =
        rows * columns < layer ? 1 : TG_MIN(most / layer, launch->batch_count - batch);
    *next += batches * rows * columns;
    const uint64_t top = row * grid->height;
    const uint64_t left = column * grid->width;
    tg_slice slice = {.start = {(uint32_t)top, (uint32_t)left, 0, (uint32_t)batch}};
    memcpy(slice.size, launch->sizes, sizeof slice.size);
    slice.size[TG_AXIS_M] = (uint32_t)TG_MIN(rows * grid->height, launch->m - top);
    slice.size[TG_AXIS_N] = (uint32_t)TG_MIN(columns * grid->width, launch->n - left);
    slice.size[TG_AXIS_BATCH] = (uint32_t)batches;
    return slice;
}

/* The share of a product that gives every compute unit a workgroup. Less would be no quicker. */
static double share_of_one_wave(const tg_device *device, const tg_launch *launch)
{
    const tg_kernel *kernel = launch->kernel;
    const double workgroups = (double)tg_divide_up(launch->m, kernel->values[TG_TILE_M]) *
                              (double)tg_divide_up(launch->n, kernel->values[TG_TILE_N]) *
                              launch->batch_count * kernel->split_k;
    return device->profile.compute_units / workgroups;
}

static double elements_of(const tg_launch *launch)
{
    return (double)launch->m * launch->n * launch->batch_count;
}

static tg_status submit_in_slices(const tg_submission *how, const tg_launch *launch, double cycles,
                                  tg_error *error)
{
    const cell_grid grid = cells_of(launch);
    const double cells = (double)grid.count;
    const double fewest = ceil(cells * share_of_one_wave(how->device, launch));
    for (uint64_t next = 0; next < grid.count;) {
        const double most = fmin(cells, fmax(fewest, cells * allowed_cycles(how, launch) / cycles));
        const uint64_t first = next;
        const tg_slice box = take_slice(launch, &grid, (uint64_t)most, &next);
        const tg_launch slice = tg_launch_slice(launch, &box);
        const tg_sequence one = tg_sequence_of(&slice);
        TG_TRY(submit_once(how, &one, cycles * elements_of(&slice) / elements_of(launch), error));
        if (how->observer != NULL && next - first < grid.count) {
            how->observer(how->context, (double)next / cells);
        }
    }
    return TG_OK;
}

/* A product under the first allowance is never cut. When one is slow, that is a driver compiling or
 * a busy host, and cutting would not help. */
static double uncut_cycles(const tg_submission *how, const tg_launch *launch)
{
    return fmax(stretch_of(how) * first_cycles, allowed_cycles(how, launch));
}

/* Cuts the sequence down to what one submission may hold, or else to its first product. Returns the
 * share of a submission that those take. */
static double shorten(const tg_submission *how, tg_sequence *products)
{
    double share = 0;
    for (uint32_t i = 0; i < products->count; i++) {
        const tg_launch *launch = tg_sequence_at(products, i);
        const double more = cycles_of(how->device, launch) / uncut_cycles(how, launch);
        if (i > 0 && share + more > 1) {
            products->count = i;
        } else {
            share += more;
        }
    }
    return share;
}

tg_status tg_submit(const tg_submission *how, tg_sequence products, tg_error *error)
{
    if (how->seconds != NULL) {
        *how->seconds = 0;
        *how->count = 0;
    }
    while (products.count > 0) {
        tg_sequence next = products;
        const tg_launch *launch = tg_sequence_at(&next, 0);
        const double share = shorten(how, &next);
        const double cycles = share * uncut_cycles(how, launch);
        /* Where stream-K cuts K depends on all the sizes, so a slice would have other bits. */
        TG_TRY(share > 1 && elements_of(launch) > 0 && launch->kernel->stream_k_clusters == 0
                   ? submit_in_slices(how, launch, cycles, error)
                   : submit_once(how, &next, cycles, error));
        products.first += next.count;
        products.count -= next.count;
    }
    return TG_OK;
}
