#include "training.h"

#include "scene.h"

#include <stdlib.h>

enum {
    LAST = LAYER_COUNT - 1,
    ERROR_STRIDE = TG_FAST_ALIGNMENT / sizeof(uint16_t) /* Four errors, padded to be an input. */
};

/* ---- The plans ----------------------------------------------------------------------------- */

/* f16 throughout, with a row for each sample. */
static tg_problem over_samples(int64_t n)
{
    tg_problem problem = tg_problem_of(TG_TYPE_F16, n, HIDDEN_WIDTH);
    problem.min_m = MIN_BATCH;
    problem.max_m = MAX_BATCH;
    problem.d_type = TG_TYPE_F16;
    problem.input_alignment = TG_FAST_ALIGNMENT;
    return problem;
}

/* With a variable K or N, layers of different widths share a plan. */
static void make_plans(const gpu_context *gpu, training_pass *training)
{
    tg_problem forward = over_samples(HIDDEN_WIDTH);
    forward.b_layout = TG_COLUMN_MAJOR;
    forward.bias_type = forward.pre_activation_type = TG_TYPE_F16;
    forward.activation = HIDDEN_ACTIVATION;
    forward.flags = TG_VARIABLE_K;
    training->forward = gpu_plan(gpu, &forward);

    tg_problem errors = over_samples(OUTPUT_COUNT);
    errors.b_layout = TG_COLUMN_MAJOR;
    errors.bias_type = errors.c_type = TG_TYPE_F16;
    errors.flags = TG_BIAS_GRADIENT;
    training->errors = gpu_plan(gpu, &errors);

    tg_problem backward = over_samples(HIDDEN_WIDTH);
    backward.b_layout = TG_ROW_MAJOR; /* The same weights, transposed. */
    backward.pre_activation_type = TG_TYPE_F16;
    backward.activation = HIDDEN_ACTIVATION;
    backward.flags = TG_VARIABLE_K | TG_ACTIVATION_GRADIENT | TG_BIAS_GRADIENT;
    training->backward = gpu_plan(gpu, &backward);

    /* Here the samples lie along K, and D is f32 in the shape and order of a layer's weights. */
    tg_problem weights = tg_problem_of(TG_TYPE_F16, HIDDEN_WIDTH, MAX_BATCH);
    weights.min_m = FEATURE_COUNT;
    weights.max_m = HIDDEN_WIDTH;
    weights.max_batch_count = HIDDEN_COUNT - 1;
    weights.a_layout = weights.d_layout = TG_COLUMN_MAJOR;
    weights.input_alignment = TG_FAST_ALIGNMENT;
    weights.flags = TG_VARIABLE_N | TG_VARIABLE_K;
    training->weight_gradients = gpu_plan(gpu, &weights);
}

/* ---- The memory ---------------------------------------------------------------------------- */

static void make_memory(const gpu_context *gpu, training_pass *training)
{
    const uint64_t column = MAX_BATCH * sizeof(uint16_t);
    const uint64_t for_errors = tg_plan_max_workspace_size(training->errors);
    const uint64_t for_backward = tg_plan_max_workspace_size(training->backward);
    uint64_t sizes[TRAINING_SLICE_COUNT] = {[SHAPES] = sizeof scene_shapes,
                                            [TRUE_LIGHT] = column * OUTPUT_COUNT,
                                            [GRADIENTS] = PARAMETER_COUNT * sizeof(float),
                                            [MASTERS] = PARAMETER_COUNT * sizeof(float),
                                            [MOMENTS] = PARAMETER_COUNT * sizeof(float) * 2,
                                            [WORKSPACE] = for_errors > for_backward ? for_errors
                                                                                    : for_backward,
                                            [INPUTS] = column * FEATURE_COUNT};
    for (int i = 0; i < HIDDEN_COUNT; i++) {
        sizes[SUMS + i] = sizes[INPUTS + i + 1] = column * HIDDEN_WIDTH;
    }
    training->device_arena =
        gpu_arena_create(gpu, ON_DEVICE, TRAINING_SLICE_COUNT, sizes, training->slices);

    const uint64_t error_sizes[FRAMES_IN_FLIGHT] = {column * ERROR_STRIDE, column * ERROR_STRIDE};
    training->host_arena =
        gpu_arena_create(gpu, ON_HOST, FRAMES_IN_FLIGHT, error_sizes, training->frame_errors);
}

