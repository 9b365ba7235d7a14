/* ggml's Vulkan backend, with and without its cooperative-matrix shaders. */
#define _GNU_SOURCE /* SCHED_IDLE */

#include "bench/gguf_weights.h"
#include "bench/peer.h"
#include "cli/host.h"
#include "inspect/description.h"
#include "inspect/profile.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- The part of ggml's interface that is used, as of its version 0.12 --------------------- */

typedef struct ggml_backend ggml_backend;
typedef struct ggml_buffer ggml_buffer;
typedef struct ggml_context ggml_context;
typedef struct ggml_graph ggml_graph;
typedef struct ggml_tensor ggml_tensor;

typedef struct ggml_context_options {
    size_t bytes;
    void *memory;
    bool without_tensor_data;
} ggml_context_options;

typedef void ggml_logger(int level, const char *text, void *user);

enum { GGML_F32 = 0, GGML_F16 = 1, GGML_BF16 = 30 };
enum { GGML_MOST_VECTORS = 8 }; /* With so few rows it aborts on an A of bf16. */
enum { GGML_F32_SUMS = 10, GGML_WARNING = 3, GGML_ERROR = 4 };

/* clang-format off */
#define GGML_FUNCTIONS(X) \
    X(const char *, version, (void)) \
    X(void, log_set, (ggml_logger *, void *)) \
    X(ggml_context *, init, (ggml_context_options)) \
    X(void, free, (ggml_context *)) \
    X(size_t, tensor_overhead, (void)) \
    X(size_t, graph_overhead, (void)) \
    X(ggml_tensor *, new_tensor_2d, (ggml_context *, int type, int64_t inner, int64_t outer)) \
    X(ggml_tensor *, mul_mat, (ggml_context *, ggml_tensor *weights, ggml_tensor *activations)) \
    X(void, mul_mat_set_prec, (ggml_tensor *, int precision)) \
    X(ggml_graph *, new_graph, (ggml_context *)) \
    X(void, graph_clear, (ggml_graph *)) \
    X(void, build_forward_expand, (ggml_graph *, ggml_tensor *)) \
    X(void, graph_add_node, (ggml_graph *, ggml_tensor *)) \
    X(ggml_backend *, backend_vk_init, (size_t device)) \
    X(void, backend_vk_get_device_description, (int device, char *text, size_t size)) \
    X(void, backend_free, (ggml_backend *)) \
    X(bool, backend_supports_op, (ggml_backend *, const ggml_tensor *)) \
    X(ggml_buffer *, backend_alloc_ctx_tensors, (ggml_context *, ggml_backend *)) \
    X(void, backend_buffer_free, (ggml_buffer *)) \
    X(void, backend_tensor_set, (ggml_tensor *, const void *, size_t offset, size_t size)) \
    X(void, backend_tensor_get, (const ggml_tensor *, void *, size_t offset, size_t size)) \
    X(int, backend_graph_compute, (ggml_backend *, ggml_graph *))
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declarator. */
#define GGML_MEMBER(result, name, parameters) result(*name) parameters;
#define GGML_SYMBOL(result, name, parameters) {"ggml_" #name, (void *)&ggml->name},

enum { WITH_MATRICES, WITHOUT_MATRICES, PATH_COUNT };
static const char *const path_names[PATH_COUNT] = {"matrices on", "matrices off"};

typedef struct ggml_library {
    GGML_FUNCTIONS(GGML_MEMBER)
    ggml_backend *backends[PATH_COUNT];
    bool device_is_cpu;
} ggml_library;

/* ---- Opening ------------------------------------------------------------------------------- */

static void log_problems(int level, const char *text, void *user)
{
    (void)user;
    if (level == GGML_WARNING || level == GGML_ERROR) {
        fputs(text, stderr);
    }
}

/* ggml is configured through the environment, which it reads as it sets each device up. Listing our
 * device twice gives one for each path, and also lets ggml see a CPU, which it otherwise ignores.
 */
static cli_exit open_backends(ggml_library *ggml, const char *index, const char *device_name)
{
    char visible[64];
    snprintf(visible, sizeof visible, "%s,%s", index, index);
    setenv("GGML_VK_VISIBLE_DEVICES", visible, 1);
    unsetenv("GGML_VK_DISABLE_COOPMAT");
    unsetenv("GGML_VK_DISABLE_COOPMAT2");
    ggml->backends[WITH_MATRICES] = ggml->backend_vk_init(WITH_MATRICES);
    setenv("GGML_VK_DISABLE_COOPMAT", "1", 1);
    setenv("GGML_VK_DISABLE_COOPMAT2", "1", 1);
    ggml->backends[WITHOUT_MATRICES] = ggml->backend_vk_init(WITHOUT_MATRICES);
    if (ggml->backends[WITH_MATRICES] == NULL || ggml->backends[WITHOUT_MATRICES] == NULL) {
        return CLI_FAIL("ggml cannot open %s", device_name);
    }

    char opened[256];
    ggml->backend_vk_get_device_description(0, opened, sizeof opened);
    return strcmp(opened, device_name) == 0
               ? CLI_SUCCESS
               : CLI_FAIL("ggml opened %s instead of %s", opened, device_name);
}

