/* cuBLASLt, in each of our layouts, with the fastest of the algorithms that its heuristics offer.
 *
 * Its matrices are column-major, so it computes the transpose of our D: its first operand is our B
 * and its second our A, each in the same bytes as ours. */
#include "bench/cublaslt_scales.h"
#include "bench/cuda_stream.h"
#include "bench/peer.h"
#include "bench/race.h"
#include "inspect/description.h"
#include "inspect/profile.h"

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
    int64_t architecture;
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

static bool takes_form(const tg_problem *problem)
{
    const bool has_zeros = problem->a_scaling.zero_type || problem->b_scaling.zero_type;
    return takes_types(problem->a_type, problem->b_type, problem->d_type) &&
           lt_scales_fit(problem) && !has_zeros && problem->group_count == 0 &&
           !(problem->flags & TG_GATED) && problem->hidden_count == 0 &&
           !layers_has_images(problem);
}

static cli_exit open_cublaslt(const peer_setup *setup, void **state, const char **version)
{
    const tg_problem *problem = setup->problem;
    if (!takes_form(problem)) {
        return CLI_REFUSE("--peer cublaslt multiplies floats of one type into that or f32, fp8 of "
                          "which one is e4m3 in blocks of at least 128, and unscaled s8 into s32, "
                          "with no zeros, gate, groups, layers or windows; not %s",
                          describe_form(problem).string);
    }
    lt_library *lt = *state = host_allocate(1, sizeof *lt);
    const char *const files[] = {HOST_CUBLASLT_NAMES, NULL};
    const peer_symbol symbols[] = {CUBLASLT_FUNCTIONS(LT_SYMBOL)};
    CLI_TRY(peer_load(setup->folder, files, symbols, sizeof symbols / sizeof *symbols));
    const size_t number = lt->GetVersion();
    snprintf(lt->version, sizeof lt->version, "%zu.%zu.%zu", number / 10000, number / 100 % 100,
             number % 100);
    *version = lt->version;
    lt->architecture = member_integer(json_object_get(setup->profile, "cuda"), "architecture");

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
    cu_address memory[TG_OPERAND_COUNT];
    lt_layout layouts[TG_OPERAND_COUNT]; /* Of A, B and D. */
    uint32_t products_run;
    lt_product product;
    lt_preference preference;
    lt_algorithm algorithm;
    char detail[48];
} lt_contender;

static void *pointer_to(cu_address address)
{
    return (void *)(uintptr_t)address;
}

static void *copy_of(const lt_contender *self, tg_operand operand, uint32_t turn)
{
    const workload *work = self->base.work;
    const size_t copy = turn % workload_copies(work, operand);
    return pointer_to(self->memory[operand] + (copy * workload_copy_stride(work, operand)));
}

static lt_status multiply(lt_contender *self)
{
    static const int32_t integer_one = 1;
    static const int32_t zero = 0; /* As a float too. */
    const lt_library *lt = self->lt;
    const workload *work = self->base.work;
    const lt_layout *layouts = self->layouts;
    const uint32_t turn = self->products_run++;
    const void *alpha =
        work->problem.d_type == TG_TYPE_S32 ? (const void *)&integer_one : &work->alpha;
    void *d = copy_of(self, TG_OPERAND_D, turn);
    return lt->Matmul(lt->handle, self->product, alpha, copy_of(self, TG_OPERAND_B, turn),
                      layouts[TG_OPERAND_B], copy_of(self, TG_OPERAND_A, turn),
                      layouts[TG_OPERAND_A], &zero, d, layouts[TG_OPERAND_D], d,
                      layouts[TG_OPERAND_D], &self->algorithm, pointer_to(lt->workspace),
                      WORKSPACE_BYTES, lt->stream.handle);
}

static cli_exit enqueue(void *context)
{
    lt_contender *self = context;
    return check(self->lt, "cublasLtMatmul", multiply(self));
}

static cli_exit run(contender *base, uint32_t repeats, double *seconds)
{
    lt_contender *self = (lt_contender *)base;
    return cuda_stream_time(&self->lt->stream, enqueue, self, repeats, seconds);
}

/* The product's descriptor holds their address, so all the copies of an input share them. */
static cli_exit place_scales(lt_contender *self, tg_operand input, const lt_scales *scales)
{
    const lt_library *lt = self->lt;
    const bool is_first = input == TG_OPERAND_B;
    cu_address *memory = &self->memory[is_first ? TG_OPERAND_B_SCALES : TG_OPERAND_A_SCALES];
    CLI_TRY(*memory ? CLI_SUCCESS : cuda_stream_allocate(&lt->stream, scales->size, memory));
    CLI_TRY(cuda_stream_write(&lt->stream, *memory, scales->values, scales->size, 0, 1));
    if (scales->mode != LT_ONE_SCALE) { /* The default. Before CUDA 12.8 there was no other. */
        CLI_TRY(LT(lt, MatmulDescSetAttribute, self->product,
                   is_first ? LT_FIRST_SCALE_MODE : LT_SECOND_SCALE_MODE, &scales->mode,
                   sizeof scales->mode));
    }
    const void *address = pointer_to(*memory);
    return LT(lt, MatmulDescSetAttribute, self->product,
              is_first ? LT_FIRST_SCALES : LT_SECOND_SCALES, (const void *)&address,
              sizeof address);
}

