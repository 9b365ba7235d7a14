#include "planner/cost.h"

#include "planner/kernel_name.h"
#include "product/convolution.h"

#include <limits.h>
#include <math.h>

enum {
    MAX_CHOSEN_SPLIT = 256,
    LEAST_SPLIT_DEPTH = 128,  /* Shallower splits spend longer on their sums than on the product. */
    FULL_WAVES = 4,           /* With this many waves of workgroups, a split has nothing to fill. */
    MOST_STREAMED_WAVES = 16, /* Beyond these stream-K gains little, and cannot be cut in slices. */
    /* Of adding parts of K on the chip: the wait for a cluster, and what a unit sends a cycle. */
    CLUSTER_LATENCY = 1000,
    CLUSTER_BYTES_A_CYCLE = 16,
    /* From memory, for each unit of a GPU whose profile has no rate. Recent ones have 4 to 12. */
    ASSUMED_MEMORY_BYTES_A_CYCLE = 8,
    SATURATING_WORKGROUPS = 2 /* On each unit, to keep it busy. */
};

/* Of streaming B from memory with fewer workgroups than those. */
static const double starved_slowdown = 1.5;

/* Of the compute units, for clusters of more than two workgroups. */
static const double packed_share = 0.91;

/* `side` is TG_TILE_M or TG_TILE_N. */
static double clusters_over(uint64_t size, const tg_kernel *kernel, int side)
{
    return tg_tiles_over(size, tg_cluster_extent(kernel, side));
}

/* Matrices of B that a product reads, if its rows go to as many groups as they can. */
static double matrices_of_b(const tg_costing *costing)
{
    return (double)TG_MAX(1, TG_MIN((uint64_t)costing->product->group_count, costing->m));
}

/* The sizes of groups are unknown, so each after the first is taken to waste half a cluster. */
static double rows_of_clusters(const tg_costing *costing, const tg_kernel *kernel)
{
    const double groups = matrices_of_b(costing);
    const double dense = clusters_over(costing->m, kernel, TG_TILE_M);
    return groups > 1 ? fmax(groups, dense + ((groups - 1) / 2)) : dense;
}

/* A cluster at an edge runs all its workgroups, even those that have no tile. */
static double count_tiles(const tg_costing *costing, const tg_kernel *kernel)
{
    return rows_of_clusters(costing, kernel) *
           clusters_over((uint64_t)costing->product->n, kernel, TG_TILE_N) *
           kernel->cluster[TG_TILE_M] * kernel->cluster[TG_TILE_N] *
           (double)costing->product->max_batch_count;
}

/* A cluster's workgroups run in one group of compute units, of which some are then left over. */
static double usable_units(const tg_profile *profile, uint32_t cluster_size)
{
    const double share = cluster_size > 2 ? packed_share : 1;
    return fmax(floor(profile->compute_units * share / cluster_size), 1) * cluster_size;
}

/* Rounds of workgroups that keep every compute unit busy. With too few threads on it, a unit waits
 * for latencies, and takes as long as if it had enough. */
static double count_waves(const tg_profile *profile, const tg_kernel *kernel, double workgroups,
                          uint32_t on_chip_parts)
{
    const uint32_t cluster_size =
        kernel->cluster[TG_TILE_M] * kernel->cluster[TG_TILE_N] * on_chip_parts;
    const double waves = workgroups / usable_units(profile, cluster_size);
    if (kernel->stream_k_clusters > 0 && waves < MOST_STREAMED_WAVES) {
        return waves;
    }
    const double least =
        kernel->is_asynchronous ? 1 : profile->rates.busy_threads / kernel->threads;
    return TG_MAX(ceil(waves), least);
}

static double line_bytes(const tg_product *product, tg_type type)
{
    return (double)product->k * tg_type_bits(type) / CHAR_BIT;
}

/* From memory. The windows of a convolution overlap, and the cache has what they share. */
static double row_bytes_of_a(const tg_product *product)
{
    const tg_convolution *convolution = &product->convolution;
    const double fresh = tg_is_convolution(product)
                             ? (double)tg_input_pixels(convolution, 1) /
                                   tg_output_pixels(convolution) / tg_taps_of(convolution)
                             : 1;
    return line_bytes(product, product->a.type) * fmin(fresh, 1);
}

/* Of A and B. Inputs that L2 cannot keep come again for each wave, which covers as square a part of
 * D as it can. */
