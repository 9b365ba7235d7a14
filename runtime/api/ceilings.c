/* What a device can do at best, from the probes of planner/probe.h. */
#include "api/ceilings.h"

#include "base/arithmetic.h"

#include <math.h>
#include <stdlib.h>

enum {
    CHECKED_TILES = 2,
    CHECKED_STEPS = 3,
    DISTINCT_VALUES = 1021,
    FILL_BYTES = 1 << 20,
    COPIED_BYTES = 256 << 20, /* With its destination, four times the largest GPU cache. */
    GPU_SUM_BYTES = 64 << 20, /* Enough tiles for many waves on any GPU. */
    CPU_TILES_EACH = 64,
    SAMPLES = 5,
    MOST_COPIES = 1 << 10, /* These two end the doubling if the clock stands still. */
    MOST_STEPS = 1 << 14
};

static const double sample_seconds = 0.02;

typedef struct prober {
    tg_device *device;
    tg_probe probe;
    tg_kernel kernel;
    tg_product product;
    tg_executable *executable;
    uint64_t tile_floats, tiles;
    tg_buffer *a, *d; /* Only a copy has an A. */
    float *values;    /* FILL_BYTES of them. */
} prober;

static tg_status run(prober *p, uint64_t tiles, uint32_t k, uint32_t repeats, double *seconds,
                     tg_error *error)
{
    const uint32_t width = p->kernel.values[TG_TILE_N];
    p->product.k = k;
    const tg_launch launch = {
        .product = &p->product,
        .kernel = &p->kernel,
        .executable = p->executable,
        .sizes = {(uint32_t)tiles * p->kernel.values[TG_TILE_M], width, k, 1, TG_ONE_BATCH_AXIS},
        .epilogue = p->product.epilogue,
        .a = {tg_buffer_span(p->a).address, .leading_dimension = width},
        .d = {tg_buffer_span(p->d).address, .leading_dimension = width}};
    const tg_sequence products = {.launches = &launch, .launch_count = 1, .count = repeats};
    return p->device->backend->run(p->device, &products, seconds, error);
}

static tg_status fill(const prober *p, tg_buffer *buffer, tg_error *error)
{
    for (size_t i = 0; i < FILL_BYTES / sizeof(float); i++) {
        p->values[i] = (float)(1 + (i % DISTINCT_VALUES));
    }
    const uint64_t size = tg_buffer_span(buffer).size;
    for (uint64_t at = 0; at < size; at += FILL_BYTES) {
        TG_TRY(tg_buffer_write(buffer, at, p->values, TG_MIN(size - at, FILL_BYTES), error));
    }
    return TG_OK;
}

static tg_status check(prober *p, tg_error *error)
{
    const uint32_t k = CHECKED_STEPS * p->kernel.values[TG_TILE_K];
    const size_t count = TG_MIN(CHECKED_TILES * p->tile_floats, FILL_BYTES / sizeof(float));
    TG_TRY(run(p, CHECKED_TILES, k, 1, NULL, error));
    TG_TRY(tg_buffer_read(p->d, 0, p->values, count * sizeof(float), error));
    for (size_t i = 0; i < count; i++) {
        const float expected = (float)(1 + (i % DISTINCT_VALUES) + (p->a != NULL ? 0 : k));
        if (p->values[i] != expected) {
            return TG_FAIL(error, TG_DRIVER_ERROR, "a probe of the ceilings gave %g, not %g",
                           p->values[i], expected);
        }
    }
    return TG_OK;
}

static uint64_t tiles_to_time(const prober *p)
{
    const tg_profile *profile = &p->device->profile;
    const uint64_t tile_bytes = p->tile_floats * sizeof(float);
    const uint64_t most = TG_MIN(profile->memory_bytes / 8, profile->max_allocation_bytes);
    if (p->probe != TG_PROBE_COPY && profile->kind == TG_KIND_CPU) {
        return (uint64_t)CPU_TILES_EACH * profile->compute_units;
    }
    const uint64_t bytes = TG_MIN(p->probe == TG_PROBE_COPY ? COPIED_BYTES : GPU_SUM_BYTES, most);
    return tg_round_up(TG_MAX(bytes / tile_bytes, CHECKED_TILES), profile->compute_units);
}