training_pass training_create(const gpu_context *gpu, const lighting_pass *lighting,
                              const uint16_t *parameters)
{
    training_pass training = {.parameters = lighting->parameters};
    for (uint32_t i = 0; i < LAYER_COUNT; i++) {
        training.layers[i] = network_layer(i);
    }
    make_plans(gpu, &training);
    make_memory(gpu, &training);

    float *masters = converted(TG_TYPE_F16, parameters, TG_TYPE_F32, PARAMETER_COUNT);
    void *zeros = allocate(training.slices[MOMENTS].span.size, 1);
    gpu_upload(gpu, training.slices[SHAPES], scene_shapes);
    gpu_upload(gpu, training.slices[MASTERS], masters);
    gpu_upload(gpu, training.slices[MOMENTS], zeros);
    free(zeros);
    free(masters);
    return training;
}

void training_destroy(const gpu_context *gpu, const training_pass *training)
{
    gpu_arena_destroy(gpu, training->host_arena);
    gpu_arena_destroy(gpu, training->device_arena);
    tg_plan_destroy(training->weight_gradients);
    tg_plan_destroy(training->backward);
    tg_plan_destroy(training->errors);
    tg_plan_destroy(training->forward);
}

/* ---- One step ------------------------------------------------------------------------------ */

typedef struct step {
    const training_pass *training;
    VkCommandBuffer commands;
    int64_t batch;
    tg_matrix inputs[LAYER_COUNT], weights[LAYER_COUNT];
    tg_matrix blame[LAYER_COUNT]; /* The loss's derivative by each of a layer's sums. */
} step;

static tg_span biases_of(const training_pass *training, int layer)
{
    const tg_layer_place *place = &training->layers[layer];
    return gpu_part(training->parameters, sizeof(uint16_t), place->bias, place->outputs);
}

/* A layer's inputs times its weights, plus its biases. */
static tg_dispatch layer_sums(const step *self, int layer)
{
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = self->batch;
    dispatch.k = self->training->layers[layer].inputs;
    dispatch.a = self->inputs[layer];
    dispatch.b = self->weights[layer];
    dispatch.bias = biases_of(self->training, layer);
    return dispatch;
}

/* The product that finds a layer's blame also sums it over the samples, for the layer's biases. */
static void record_blame(const step *self, const tg_plan *plan, tg_dispatch dispatch, int layer)
{
    const gpu_slice *slices = self->training->slices;
    const tg_layer_place *place = &self->training->layers[layer];
    dispatch.d = self->blame[layer];
    dispatch.bias_gradient =
        gpu_part(slices[GRADIENTS], sizeof(float), place->bias, place->outputs);
    dispatch.workspace = slices[WORKSPACE].span;
    CHECK_TG(tg_vulkan_record(plan, self->commands, &dispatch, &error));
}

/* inputs[layer + 1] = activation(sums), and the sums are kept for the way back. */
static void record_forward(const step *self, int layer)
{
    tg_dispatch dispatch = layer_sums(self, layer);
    dispatch.d = self->inputs[layer + 1];
    dispatch.pre_activation.memory = self->training->slices[SUMS + layer].span;
    CHECK_TG(tg_vulkan_record(self->training->forward, self->commands, &dispatch, &error));
}

