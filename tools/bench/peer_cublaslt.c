/* cuBLASLt, in each of our layouts, with the fastest of the algorithms that its heuristics offer.
 *
 * Its matrices are column-major, so it computes the transpose of our D: its first operand is our B
 * and its second our A, each in the same bytes as ours. */
#include "bench/cublaslt_scales.h"
#include "bench/cuda_stream.h"
#include "bench/peer.h"
#include "bench/race.h"
#include "inspect/description.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WORKSPACE_BYTES = 128 << 20,
    HEURISTICS = 8,
    HEAT_ROUNDS = 3,
    HEAT_REPEATS = 256 /* At most. */
};

static const double heat_seconds = 0.005;

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declarator. */
#define LT_MEMBER(result, name, parameters) result(*name) parameters;
#define LT_SYMBOL(result, name, parameters) {"cublasLt" #name, (void *)&lt->name},

typedef struct lt_library {
    CUBLASLT_FUNCTIONS(LT_MEMBER)
    cuda_stream stream;
    lt_handle handle;
    cu_address workspace;
    char version[32];
} lt_library;

#define LT(lt, name, ...) check(lt, "cublasLt" #name, (lt)->name(__VA_ARGS__))

static cli_exit check(const lt_library *lt, const char *call, lt_status status)
{
    return status == LT_OK ? CLI_SUCCESS
                           : CLI_FAIL("%s failed: %s", call, lt->GetStatusString(status));
}

/* ---- Opening ------------------------------------------------------------------------------- */

static bool takes_types(tg_type a, tg_type b, tg_type out)
{
    if (type_is_fp8(a)) {
        return a == TG_TYPE_E4M3 || b == TG_TYPE_E4M3;
    }
    const bool takes_out = type_is_small_integer(a) ? a == TG_TYPE_S8 && out == TG_TYPE_S32
                                                    : out == a || out == TG_TYPE_F32;
    return a == b && takes_out;
}

static cli_exit open_cublaslt(const peer_setup *setup, void **state, const char **version)
{
    const tg_problem *problem = setup->problem;
    if (!takes_types(problem->a_type, problem->b_type, problem->d_type) ||
        problem->group_count > 0) {
        return CLI_REFUSE(
            "--peer cublaslt multiplies floats into their own type or f32, fp8 of which "
            "one is e4m3, and unscaled s8 into s32, with no groups; not %s",
            describe_form(problem).string);
    }
    lt_library *lt = *state = calloc(1, sizeof *lt);
    if (lt == NULL) {
        return CLI_REFUSE("out of host memory");
    }
    const char *const files[] = {"libcublasLt.so.13", "libcublasLt.so.12", NULL};
    const peer_symbol symbols[] = {CUBLASLT_FUNCTIONS(LT_SYMBOL)};
    CLI_TRY(peer_load(setup->folder, files, symbols, sizeof symbols / sizeof *symbols));
    const size_t number = lt->GetVersion();
    snprintf(lt->version, sizeof lt->version, "%zu.%zu.%zu", number / 10000, number / 100 % 100,
             number % 100);
    *version = lt->version;

    CLI_TRY(cuda_stream_open(&lt->stream, setup->profile));
    CLI_TRY(cuda_stream_allocate(&lt->stream, WORKSPACE_BYTES, &lt->workspace));
    return LT(lt, Create, &lt->handle);
}

static void close_cublaslt(void *state)
{
    lt_library *lt = state;
    if (lt->handle != NULL) {
        lt->Destroy(lt->handle);
    }
    cuda_stream_free(&lt->stream, lt->workspace);
    cuda_stream_close(&lt->stream);
    free(lt);
}

/* ---- The contender ------------------------------------------------------------------------- */

typedef struct lt_contender {
    contender base;
    const lt_library *lt;
    cu_address a, b, d, scales[2];
    uint32_t next_copy;
    lt_product product;
    lt_layout a_layout, b_layout, d_layout;
    lt_preference preference;
    lt_algorithm algorithm;
    char detail[48];
} lt_contender;

static void *pointer_to(cu_address address)
{
    return (void *)(uintptr_t)address;
}