/* Its routed product cannot be told to sum in f32, and its gate is a dispatch of its own. */
static bool takes_form(const tg_problem *problem)
{
    const bool takes_floats =
        type_is_wide_float(problem->b_type) &&
        (problem->a_type == problem->b_type || problem->a_type == TG_TYPE_F32);
    return (takes_floats || gguf_format_of(problem) != NULL) && problem->d_type == TG_TYPE_F32 &&
           problem->group_count == 0 && !(problem->flags & TG_GATED);
}

static cli_exit open_ggml(const peer_setup *setup, void **state, const char **version)
{
    static const char prefix[] = "vulkan:";
    const char *selector = member_text(setup->profile, "selector");
    if (strncmp(selector, prefix, strlen(prefix)) != 0) {
        return CLI_REFUSE("--peer ggml needs a Vulkan device");
    }
    if (!takes_form(setup->problem)) {
        return CLI_REFUSE(
            "--peer ggml multiplies f16, bf16 or f32 by the same type or by a GGUF format such as "
            "q4_k, and f32 by f16 or bf16, into f32 and with no gate or groups; not %s",
            describe_form(setup->problem).string);
    }
    ggml_library *ggml = *state = host_allocate(1, sizeof *ggml);
    const peer_symbol symbols[] = {GGML_FUNCTIONS(GGML_SYMBOL)};
    CLI_TRY(peer_load(setup->folder, (const char *[]){"libggml-vulkan.so", NULL}, symbols,
                      sizeof symbols / sizeof symbols[0]));
    ggml->log_set(log_problems, NULL);
    ggml->device_is_cpu = profile_is_cpu(setup->profile);
    *version = ggml->version();
    return open_backends(ggml, selector + strlen(prefix), member_text(setup->profile, "name"));
}

static void close_ggml(void *state)
{
    ggml_library *ggml = state;
    for (int path = 0; path < PATH_COUNT; path++) {
        if (ggml->backends[path] != NULL) {
            ggml->backend_free(ggml->backends[path]);
        }
    }
    free(ggml);
}

/* ---- The contender ------------------------------------------------------------------------- */

typedef struct ggml_contender {
    contender base;
    const ggml_library *ggml;
    ggml_backend *backend;
    ggml_context *context;
    ggml_buffer *buffer;
    ggml_graph *graph;
    ggml_tensor *a, *b, *d;
    tg_type a_type;
    bool warm;
    int status; /* Of the last graph; 0 is success. */
} ggml_contender;

static void compute(ggml_contender *self)
{
    self->status = self->ggml->backend_graph_compute(self->backend, self->graph);
}

/* ggml spins while it waits, which would take a core from a device that is the CPU and so flatter
 * us. The waiting gets a thread of its own because a thread may not leave SCHED_IDLE again. */
static void *compute_when_idle(void *argument)
{
    ggml_contender *self = argument;
    self->status = pthread_setschedparam(pthread_self(), SCHED_IDLE, &(struct sched_param){0});
    if (self->status == 0) {
        compute(self);
    }
    return NULL;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): contender_functions sets the signature. */
static cli_exit run(contender *base, uint32_t repeats, double *seconds)
{
    (void)seconds;
    ggml_contender *self = (ggml_contender *)base;
    self->ggml->graph_clear(self->graph);
    self->ggml->build_forward_expand(self->graph, self->d);
    for (uint32_t i = 1; i < repeats; i++) {
        self->ggml->graph_add_node(self->graph, self->d);
    }

    /* The first run compiles shaders, and threads started for that must not inherit SCHED_IDLE. */
    if (self->ggml->device_is_cpu && self->warm) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, compute_when_idle, self) != 0) {
            return CLI_FAIL("cannot start a thread for ggml");
        }
        pthread_join(thread, NULL);
    } else {
        compute(self);
    }
    self->warm = true;
    return self->status == 0 ? CLI_SUCCESS : CLI_FAIL("cannot run ggml: status %d", self->status);
}

static cli_exit read_d(contender *base, void *d)
{
    const ggml_contender *self = (ggml_contender *)base;
    self->ggml->backend_tensor_get(self->d, d, 0, self->base.work->shapes[TG_OPERAND_D].size);
    return CLI_SUCCESS;
}

static void destroy(contender *base)
{
    ggml_contender *self = (ggml_contender *)base;
    self->ggml->backend_buffer_free(self->buffer);
    self->ggml->free(self->context);
    free(self);
}

static int ggml_type_of(tg_type type)
{
    switch (type) {
    case TG_TYPE_F16: return GGML_F16;
    case TG_TYPE_BF16: return GGML_BF16;
    default: return GGML_F32;
    }
}

