/* What a device can do at best, from the probes of planner/probe.h. */
#include "api/ceilings.h"

#include "base/json.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHECKED_ROWS = 2,
    CHECKED_STEPS = 3,
    VECTOR_FLOATS = TG_FAST_ALIGNMENT / sizeof(float),
    DISTINCT_VALUES = 1021,
    FILL_BYTES = 1 << 20,
    READ_BYTES = 512 << 20, /* Four times the largest GPU cache. */
    SHARE_OF_MEMORY = 4,
    UNIT_ROWS = 64, /* Enough workgroups for many waves. */
    SAMPLES = 5,
    MOST_READS = 1 << 10, /* These two end the doubling if the clock stands still. */
    MOST_STEPS = 1 << 14
};

static const double sample_seconds = 0.02;

typedef struct prober {
    tg_device *device;
    tg_probe probe;
    tg_product product;
    tg_executable *executable;
    uint64_t rows;
    tg_buffer *a, *d; /* Only memory's probe has an A. */
    float *values;    /* Room for D, or for FILL_BYTES. */
} prober;

static uint32_t step_of(const prober *p)
{
    return p->probe.kernel.values[TG_TILE_K];
}

static uint64_t bytes_in_step(const prober *p)
{
    return (uint64_t)step_of(p) * p->probe.kernel.threads * TG_FAST_ALIGNMENT;
}

/* Narrow sums need only have got as far as the first check takes them. Matrices may drift a little,
 * as a solver's sums_may_drift says. */
static bool is_right(const prober *p, float sum, uint64_t k)
{
    static const double drift = 0x1p-10;
    const double checked = CHECKED_STEPS * step_of(p);
    if (p->probe.has_narrow_sums && (double)k > checked) {
        return sum >= checked;
    }
    return fabs(sum - (double)k) <= (p->probe.unit == TG_UNIT_MATRIX ? drift * (double)k : 0);
}

/* Runs it so many times on a D of zeros, and checks every thread's result. */
static tg_status run(prober *p, uint64_t rows, uint32_t k, uint32_t repeats, double *seconds,
                     tg_error *error)
{
    const uint32_t width = p->probe.kernel.threads;
    const size_t count = rows * width;
    p->product.k = k;
    const tg_launch launch = {.product = &p->product,
                              .kernel = &p->probe.kernel,
                              .executable = p->executable,
                              .sizes = {(uint32_t)rows, width, k, 1, TG_ONE_BATCH_AXIS},
                              .epilogue = p->product.epilogue,
                              .a = {tg_buffer_span(p->a).address},
                              .d = {tg_buffer_span(p->d).address, .leading_dimension = width}};
    const tg_sequence products = {.launches = &launch, .launch_count = 1, .count = repeats};
    memset(p->values, 0, count * sizeof(float));
    TG_TRY(tg_buffer_write(p->d, 0, p->values, count * sizeof(float), error));
    TG_TRY(p->device->backend->run(p->device, &products, seconds, error));
    TG_TRY(tg_buffer_read(p->d, 0, p->values, count * sizeof(float), error));
    for (size_t i = 0; i < count; i++) {
        if (!is_right(p, p->values[i], (uint64_t)k * repeats)) {
            return TG_FAIL(error, TG_DRIVER_ERROR, "a probe of the peaks gave %g, not %g",
                           p->values[i], (double)k * repeats);
        }
    }
    return TG_OK;
}

/* Every float counts, and they are too varied for memory to compress. */
static tg_status fill_a(const prober *p, tg_error *error)
{
    for (size_t i = 0; i < FILL_BYTES / sizeof(float); i += VECTOR_FLOATS) {
        float *vector = &p->values[i];
        vector[0] = 1;
        for (size_t j = 1; j < VECTOR_FLOATS; j++) {
            vector[j] = (float)(1 + (tg_scramble(i + j) % DISTINCT_VALUES));
            vector[0] -= vector[j];
        }
    }
    const uint64_t size = tg_buffer_span(p->a).size;
    for (uint64_t at = 0; at < size; at += FILL_BYTES) {
        TG_TRY(tg_buffer_write(p->a, at, p->values, TG_MIN(size - at, FILL_BYTES), error));
    }
    return TG_OK;
}