static lt_status multiply(lt_contender *self)
{
    static const int32_t integer_one = 1;
    static const int32_t zero = 0; /* As a float too. */
    const lt_library *lt = self->lt;
    const workload *work = self->base.work;
    const uint32_t copy = self->next_copy++ % work->copies;
    const void *alpha =
        work->problem.d_type == TG_TYPE_S32 ? (const void *)&integer_one : &work->alpha;
    const cu_address a = self->a + (copy * workload_copy_stride(work, TG_OPERAND_A));
    const cu_address b = self->b + (copy * workload_copy_stride(work, TG_OPERAND_B));
    void *d = pointer_to(self->d);
    return lt->Matmul(lt->handle, self->product, alpha, pointer_to(b), self->b_layout,
                      pointer_to(a), self->a_layout, &zero, d, self->d_layout, d, self->d_layout,
                      &self->algorithm, pointer_to(lt->workspace), WORKSPACE_BYTES,
                      lt->stream.handle);
}

static cli_exit enqueue(void *context)
{
    lt_contender *self = context;
    return check(self->lt, "cublasLtMatmul", multiply(self));
}

static cli_exit submit(contender *base, int64_t first_row, submission size, double *seconds)
{
    (void)first_row;
    lt_contender *self = (lt_contender *)base;
    return cuda_stream_time(&self->lt->stream, enqueue, self, size.repeats, seconds);
}

static cli_exit write_d(contender *base, const void *d)
{
    const lt_contender *self = (lt_contender *)base;
    return cuda_stream_write(&self->lt->stream, self->d, d,
                             self->base.work->shapes[TG_OPERAND_D].size);
}

static cli_exit read_d(contender *base, void *d)
{
    const lt_contender *self = (lt_contender *)base;
    return cuda_stream_read(&self->lt->stream, d, self->d,
                            self->base.work->shapes[TG_OPERAND_D].size);
}

typedef struct destination {
    const cuda_stream *stream;
    cu_address address;
    size_t copy_stride;
    uint32_t copies;
} destination;

static cli_exit upload(void *context, const void *bytes, size_t size)
{
    const destination *to = context;
    return cuda_stream_write_copies(to->stream, to->address, bytes, size, to->copy_stride,
                                    to->copies);
}

static cli_exit write_input(const lt_contender *self, tg_operand operand, cu_address address)
{
    const workload *work = self->base.work;
    destination to = {&self->lt->stream, address, workload_copy_stride(work, operand),
                      work->copies};
    return workload_export(work, operand, self->base.layout, upload, &to);
}

/* Allocates them the first time. */
static cli_exit write_scales(lt_contender *self, tg_operand operand, int32_t *mode)
{
    const cuda_stream *stream = &self->lt->stream;
    lt_scales scales;
    CLI_TRY(lt_scales_make(self->base.work, operand, &scales));
    cli_exit status = self->scales[operand]
                          ? CLI_SUCCESS
                          : cuda_stream_allocate(stream, scales.size, &self->scales[operand]);
    if (status == CLI_SUCCESS) {
        status = cuda_stream_write(stream, self->scales[operand], scales.values, scales.size);
    }
    free(scales.values);
    *mode = scales.mode;
    return status;
}

static cli_exit write_inputs(contender *base)
{
    lt_contender *self = (lt_contender *)base;
    int32_t mode = 0;
    if (has_scales(&base->work->problem)) {
        CLI_TRY(write_scales(self, TG_OPERAND_A, &mode));
        CLI_TRY(write_scales(self, TG_OPERAND_B, &mode));
    }
    CLI_TRY(write_input(self, TG_OPERAND_A, self->a));
    return write_input(self, TG_OPERAND_B, self->b);
}

static void destroy(contender *base)
{
    lt_contender *self = (lt_contender *)base;
    const lt_library *lt = self->lt;
    const lt_layout layouts[] = {self->a_layout, self->b_layout, self->d_layout};
    const cu_address operands[] = {self->a, self->b, self->d};
    for (size_t i = 0; i < sizeof operands / sizeof *operands; i++) {
        if (layouts[i] != NULL) {
            lt->MatrixLayoutDestroy(layouts[i]);
        }
        cuda_stream_free(&lt->stream, operands[i]);
    }
    cuda_stream_free(&lt->stream, self->scales[TG_OPERAND_A]);
    cuda_stream_free(&lt->stream, self->scales[TG_OPERAND_B]);
    if (self->preference != NULL) {
        lt->MatmulPreferenceDestroy(self->preference);
    }
    if (self->product != NULL) {
        lt->MatmulDescDestroy(self->product);
    }
    free(self);
}

static const contender_functions functions = {submit, write_d, read_d, write_inputs, destroy, true};