static cli_exit write_a(const ggml_contender *self, const void *ours)
{
    const workload *work = self->base.work;
    const size_t count = (size_t)(work->shape.m * work->shape.k);
    const size_t size = count * type_bytes(self->a_type);
    void *values = malloc(size);
    if (values == NULL) {
        return CLI_REFUSE("out of host memory for the peer's A");
    }
    tg_convert(work->problem.a_type, ours, self->a_type, values, count, NULL);
    self->ggml->backend_tensor_set(self->a, values, 0, size);
    free(values);
    return CLI_SUCCESS;
}

/* Scales are written with their weights. */
static cli_exit write_operand(contender *base, tg_operand operand, const void *bytes)
{
    const ggml_contender *self = (ggml_contender *)base;
    if (operand == TG_OPERAND_A) {
        return write_a(self, bytes);
    }
    if (operand == TG_OPERAND_B && base->takes_gguf) {
        self->ggml->backend_tensor_set(self->b, base->work->gguf.start, 0, base->work->gguf.size);
    } else if (operand == TG_OPERAND_B || operand == TG_OPERAND_D) {
        self->ggml->backend_tensor_set(operand == TG_OPERAND_B ? self->b : self->d, bytes, 0,
                                       base->work->shapes[operand].size);
    }
    return CLI_SUCCESS;
}

static const contender_functions functions = {run, write_operand, read_d, destroy, false};

/* Our B is ggml's weights and our A its activations. Returns why it cannot compete, or NULL. */
static const char *build_product(ggml_contender *self)
{
    const ggml_library *ggml = self->ggml;
    const workload *work = self->base.work;
    const cli_shape shape = work->shape;
    const size_t bytes = 3 * ggml->tensor_overhead() + ggml->graph_overhead();
    self->context = ggml->init((ggml_context_options){bytes, NULL, true});
    self->graph = ggml->new_graph(self->context); /* Its 2,048 nodes hold the most repeats. */

    self->a = ggml->new_tensor_2d(self->context, ggml_type_of(self->a_type), shape.k, shape.m);
    const gguf_format *format = gguf_format_of(&work->problem);
    const int b_type = format != NULL ? format->ggml_type : ggml_type_of(work->problem.b_type);
    self->b = ggml->new_tensor_2d(self->context, b_type, shape.k, shape.n);
    self->d = ggml->mul_mat(self->context, self->b, self->a);
    ggml->mul_mat_set_prec(self->d, GGML_F32_SUMS);
    if (!ggml->backend_supports_op(self->backend, self->d)) {
        return "it does not support this product";
    }
    self->buffer = ggml->backend_alloc_ctx_tensors(self->context, self->backend);
    return self->buffer == NULL ? "it is out of memory" : NULL;
}

static cli_exit enter_one(const ggml_library *ggml, const workload *work, int path, tg_type a_type,
                          contender **list)
{
    ggml_contender *self = host_allocate(1, sizeof *self);
    *self = (ggml_contender){
        .base = {.functions = &functions,
                 .work = work,
                 .peer = ggml_peer.name,
                 .name = path_names[path],
                 .detail = a_type == TG_TYPE_F32 ? "32-bit A" : "16-bit A",
                 .may_round_a =
                     a_type == TG_TYPE_F32 && work->problem.a_type != work->problem.b_type,
                 .takes_gguf = has_weights(&work->problem),
                 .layout = {TG_ROW_MAJOR, TG_COLUMN_MAJOR}},
        .ggml = ggml,
        .backend = ggml->backends[path],
        .a_type = a_type,
    };
    const char *obstacle = build_product(self);
    if (obstacle == NULL) {
        contender_append(list, &self->base);
        return contender_upload(&self->base);
    }
    cli_say("ggml %s (%s) is left out: %s", self->base.name, self->base.detail, obstacle);
    destroy(&self->base);
    return CLI_SUCCESS;
}

/* ggml has separate shaders for f32 activations, and which are faster depends on the shape. Beside
 * weights, it may round those to 8 bits and multiply integers. */
static cli_exit enter_ggml(void *state, const workload *work, const cli_layout *layouts,
                           size_t layout_count, contender **list)
{
    (void)layouts;
    (void)layout_count;
    const tg_type a_type = work->problem.a_type;
    const gguf_format *format = gguf_format_of(&work->problem);
    const bool is_quantised = format != NULL;
    if (is_quantised && work->shape.k % format->codes != 0) {
        cli_say("ggml is left out: its %s needs a K that is a multiple of %u", format->name,
                format->codes);
        return CLI_SUCCESS;
    }
    for (int path = 0; path < PATH_COUNT; path++) {
        if (a_type != TG_TYPE_BF16 || (!is_quantised && work->shape.m > GGML_MOST_VECTORS)) {
            CLI_TRY(enter_one(state, work, path, a_type, list));
        }
        if (a_type != TG_TYPE_F32) {
            CLI_TRY(enter_one(state, work, path, TG_TYPE_F32, list));
        }
    }
    return CLI_SUCCESS;
}

const peer ggml_peer = {"ggml", open_ggml, enter_ggml, close_ggml, false};