static double bytes_from_memory(const tg_costing *costing, const tg_kernel *kernel)
{
    const tg_product *product = costing->product;
    const double groups = matrices_of_b(costing);
    const double m = (double)costing->m / groups;
    const double n = (double)product->n;
    const double a_bytes = m * row_bytes_of_a(product);
    const double b_bytes = n * line_bytes(product, product->b.type);
    /* Half, because a large L2 is in two parts that may each hold the same data. */
    if (m * n == 0 || 2 * (a_bytes + b_bytes) <= (double)costing->profile->memory.l2_bytes) {
        return groups * (a_bytes + b_bytes);
    }
    const double wave = (double)costing->profile->compute_units *
                        fmin(m, kernel->values[TG_TILE_M]) * fmin(n, kernel->values[TG_TILE_N]);
    const double width = fmin(n, wave / fmin(m, sqrt(wave)));
    const double height = fmin(m, wave / width);
    return groups * ((a_bytes * n / width) + (b_bytes * m / height));
}

/* The time for things that overlap, but that get in each other's way as they near their limits. It
 * is their 4-norm: the longest, and 19% more when two are equal. */
static double overlap(const double *times, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        const double square = times[i] * times[i];
        sum += square * square;
    }
    return sqrt(sqrt(sum));
}

/* What does not depend on the split. Times are 0 where the profile lacks their rates. */
typedef struct workload {
    double tiles;
    double rows, columns; /* Of D, in a tile that has as many as any. */
    double loading_per_k; /* Cycles of the link between a unit and L2, for such a tile. */
    double l2, memory;    /* Cycles, for the whole product. */
} workload;

/* For a profile with no rates of memory. Only one row of tiles counts towards keeping it busy, so
 * that no cost falls as M grows. */
static double assumed_memory_cycles(const tg_costing *costing, const tg_kernel *kernel)
{
    const tg_product *product = costing->product;
    const double units = costing->profile->compute_units;
    const double batches = (double)product->max_batch_count;
    const double m = (double)costing->m;
    const double n = (double)product->n;
    const double streams = batches * clusters_over((uint64_t)product->n, kernel, TG_TILE_N);
    const double b_bytes = matrices_of_b(costing) * n * line_bytes(product, product->b.type) *
                           (streams < SATURATING_WORKGROUPS * units ? starved_slowdown : 1);
    const double rest = m * (row_bytes_of_a(product) + (n * tg_type_bytes(product->d.type)));
    return batches * (b_bytes + rest) / (ASSUMED_MEMORY_BYTES_A_CYCLE * units);
}

static workload workload_of(const tg_costing *costing, const tg_kernel *kernel)
{
    const tg_product *product = costing->product;
    const tg_memory_system *device = &costing->profile->memory;
    const double m = (double)costing->m;
    const double n = (double)product->n;
    workload work = {.tiles = count_tiles(costing, kernel),
                     .rows = TG_MIN(m, kernel->values[TG_TILE_M]),
                     .columns = TG_MIN(n, kernel->values[TG_TILE_N])};
    if (device->l2_rate == 0) {
        work.memory =
            costing->profile->kind == TG_KIND_CPU ? 0 : assumed_memory_cycles(costing, kernel);
        return work;
    }
    const double batches = (double)product->max_batch_count;
    const double a_bytes = (double)tg_type_bits(product->a.type) / CHAR_BIT;
    const double b_bytes = (double)tg_type_bits(product->b.type) / CHAR_BIT;
    const double d_bytes = m * n * tg_type_bytes(product->d.type);
    const double a_reads = m * clusters_over((uint64_t)product->n, kernel, TG_TILE_N);
    const double b_reads = n * rows_of_clusters(costing, kernel);
    work.loading_per_k =
        ((work.rows * a_bytes) + (work.columns * b_bytes)) / costing->profile->rates.load_bytes;
    work.l2 = batches *
              ((((a_reads * a_bytes) + (b_reads * b_bytes)) * (double)product->k) + d_bytes) /
              device->l2_rate;
    work.memory = batches * (bytes_from_memory(costing, kernel) + d_bytes) / device->memory_rate;
    return work;
}

/* Of reading the partial sums and writing D. Where traffic bounds a kernel, its stores are taken to
 * drain unseen, but the next pass has to wait for them; elsewhere its own cost has them already. */
static double cost_of_sums(const tg_costing *costing, uint32_t split_k)
{
    const tg_profile *profile = costing->profile;
    const tg_product *product = costing->product;
    const double matrix_bytes =
        (double)costing->m * (double)product->n * (double)product->max_batch_count * TG_SUM_BYTES;
    return profile->memory.l2_rate > 0
               ? matrix_bytes * ((2 * split_k) + 1) / profile->memory.l2_rate
               : matrix_bytes * (split_k + 1) /
                     (profile->rates.load_bytes * profile->compute_units);
}

/* Every workgroup leaves a tile of sums or two, which are written and read again. */
static double cost_of_fix_up(const tg_profile *profile, const tg_kernel *kernel,
                             const workload *work)
{
    const double tiles = profile->compute_units + TG_MIN(work->tiles, profile->compute_units);
    const double bytes =
        tiles * kernel->values[TG_TILE_M] * kernel->values[TG_TILE_N] * TG_SUM_BYTES;
    const double rate = profile->memory.l2_rate > 0
                            ? profile->memory.l2_rate
                            : profile->rates.load_bytes * profile->compute_units;
    return profile->rates.launch_cycles + (2 * bytes / rate);
}