/* blame[LAST] = sums - the true light */
static void record_errors(const step *self)
{
    tg_dispatch dispatch = layer_sums(self, LAST);
    dispatch.beta = -1;
    dispatch.c.memory = self->training->slices[TRUE_LIGHT].span;
    record_blame(self, self->training->errors, dispatch, LAST);
}

/* blame[layer] = blame[layer + 1] * transpose(weights[layer + 1]), times the activation's slope at
 * the sums, which it overwrites. */
static void record_backward(const step *self, int layer)
{
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = self->batch;
    dispatch.k = self->training->layers[layer + 1].outputs;
    dispatch.a = self->blame[layer + 1];
    dispatch.b = self->weights[layer + 1];
    dispatch.pre_activation.memory = self->training->slices[SUMS + layer].span;
    record_blame(self, self->training->backward, dispatch, layer);
}

/* A matrix and those of the next layers, which follow it in the arena with no gap. */
static tg_matrix stacked(tg_matrix stack, int count)
{
    stack.batch_stride = (int64_t)(stack.memory.size / sizeof(uint16_t));
    stack.memory.size *= (uint64_t)count;
    return stack;
}

/* transpose(inputs) * blame, for `count` layers of one shape. */
static void record_weight_gradients(const step *self, int layer, int count)
{
    const training_pass *training = self->training;
    const tg_layer_place *place = &training->layers[layer];
    const int64_t each = place->outputs * place->leading_dimension;
    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = place->inputs;
    dispatch.n = place->outputs;
    dispatch.k = self->batch;
    dispatch.batch_count = count;
    dispatch.a = stacked(self->inputs[layer], count);
    dispatch.b = stacked(self->blame[layer], count);
    dispatch.d = (tg_matrix){
        gpu_part(training->slices[GRADIENTS], sizeof(float), place->weights, each * count),
        place->leading_dimension, each};
    CHECK_TG(tg_vulkan_record(training->weight_gradients, self->commands, &dispatch, &error));
}

void training_record(const training_pass *training, VkCommandBuffer commands, int slot,
                     int64_t batch)
{
    step self = {.training = training, .commands = commands, .batch = batch};
    for (int i = 0; i < LAYER_COUNT; i++) {
        const tg_layer_place *place = &training->layers[i];
        self.inputs[i].memory = training->slices[INPUTS + i].span;
        self.weights[i].memory = gpu_part(training->parameters, sizeof(uint16_t), place->weights,
                                          place->outputs * place->leading_dimension);
        self.weights[i].leading_dimension = place->leading_dimension;
        self.blame[i] = i == LAST ? (tg_matrix){training->frame_errors[slot].span, ERROR_STRIDE, 0}
                                  : (tg_matrix){training->slices[SUMS + i].span, HIDDEN_WIDTH, 0};
    }

    const VkPipelineStageFlags2 compute = VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT;
    for (int layer = 0; layer < LAST; layer++) {
        record_forward(&self, layer);
        gpu_barrier(commands, compute, compute);
    }
    record_errors(&self);
    gpu_barrier(commands, compute, compute);
    for (int layer = LAST - 1; layer >= 0; layer--) {
        record_backward(&self, layer);
        gpu_barrier(commands, compute, compute);
    }
    record_weight_gradients(&self, 0, 1);
    record_weight_gradients(&self, 1, HIDDEN_COUNT - 1);
    record_weight_gradients(&self, LAST, 1);
}

double training_error(const training_pass *training, int slot, int64_t batch)
{
    const uint16_t *row = training->frame_errors[slot].mapped;
    double sum = 0;
    for (int64_t i = 0; i < batch; i++, row += ERROR_STRIDE) {
        float errors[OUTPUT_COUNT];
        CHECK_TG(tg_convert(TG_TYPE_F16, row, TG_TYPE_F32, errors, OUTPUT_COUNT, &error));
        for (int j = 0; j < OUTPUT_COUNT; j++) {
            sum += errors[j] * errors[j];
        }
    }
    return sqrt(sum / (double)(batch * OUTPUT_COUNT));
}
