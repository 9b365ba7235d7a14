/* ggml's Vulkan backend, with and without its cooperative-matrix shaders. */
#include "bench/ggml_api.h"
#include "bench/gguf_weights.h"
#include "bench/peer.h"
#include "cli/host.h"
#include "inspect/description.h"
#include "inspect/profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
    host_set_variable("GGML_VK_VISIBLE_DEVICES", visible);
    host_set_variable("GGML_VK_DISABLE_COOPMAT", NULL);
    host_set_variable("GGML_VK_DISABLE_COOPMAT2", NULL);
    ggml->backends[WITH_MATRICES] = ggml->backend_vk_init(WITH_MATRICES);
    host_set_variable("GGML_VK_DISABLE_COOPMAT", "1");
    host_set_variable("GGML_VK_DISABLE_COOPMAT2", "1");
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
    const bool takes_layers = problem->hidden_count == 0 &&
                              (!layers_has_images(problem) || problem->a_type != TG_TYPE_BF16);
    return (takes_floats || gguf_format_of(problem) != NULL) && takes_layers &&
           problem->d_type == TG_TYPE_F32 && problem->group_count == 0 &&
           !(problem->flags & TG_GATED);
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
            "q4_k, and f32 by f16 or bf16, into f32 and with no gate or groups. It also convolves "
            "f16 or f32; not %s",
            describe_form(setup->problem).string);
    }
    ggml_library *ggml = *state = host_allocate(1, sizeof *ggml);
    const peer_symbol symbols[] = {GGML_FUNCTIONS(GGML_SYMBOL)};
    CLI_TRY(peer_load(setup->folder, (const char *[]){HOST_GGML_NAMES, NULL}, symbols,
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
    ggml_tensor *patches; /* The windows that a convolution copies out first, or NULL. */
    bool is_direct;       /* A convolution that copies none. Its D has the channels first. */
    tg_type a_type;
    bool warm;
    int status; /* Of the last graph; 0 is success. */
} ggml_contender;

static void compute(void *argument)
{
    ggml_contender *self = argument;
    self->status = self->ggml->backend_graph_compute(self->backend, self->graph);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): contender_functions sets the signature. */
static cli_exit run(contender *base, uint32_t repeats, double *seconds)
{
    (void)seconds;
    ggml_contender *self = (ggml_contender *)base;
    self->ggml->graph_clear(self->graph);
    self->ggml->build_forward_expand(self->graph, self->d);
    for (uint32_t i = 1; i < repeats; i++) {
        if (self->patches != NULL) {
            self->ggml->graph_add_node(self->graph, self->patches);
        }
        self->ggml->graph_add_node(self->graph, self->d);
    }

    /* ggml spins while it waits, which would take a core from a device that is the CPU and so
     * flatter us. But the first run compiles shaders, whose threads must not inherit idleness. */
    if (self->ggml->device_is_cpu && self->warm) {
        if (!host_run_when_idle(compute, self)) {
            return CLI_FAIL("cannot run ggml at idle priority");
        }
    } else {
        compute(self);
    }
    self->warm = true;
    return self->status == 0 ? CLI_SUCCESS : CLI_FAIL("cannot run ggml: status %d", self->status);
}

/* ggml keeps images and their weights with the channels first. This swaps the last two axes of
 * `size` bytes of matrices, in place. */
static cli_exit swap_axes(char *bytes, size_t size, int64_t rows, int64_t columns, tg_type type)
{
    const size_t each = (size_t)(rows * columns) * type_bytes(type);
    char *copy = malloc(each);
    if (copy == NULL) {
        return CLI_REFUSE("out of host memory for the peer's images");
    }
    for (size_t at = 0; at < size; at += each) {
        memcpy(copy, bytes + at, each);
        contender_transpose((size_t)rows, (size_t)columns, type_bytes(type), copy, bytes + at);
    }
    free(copy);
    return CLI_SUCCESS;
}

static cli_exit read_d(contender *base, void *d)
{
    const ggml_contender *self = (ggml_contender *)base;
    const tg_problem *problem = &base->work->problem;
    const size_t size = base->work->shapes[TG_OPERAND_D].size;
    self->ggml->backend_tensor_get(self->d, d, 0, size);
    return self->is_direct ? swap_axes(d, size, problem->n, layers_image_rows(problem), TG_TYPE_F32)
                           : CLI_SUCCESS;
}

static void destroy(contender *base)
{
    ggml_contender *self = (ggml_contender *)base;
    self->ggml->backend_buffer_free(self->buffer);
    self->ggml->free(self->context);
    free(self);
}

/* A, or the B of a convolution. */
static cli_exit write_input(const ggml_contender *self, tg_operand operand, const void *ours)
{
    const tg_problem *problem = &self->base.work->problem;
    const tg_operand_shape *shape = &self->base.work->shapes[operand];
    const bool is_a = operand == TG_OPERAND_A;
    const tg_type type = is_a ? self->a_type : shape->type;
    const size_t count = (size_t)(shape->rows * shape->columns);
    const size_t size = count * type_bytes(type);
    void *values = malloc(size);
    if (values == NULL) {
        return CLI_REFUSE("out of host memory for the peer's inputs");
    }
    tg_convert(shape->type, ours, type, values, count, NULL);
    const uint32_t *sides = is_a ? problem->convolution.image : problem->convolution.window;
    const cli_exit status = layers_has_images(problem)
                                ? swap_axes(values, size, (int64_t)sides[0] * sides[1],
                                            layers_line_length(problem), type)
                                : CLI_SUCCESS;
    self->ggml->backend_tensor_set(is_a ? self->a : self->b, values, 0, size);
    free(values);
    return status;
}

/* Scales are written with their weights. */
static cli_exit write_operand(contender *base, tg_operand operand, const void *bytes)
{
    const ggml_contender *self = (ggml_contender *)base;
    if (operand == TG_OPERAND_A ||
        (operand == TG_OPERAND_B && layers_has_images(&base->work->problem))) {
        return write_input(self, operand, bytes);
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

/* Our B is ggml's weights and our A its activations. */
static void build_product(ggml_contender *self)
{
    const ggml_library *ggml = self->ggml;
    const workload *work = self->base.work;
    const cli_shape shape = work->shape;
    self->a = ggml->new_tensor_2d(self->context, ggml_type_of(self->a_type), shape.k, shape.m);
    const gguf_format *format = gguf_format_of(&work->problem);
    const int b_type = format != NULL ? format->ggml_type : ggml_type_of(work->problem.b_type);
    self->b = ggml->new_tensor_2d(self->context, b_type, shape.k, shape.n);
    self->d = ggml->mul_mat(self->context, self->b, self->a);
    ggml->mul_mat_set_prec(self->d, GGML_F32_SUMS);
}

/* ggml_conv_2d would sum in f16 and then move the channels, so its other steps are made here. */
static void build_convolution(ggml_contender *self)
{
    const ggml_library *ggml = self->ggml;
    const tg_problem *problem = &self->base.work->problem;
    const tg_convolution *its = &problem->convolution;
    const int64_t channels = layers_line_length(problem);
    const int64_t images = problem->max_m / layers_image_rows(problem);
    const int type = ggml_type_of(problem->b_type);
    ggml_context *context = self->context;
    self->a = ggml->new_tensor(context, GGML_F32, IMAGE_RANK,
                               (int64_t[]){its->image[1], its->image[0], channels, images});
    self->b = ggml->new_tensor(context, type, IMAGE_RANK,
                               (int64_t[]){its->window[1], its->window[0], channels, problem->n});
    int stride[2];
    int padding[2];
    int dilation[2];
    for (int axis = 0; axis < 2; axis++) {
        stride[axis] = its->stride[axis] ? (int)its->stride[axis] : 1;
        padding[axis] = (int)its->padding[axis];
        dilation[axis] = its->dilation[axis] ? (int)its->dilation[axis] : 1;
    }
    if (self->is_direct) {
        self->d = ggml->conv_2d_direct(context, self->b, self->a, stride[1], stride[0], padding[1],
                                       padding[0], dilation[1], dilation[0]);
        return;
    }
    self->patches = ggml->im2col(context, self->b, self->a, stride[1], stride[0], padding[1],
                                 padding[0], dilation[1], dilation[0], true, type);
    self->d = ggml->mul_mat(context, ggml->reshape_2d(context, self->b, problem->k, problem->n),
                            ggml->reshape_2d(context, self->patches, problem->k, problem->max_m));
    ggml->mul_mat_set_prec(self->d, GGML_F32_SUMS);
}

/* Returns why it cannot compete, or NULL. */
static const char *build(ggml_contender *self)
{
    enum { MOST_TENSORS = 6, MOST_NODES = (2 * CONTENDER_MAX_REPEATS) + MOST_TENSORS };
    const ggml_library *ggml = self->ggml;
    const size_t bytes =
        (MOST_TENSORS * ggml->tensor_overhead()) + ggml->graph_overhead_custom(MOST_NODES, false);
    self->context = ggml->init((ggml_context_options){bytes, NULL, true});
    self->graph = ggml->new_graph_custom(self->context, MOST_NODES, false);
    (layers_has_images(&self->base.work->problem) ? build_convolution : build_product)(self);
    if (!ggml->backend_supports_op(self->backend, self->d) ||
        (self->patches != NULL && !ggml->backend_supports_op(self->backend, self->patches))) {
        return "it does not support this product";
    }
    self->buffer = ggml->backend_alloc_ctx_tensors(self->context, self->backend);
    return self->buffer == NULL ? "it is out of memory" : NULL;
}

typedef enum ggml_variant { NARROW_A, WIDE_A, PATCHES, DIRECT } ggml_variant;

static cli_exit enter_one(const ggml_library *ggml, const workload *work, int path,
                          ggml_variant variant, contender **list)
{
    static const char *const names[] = {"16-bit A", "32-bit A", "im2col", "direct"};
    const tg_type a_type = variant == NARROW_A ? work->problem.a_type : TG_TYPE_F32;
    ggml_contender *self = host_allocate(1, sizeof *self);
    *self = (ggml_contender){
        .base = {.functions = &functions,
                 .work = work,
                 .peer = ggml_peer.name,
                 .name = path_names[path],
                 .detail = names[variant],
                 .may_round_a =
                     a_type == TG_TYPE_F32 && work->problem.a_type != work->problem.b_type,
                 .takes_gguf = has_weights(&work->problem),
                 .layout = {TG_ROW_MAJOR, TG_COLUMN_MAJOR}},
        .ggml = ggml,
        .backend = ggml->backends[path],
        .a_type = a_type,
        .is_direct = variant == DIRECT,
    };
    const char *obstacle = build(self);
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
        if (layers_has_images(&work->problem)) {
            CLI_TRY(enter_one(state, work, path, PATCHES, list));
            CLI_TRY(enter_one(state, work, path, DIRECT, list));
            continue;
        }
        if (a_type == TG_TYPE_F16 ||
            (a_type == TG_TYPE_BF16 && !is_quantised && work->shape.m > GGML_MOST_VECTORS)) {
            CLI_TRY(enter_one(state, work, path, NARROW_A, list));
        }
        CLI_TRY(enter_one(state, work, path, WIDE_A, list));
    }
    return CLI_SUCCESS;
}

const peer ggml_peer = {"ggml", open_ggml, enter_ggml, close_ggml, false};