/* Leaves p->executable NULL if the device has no such probe. */
static tg_status set_up(prober *p, bool timed, tg_error *error)
{
    tg_device *device = p->device;
    if (!device->backend->find_probe(&device->profile, p->probe, &p->kernel)) {
        return TG_OK;
    }
    p->kernel.split_k = p->kernel.cluster[0] = p->kernel.cluster[1] = 1;
    const tg_problem problem = tg_problem_of(TG_TYPE_F32, p->kernel.values[TG_TILE_N], 0);
    tg_order order;
    TG_TRY(tg_problem_lower(&problem, &order, error));
    p->product = order.product;
    p->tile_floats = (uint64_t)p->kernel.values[TG_TILE_M] * p->kernel.values[TG_TILE_N];
    p->tiles = timed ? tiles_to_time(p) : CHECKED_TILES;
    TG_TRY(device->backend->build(device, &p->product, &p->kernel, TG_MAY_COMPILE, &p->executable,
                                  error));

    const uint64_t bytes = p->tiles * p->tile_floats * sizeof(float);
    TG_TRY(tg_buffer_create(device, bytes, NULL, &p->d, error));
    if (p->probe == TG_PROBE_COPY) {
        TG_TRY(tg_buffer_create(device, bytes, NULL, &p->a, error));
    }
    p->values = malloc(FILL_BYTES);
    if (p->values == NULL) {
        return TG_FAIL_MEMORY(error, "a probe's values");
    }
    TG_TRY(fill(p, p->a != NULL ? p->a : p->d, error));
    return check(p, error);
}

static void tear_down(prober *p)
{
    if (p->executable != NULL) {
        p->device->backend->release(p->executable);
    }
    tg_buffer_destroy(p->a);
    tg_buffer_destroy(p->d);
    free(p->values);
}

tg_status tg_probe_check(tg_device *device, tg_probe probe, bool *found, tg_error *error)
{
    prober p = {.device = device, .probe = probe};
    const tg_status status = set_up(&p, false, error);
    *found = p.executable != NULL;
    tear_down(&p);
    return status;
}

/* Doubles the work until a sample is long enough, and keeps the best rate: of bytes for a copy, and
 * otherwise of operations. */
static tg_status find_rate(prober *p, double *rate, tg_error *error)
{
    const bool copies = p->probe == TG_PROBE_COPY;
    const uint32_t step = p->kernel.values[TG_TILE_K];
    const double floats = (double)(p->tiles * p->tile_floats);
    uint32_t turns = 1;
    for (int samples = 0; samples < SAMPLES;) {
        double seconds = 0;
        TG_TRY(run(p, p->tiles, copies ? step : turns * step, copies ? turns : 1, &seconds, error));
        const double work = 2 * floats * turns * (double)(copies ? sizeof(float) : step);
        if (seconds < sample_seconds && turns < (copies ? MOST_COPIES : MOST_STEPS)) {
            turns *= 2;
        } else {
            *rate = seconds > 0 ? fmax(*rate, work / seconds) : *rate;
            samples++;
        }
    }
    return TG_OK;
}

/* Raises `*rate` to the probe's, if the device has it. */
static tg_status measure(tg_device *device, tg_probe probe, double *rate, tg_error *error)
{
    prober p = {.device = device, .probe = probe};
    tg_status status = set_up(&p, true, error);
    if (status == TG_OK && p.executable != NULL) {
        status = find_rate(&p, rate, error);
    }
    tear_down(&p);
    return status;
}

/* A CPU's matrices are ordinary arithmetic, which its compiler could take out of the probe's loop.
 */
static bool has_matrix_units_for(const tg_profile *profile, tg_type type)
{
    bool listed = profile->backend == TG_BACKEND_CUDA;
    for (uint32_t i = 0; i < profile->matrix_count; i++) {
        listed |= profile->matrices[i].input == type;
    }
    return listed && tg_type_bits(type) == 16 && profile->kind != TG_KIND_CPU;
}

tg_status tg_device_measure(tg_device *device, tg_type type, double *operations_per_second,
                            double *bytes_per_second, tg_error *error)
{
    TG_REQUIRE(device, error);
    TG_REQUIRE(operations_per_second, error);
    TG_REQUIRE(bytes_per_second, error);
    TG_TRY(tg_device_check_clock(device, error));
    double operations = 0;
    double bytes = 0;
    TG_TRY(measure(device, TG_PROBE_COPY, &bytes, error));
    if (type == TG_TYPE_F16 || type == TG_TYPE_BF16 || type == TG_TYPE_F32) {
        TG_TRY(measure(device, TG_PROBE_FMA, &operations, error));
    }
    if (has_matrix_units_for(&device->profile, type)) {
        TG_TRY(measure(device, TG_PROBE_MATRICES, &operations, error));
    }
    *operations_per_second = operations;
    *bytes_per_second = bytes;
    return TG_OK;
}

tg_status tg_device_check_clock(const tg_device *device, tg_error *error)
{
    if (device->imported) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "device", 0, 0,
                             "an imported device has no queue; open the same device to measure it");
    }
    if (device->profile.simulated) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "device", 0, 0,
                             "%s is simulated, so its timings would mean nothing",
                             device->profile.name);
    }
    return TG_OK;
}