/* Scales are written with their input, since it needs some even where only the other has any. */
static cli_exit write_operand(contender *base, tg_operand operand, const void *bytes)
{
    lt_contender *self = (lt_contender *)base;
    const workload *work = base->work;
    if (self->layouts[operand] == NULL) {
        return CLI_SUCCESS;
    }
    CLI_TRY(cuda_stream_write(&self->lt->stream, self->memory[operand], bytes,
                              work->shapes[operand].size, workload_copy_stride(work, operand),
                              workload_copies(work, operand)));
    if (operand == TG_OPERAND_D || !has_scales(&work->problem)) {
        return CLI_SUCCESS;
    }
    lt_scales scales;
    CLI_TRY(lt_scales_make(work, operand, &scales));
    const cli_exit status = place_scales(self, operand, &scales);
    free(scales.values);
    return status;
}

static cli_exit read_d(contender *base, void *d)
{
    const lt_contender *self = (lt_contender *)base;
    return cuda_stream_read(&self->lt->stream, d, self->memory[TG_OPERAND_D],
                            base->work->shapes[TG_OPERAND_D].size);
}

static void destroy(contender *base)
{
    lt_contender *self = (lt_contender *)base;
    const lt_library *lt = self->lt;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        if (self->layouts[operand] != NULL) {
            lt->MatrixLayoutDestroy(self->layouts[operand]);
        }
        cuda_stream_free(&lt->stream, self->memory[operand]);
    }
    if (self->preference != NULL) {
        lt->MatmulPreferenceDestroy(self->preference);
    }
    if (self->product != NULL) {
        lt->MatmulDescDestroy(self->product);
    }
    free(self);
}

static const contender_functions functions = {run, write_operand, read_d, destroy, true};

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

/* To cuBLASLt, a matrix that we store by rows is its transpose. */
static cli_exit add_matrix(lt_contender *self, tg_operand operand, bool by_rows)
{
    const workload *work = self->base.work;
    const tg_operand_shape *shape = &work->shapes[operand];
    const int64_t rows = by_rows ? shape->columns : shape->rows;
    const int64_t columns = by_rows ? shape->rows : shape->columns;
    CLI_TRY(LT(self->lt, MatrixLayoutCreate, &self->layouts[operand], lt_type_of(shape->type),
               (uint64_t)rows, (uint64_t)columns, rows));
    const size_t size = workload_copies(work, operand) * workload_copy_stride(work, operand);
    return cuda_stream_allocate(&self->lt->stream, size, &self->memory[operand]);
}

static cli_exit describe(lt_contender *self)
{
    const lt_library *lt = self->lt;
    const workload *work = self->base.work;
    const bool a_by_rows = self->base.layout.a == TG_ROW_MAJOR;
    const bool b_by_rows = self->base.layout.b == TG_ROW_MAJOR;
    CLI_TRY(add_matrix(self, TG_OPERAND_A, a_by_rows));
    CLI_TRY(add_matrix(self, TG_OPERAND_B, b_by_rows));
    CLI_TRY(add_matrix(self, TG_OPERAND_D, true));

    const bool integers = work->problem.d_type == TG_TYPE_S32;
    const int32_t first = b_by_rows ? LT_AS_STORED : LT_TRANSPOSED;
    const int32_t second = a_by_rows ? LT_AS_STORED : LT_TRANSPOSED;
    const tg_flags shortcuts = self->base.precision.shortcuts;
    const lt_compute_type of_floats = shortcuts & TG_ALLOW_TF32 ? LT_SUM_F32_OF_TF32 : LT_SUM_F32;
    CLI_TRY(LT(lt, MatmulDescCreate, &self->product, integers ? LT_SUM_S32 : of_floats,
               integers ? LT_S32 : LT_F32));
    if (shortcuts & TG_ALLOW_UNPROMOTED_FP8) {
        const int8_t on = 1;
        CLI_TRY(LT(lt, MatmulDescSetAttribute, self->product, LT_UNPROMOTED, &on, sizeof on));
    }
    CLI_TRY(
        LT(lt, MatmulDescSetAttribute, self->product, LT_FIRST_OPERATION, &first, sizeof first));
    CLI_TRY(
        LT(lt, MatmulDescSetAttribute, self->product, LT_SECOND_OPERATION, &second, sizeof second));
    CLI_TRY(contender_upload(&self->base));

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
    if (lt->MatmulAlgoGetHeuristic(lt->handle, self->product, self->layouts[TG_OPERAND_B],
                                   self->layouts[TG_OPERAND_A], self->layouts[TG_OPERAND_D],
                                   self->layouts[TG_OPERAND_D], self->preference, HEURISTICS,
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

/* It takes tf32 and unpromoted fp8 if we may. Its fp8 goes through the same tensor cores as ours.
 */
static kernel_precision precision_of_peer(const lt_library *lt, const tg_problem *problem)
{
    enum { FRACTION_BITS = 13, ADA = 89, ADA_DEPTH = 16, HOPPER_DEPTH = 32, PROMOTION_DEPTH = 128 };
    const tg_flags shortcut =
        tg_problem_shortcuts(problem) & (TG_ALLOW_TF32 | TG_ALLOW_UNPROMOTED_FP8);
    return (kernel_precision){FRACTION_BITS, lt->architecture == ADA ? ADA_DEPTH : HOPPER_DEPTH,
                              shortcut == TG_ALLOW_UNPROMOTED_FP8 ? TG_WHOLE : PROMOTION_DEPTH,
                              shortcut};
}

static cli_exit enter_layout(const lt_library *lt, const workload *work, cli_layout layout,
                             contender **list)
{
    lt_contender *self = host_allocate(1, sizeof *self);
    self->lt = lt;
    self->base = (contender){.functions = &functions,
                             .work = work,
                             .peer = cublaslt_peer.name,
                             .name = "best heuristic",
                             .precision = precision_of_peer(lt, &work->problem),
                             .layout = layout};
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