/* ---- Setting one up ------------------------------------------------------------------------ */

static lt_type lt_type_of(tg_type type)
{
    switch (type) {
    case TG_TYPE_F16: return LT_F16;
    case TG_TYPE_BF16: return LT_BF16;
    case TG_TYPE_E4M3: return LT_E4M3;
    case TG_TYPE_E5M2: return LT_E5M2;
    case TG_TYPE_S8: return LT_S8;
    case TG_TYPE_S32: return LT_S32;
    default: return LT_F32;
    }
}

static cli_exit add_input(const lt_contender *self, tg_operand operand, bool k_contiguous,
                          cu_address *address, lt_layout *layout)
{
    const workload *work = self->base.work;
    const int64_t lines = operand == TG_OPERAND_A ? work->shape.m : work->shape.n;
    const int64_t rows = k_contiguous ? work->shape.k : lines;
    const int64_t columns = k_contiguous ? lines : work->shape.k;
    CLI_TRY(LT(self->lt, MatrixLayoutCreate, layout, lt_type_of(work->shapes[operand].type),
               (uint64_t)rows, (uint64_t)columns, rows));
    CLI_TRY(cuda_stream_allocate(&self->lt->stream,
                                 work->copies * workload_copy_stride(work, operand), address));
    return write_input(self, operand, *address);
}

/* Its descriptor holds their address, so all the copies of an input share them. */
static cli_exit add_scales(lt_contender *self, tg_operand operand)
{
    const lt_library *lt = self->lt;
    int32_t mode = 0;
    CLI_TRY(write_scales(self, operand, &mode));
    const void *address = pointer_to(self->scales[operand]);
    const bool is_first = operand == TG_OPERAND_B;
    if (mode != LT_ONE_SCALE) { /* The default. Before CUDA 12.8 there was no other. */
        CLI_TRY(LT(lt, MatmulDescSetAttribute, self->product,
                   is_first ? LT_FIRST_SCALE_MODE : LT_SECOND_SCALE_MODE, &mode, sizeof mode));
    }
    return LT(lt, MatmulDescSetAttribute, self->product,
              is_first ? LT_FIRST_SCALES : LT_SECOND_SCALES, (const void *)&address,
              sizeof address);
}

static cli_exit describe(lt_contender *self)
{
    const lt_library *lt = self->lt;
    const workload *work = self->base.work;
    const cli_shape shape = work->shape;
    const bool a_by_rows = self->base.layout.a == TG_ROW_MAJOR;
    const bool b_by_rows = self->base.layout.b == TG_ROW_MAJOR;
    CLI_TRY(add_input(self, TG_OPERAND_A, a_by_rows, &self->a, &self->a_layout));
    CLI_TRY(add_input(self, TG_OPERAND_B, !b_by_rows, &self->b, &self->b_layout));
    CLI_TRY(cuda_stream_allocate(&lt->stream, work->shapes[TG_OPERAND_D].size, &self->d));
    CLI_TRY(LT(lt, MatrixLayoutCreate, &self->d_layout, lt_type_of(work->problem.d_type),
               (uint64_t)shape.n, (uint64_t)shape.m, shape.n));

    const bool integers = work->problem.d_type == TG_TYPE_S32;
    const int32_t first = b_by_rows ? LT_AS_STORED : LT_TRANSPOSED;
    const int32_t second = a_by_rows ? LT_AS_STORED : LT_TRANSPOSED;
    CLI_TRY(LT(lt, MatmulDescCreate, &self->product, integers ? LT_SUM_S32 : LT_SUM_F32,
               integers ? LT_S32 : LT_F32));
    CLI_TRY(
        LT(lt, MatmulDescSetAttribute, self->product, LT_FIRST_OPERATION, &first, sizeof first));
    CLI_TRY(
        LT(lt, MatmulDescSetAttribute, self->product, LT_SECOND_OPERATION, &second, sizeof second));
    if (has_scales(&work->problem)) {
        CLI_TRY(add_scales(self, TG_OPERAND_A));
        CLI_TRY(add_scales(self, TG_OPERAND_B));
    }

    /* Its other ways to split K keep partial sums in D's type. */
    const uint32_t reductions =
        tg_type_bits(work->problem.d_type) == 32 ? LT_REDUCE_ANYHOW : LT_REDUCE_IN_SUM_TYPE;
    const uint64_t workspace = WORKSPACE_BYTES;
    CLI_TRY(LT(lt, MatmulPreferenceCreate, &self->preference));
    CLI_TRY(LT(lt, MatmulPreferenceSetAttribute, self->preference, LT_WORKSPACE_LIMIT, &workspace,
               sizeof workspace));
    return LT(lt, MatmulPreferenceSetAttribute, self->preference, LT_REDUCTIONS, &reductions,
              sizeof reductions);
}