static uint64_t rows_to_time(const prober *p)
{
    const tg_profile *profile = &p->device->profile;
    const uint64_t bytes = TG_MIN(READ_BYTES, TG_MIN(profile->memory_bytes / SHARE_OF_MEMORY,
                                                     profile->max_allocation_bytes / 2));
    return p->probe.unit == TG_UNIT_MEMORY ? bytes / bytes_in_step(p)
                                           : (uint64_t)UNIT_ROWS * profile->compute_units;
}

static tg_status set_up(prober *p, bool timed, tg_error *error)
{
    tg_device *device = p->device;
    tg_kernel *kernel = &p->probe.kernel;
    kernel->values[TG_TILE_M] = kernel->split_k = kernel->cluster[0] = kernel->cluster[1] = 1;
    kernel->values[TG_TILE_N] = kernel->threads;
    const tg_problem problem = tg_problem_of(p->probe.shape.input, kernel->threads, 0);
    tg_order order;
    TG_TRY(tg_problem_lower(&problem, &order, error));
    p->product = order.product;
    p->rows = TG_MAX(timed ? rows_to_time(p) : 0, (uint64_t)CHECKED_ROWS * CHECKED_STEPS);
    TG_TRY(
        device->backend->build(device, &p->product, kernel, TG_MAY_COMPILE, &p->executable, error));

    const uint64_t d_bytes = p->rows * kernel->threads * sizeof(float);
    p->values = malloc(TG_MAX(d_bytes, FILL_BYTES));
    if (p->values == NULL) {
        return TG_FAIL_MEMORY(error, "a probe's values");
    }
    TG_TRY(tg_buffer_create(device, d_bytes, NULL, &p->d, error));
    if (p->probe.unit == TG_UNIT_MEMORY) {
        TG_TRY(tg_buffer_create(device, p->rows * bytes_in_step(p), NULL, &p->a, error));
        TG_TRY(fill_a(p, error));
    }
    return run(p, CHECKED_ROWS, CHECKED_STEPS * step_of(p), 1, NULL, error);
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

tg_status tg_probe_check(tg_device *device, const tg_probe *probe, tg_error *error)
{
    prober p = {.device = device, .probe = *probe};
    const tg_status status = set_up(&p, false, error);
    tear_down(&p);
    return status;
}

/* Doubles the work until a sample is long enough, and keeps the best rate: of bytes for memory, and
 * otherwise of operations. */
static tg_status find_rate(prober *p, double *rate, tg_error *error)
{
    const bool reads = p->probe.unit == TG_UNIT_MEMORY;
    const double in_turn =
        (double)p->rows * (reads ? (double)bytes_in_step(p) : 2.0 * p->probe.terms * step_of(p));
    uint32_t turns = 1;
    for (int samples = 0; samples < SAMPLES;) {
        double seconds = 0;
        TG_TRY(
            run(p, p->rows, step_of(p) * (reads ? 1 : turns), reads ? turns : 1, &seconds, error));
        if (seconds < sample_seconds && turns < (reads ? MOST_READS : MOST_STEPS)) {
            turns *= 2;
        } else {
            *rate = seconds > 0 ? fmax(*rate, in_turn * turns / seconds) : *rate;
            samples++;
        }
    }
    return TG_OK;
}

/* Raises `*rate` to the probe's. */
static tg_status measure(tg_device *device, const tg_probe *probe, double *rate, tg_error *error)
{
    prober p = {.device = device, .probe = *probe};
    tg_status status = set_up(&p, true, error);
    status = status == TG_OK ? find_rate(&p, rate, error) : status;
    tear_down(&p);
    return status;
}

/* Whether a kernel that takes no shortcut could multiply that type so. It may widen an fp8 to f16,
 * and any float to f32. */
static bool serves(const tg_profile *profile, const tg_probe *probe, tg_type type)
{
    const tg_matrix_shape *shape = &probe->shape;
    const bool is_vector = probe->unit == TG_UNIT_VECTOR;
    const bool holds_it =
        shape->input == type || (tg_type_is_fp8(type) && shape->input == TG_TYPE_F16) ||
        (is_vector && shape->input == (tg_type_is_integer(type) ? TG_TYPE_S8 : TG_TYPE_F32));
    return holds_it && tg_type_bytes(shape->sum) == TG_SUM_BYTES &&
           (is_vector || profile->matrix_doubt[0] == '\0');
}

tg_status tg_device_measure(tg_device *device, tg_type type, double *operations_per_second,
                            double *bytes_per_second, tg_error *error)
{
    TG_REQUIRE(device, error);
    TG_REQUIRE(operations_per_second, error);
    TG_TRY(tg_device_check_clock(device, error));
    const bool is_input = tg_type_is_wide_float(type) || tg_type_is_fp8(type) ||
                          type == TG_TYPE_S8 || type == TG_TYPE_U8;
    tg_probe probes[TG_MAX_PROBES];
    const uint32_t count = device->backend->list_probes(&device->profile, probes);
    double operations = 0;
    double bytes = 0;
    TG_TRY(bytes_per_second != NULL ? measure(device, &probes[0], &bytes, error) : TG_OK);
    for (uint32_t i = 1; i < count && is_input; i++) {
        if (serves(&device->profile, &probes[i], type)) {
            TG_TRY(measure(device, &probes[i], &operations, error));
        }
    }
    *operations_per_second = operations;
    if (bytes_per_second != NULL) {
        *bytes_per_second = bytes;
    }
    return TG_OK;
}

static json_t *describe(const tg_probe *probe)
{
    const tg_matrix_shape *shape = &probe->shape;
    char sides[sizeof "4294967295x4294967295x4294967295"];
    snprintf(sides, sizeof sides, "%ux%ux%u", shape->m, shape->n, shape->k);
    return json_pack("{ss ss ss ss}", "unit", probe->unit == TG_UNIT_MATRIX ? "matrix" : "vector",
                     "input", tg_type_name(shape->input), "sum", tg_type_name(shape->sum), "shape",
                     sides);
}

tg_status tg_device_peaks(tg_device *device, char **json, tg_error *error)
{
    TG_CLEAR_RESULT(json, error);
    TG_REQUIRE(device, error);
    TG_TRY(tg_device_check_clock(device, error));
    tg_probe probes[TG_MAX_PROBES];
    const uint32_t count = device->backend->list_probes(&device->profile, probes);
    double bytes = 0;
    TG_TRY(measure(device, &probes[0], &bytes, error));
    json_t *peaks = json_array();
    json_t *failures = json_array();
    tg_error why = TG_ERROR_INIT;
    tg_status status = TG_OK;
    for (uint32_t i = 1; i < count && (status == TG_OK || status == TG_DRIVER_ERROR); i++) {
        double rate = 0;
        status = measure(device, &probes[i], &rate, &why);
        json_t *entry = describe(&probes[i]);
        if (status == TG_OK) {
            peaks =
                tg_json_append(peaks, tg_json_set(entry, "operations_per_second", json_real(rate)));
        } else {
            failures =
                tg_json_append(failures, tg_json_set(entry, "reason", json_string(why.message)));
        }
    }
    json_t *document = tg_json_set(json_object(), "bytes_per_second", json_real(bytes));
    document = tg_json_set(tg_json_set(document, "peaks", peaks), "failures", failures);
    if (status != TG_OK && status != TG_DRIVER_ERROR) {
        json_decref(document);
        return tg_error_forward(error, &why);
    }
    return tg_json_to_text(document, json, error);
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