static double cost_of(const tg_costing *costing, const tg_kernel *kernel, const workload *work,
                      uint32_t split_k)
{
    const tg_profile *profile = costing->profile;
    const uint32_t workspace_parts = tg_workspace_parts(kernel, split_k);
    const uint32_t on_chip_parts = split_k / workspace_parts;
    const double depth = (double)tg_split_depth(costing->product, costing->product->k,
                                                kernel->values[TG_TILE_K], split_k);
    const double workgroups = work->tiles * split_k;
    const double waves = count_waves(profile, kernel, workgroups, on_chip_parts);
    const double idle = waves - (workgroups / profile->compute_units);
    double cycles = (waves - (idle * kernel->idle_gain)) *
                    ((depth * kernel->cycles_per_k) + (kernel->cycles_per_tile / on_chip_parts));
    if (work->memory > 0) {
        const double times[] = {cycles, waves * depth * work->loading_per_k, work->l2,
                                work->memory};
        cycles = overlap(times, TG_COUNT_OF(times));
    }
    cycles += profile->rates.launch_cycles - kernel->hidden_cycles +
              (kernel->cycles_at_end / on_chip_parts);
    if (on_chip_parts > 1) {
        const double sent =
            work->rows * work->columns * TG_SUM_BYTES * (on_chip_parts - 1) / on_chip_parts;
        /* A cluster takes only one tile, so each wave also starts afresh. */
        return cycles + (waves * (CLUSTER_LATENCY + (sent / CLUSTER_BYTES_A_CYCLE))) +
               ((waves - 1) * profile->rates.launch_cycles / 2);
    }
    if (workspace_parts > 1) {
        return cycles + profile->rates.launch_cycles + cost_of_sums(costing, split_k);
    }
    return kernel->stream_k_clusters > 0 ? cycles + cost_of_fix_up(profile, kernel, work) : cycles;
}

double tg_cost(const tg_costing *costing, const tg_kernel *kernel, uint32_t split_k)
{
    const workload work = workload_of(costing, kernel);
    return cost_of(costing, kernel, &work, split_k);
}

/* A split and its cost. */
typedef struct choice {
    uint32_t split_k;
    double cost;
} choice;

/* Takes the split if it is the cheapest yet, and says whether it was. */
static bool try_split(const tg_costing *costing, const tg_kernel *kernel, const workload *work,
                      uint32_t split_k, choice *best)
{
    const tg_product *product = costing->product;
    if (product->k < (int64_t)split_k * LEAST_SPLIT_DEPTH ||
        tg_split_workspace(kernel, split_k, (int64_t)costing->m, product->n,
                           product->max_batch_count) > product->workspace_limit) {
        return false;
    }
    const choice tried = {split_k, cost_of(costing, kernel, work, split_k)};
    *best = tried.cost < best->cost ? tried : *best;
    return best->split_k == split_k;
}

double tg_choose_split(const tg_costing *costing, const tg_kernel *kernel, uint32_t forced,
                       uint32_t *split_k)
{
    const tg_product *product = costing->product;
    const workload work = workload_of(costing, kernel);
    *split_k = forced ? forced : 1;
    const choice whole = {*split_k, cost_of(costing, kernel, &work, *split_k)};
    if (forced || !tg_may_split_k(product) || kernel->stream_k_clusters > 0) {
        return whole.cost;
    }
    const double enough = (double)FULL_WAVES * costing->profile->compute_units *
                          TG_MAX(1, costing->profile->rates.busy_threads / kernel->threads);
    choice on_chip = whole;
    for (uint32_t split = 2; split <= kernel->most_on_chip_parts && split * work.tiles <= enough;
         split++) {
        try_split(costing, kernel, &work, split, &on_chip);
    }
    /* Wherever halves would be worth trying, so are the fewest parts that a long sum allows. */
    const uint32_t least = tg_least_split(product, kernel->values[TG_TILE_K]);
    const double most = fmax(fmin(MAX_CHOSEN_SPLIT, enough / work.tiles),
                             2 * work.tiles <= enough ? TG_MIN(least, TG_MAX_KEY_VALUE) : 0);
    choice best = whole;
    for (uint32_t split = least; split <= most && !tg_parts_lose_exactness(product); split *= 2) {
        if (split > kernel->most_on_chip_parts &&
            !try_split(costing, kernel, &work, split, &best)) {
            break;
        }
    }
    best = on_chip.cost < best.cost ? on_chip : best;
    *split_k = best.split_k;
    return best.cost;
}