/* One algorithm in the heats. */
typedef struct heat {
    lt_algorithm algorithm;
    int rank; /* Among the heuristics, from 1. */
    uint32_t repeats;
    double samples[HEAT_ROUNDS];
} heat;

/* Keeps those that run. A first call may load code, so it is neither captured nor timed. */
static cli_exit find_algorithms(lt_contender *self, heat heats[HEURISTICS], int *count)
{
    const lt_library *lt = self->lt;
    lt_heuristic offers[HEURISTICS] = {0};
    int offered = 0;
    if (lt->MatmulAlgoGetHeuristic(lt->handle, self->product, self->b_layout, self->a_layout,
                                   self->d_layout, self->d_layout, self->preference, HEURISTICS,
                                   offers, &offered) != LT_OK) {
        return CLI_SUCCESS;
    }
    for (int i = 0; i < offered; i++) {
        self->algorithm = offers[i].algo;
        if (offers[i].state == LT_OK && multiply(self) == LT_OK) {
            double seconds = 0;
            CLI_TRY(cuda_stream_wait(&lt->stream));
            CLI_TRY(cuda_stream_time(&lt->stream, enqueue, self, 1, &seconds));
            const double repeats = fmax(1, fmin(heat_seconds / fmax(seconds, 1e-9), HEAT_REPEATS));
            heats[(*count)++] = (heat){offers[i].algo, i + 1, (uint32_t)repeats, {0}};
        }
    }
    return CLI_SUCCESS;
}

/* Leaves base.detail NULL if no algorithm runs. */
static cli_exit choose_algorithm(lt_contender *self)
{
    heat heats[HEURISTICS];
    int count = 0;
    CLI_TRY(find_algorithms(self, heats, &count));
    for (int round = 0; round < HEAT_ROUNDS; round++) {
        for (heat *next = heats; next < heats + count; next++) {
            self->algorithm = next->algorithm;
            CLI_TRY(cuda_stream_time(&self->lt->stream, enqueue, self, next->repeats,
                                     &next->samples[round]));
        }
    }
    double best = INFINITY;
    for (heat *next = heats; next < heats + count; next++) {
        const double seconds = timing_of(next->samples, HEAT_ROUNDS).median / next->repeats;
        if (seconds < best) {
            best = seconds;
            self->algorithm = next->algorithm;
            snprintf(self->detail, sizeof self->detail, "number %d, of %d timed", next->rank,
                     count);
            self->base.detail = self->detail;
        }
    }
    return CLI_SUCCESS;
}

static cli_exit enter_layout(const lt_library *lt, const workload *work, cli_layout layout,
                             contender **list)
{
    lt_contender *self = malloc(sizeof *self);
    if (self == NULL) {
        return CLI_REFUSE("out of host memory");
    }
    *self = (lt_contender){
        .base = {.functions = &functions,
                 .work = work,
                 .peer = cublaslt_peer.name,
                 .name = "best heuristic",
                 .accumulator = {13, 32, 128}, /* On Hopper, its fp8 goes through wgmma too. */
                 .layout = layout,
                 .row_granule = work->shape.m},
        .lt = lt,
    };
    cli_exit status = describe(self);
    if (status == CLI_SUCCESS) {
        status = choose_algorithm(self);
    }
    if (status == CLI_SUCCESS && self->base.detail != NULL) {
        contender_append(list, &self->base);
        return CLI_SUCCESS;
    }
    if (status == CLI_SUCCESS) {
        cli_say("cublaslt is left out of layout %s: it has no algorithm for this product",
                cli_layout_name(layout));
    }
    destroy(&self->base);
    return status;
}

static cli_exit enter_cublaslt(void *state, const workload *work, const cli_layout *layouts,
                               size_t layout_count, contender **list)
{
    for (size_t i = 0; i < layout_count; i++) {
        CLI_TRY(enter_layout(state, work, layouts[i], list));
    }
    return CLI_SUCCESS;
}

const peer cublaslt_peer = {"cublaslt", open_cublaslt, enter_cublaslt, close_cublaslt, true};
