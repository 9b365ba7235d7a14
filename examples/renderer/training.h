/* Backpropagation on the GPU, as ten products from four plans. The loss is half the sum of the
 * squared errors over a batch of samples.
 *
 * It is the sum and not the mean because of f16. Divided by a batch of thousands, most derivatives
 * would fall below 2^-14 and lose their bits. So the optimiser divides, in f32. */
#ifndef RENDERER_TRAINING_H
#define RENDERER_TRAINING_H

#include "lighting.h"
#include "pipelines.h"

enum { MIN_BATCH = 16, MAX_BATCH = 4096 };

/* What training keeps on the device. Matrices have a row for each sample, and are f16. */
enum {
    SHAPES,     /* The scene, for the path tracer. */
    TRUE_LIGHT, /* What the path tracer found. */
    GRADIENTS,  /* f32, in the parameters' order. */
    MASTERS,    /* The parameters in f32, since most steps are too small to move an f16. */
    MOMENTS,    /* Adam's two means for each. */
    WORKSPACE,
    INPUTS /* One for each layer. The first's are the samples' features. */
};
enum {
    SUMS = INPUTS + LAYER_COUNT, /* Each hidden layer's, and later the derivatives by them. */
    TRAINING_SLICE_COUNT = SUMS + HIDDEN_COUNT
};

typedef struct training_pass {
    tg_plan *forward, *errors, *backward, *weight_gradients;
    tg_layer_place layers[LAYER_COUNT];
    gpu_slice parameters; /* The lighting pass's own. */
    gpu_arena device_arena, host_arena;
    gpu_slice slices[TRAINING_SLICE_COUNT];
    gpu_slice frame_errors[FRAMES_IN_FLIGHT]; /* Where the host can watch them fall. */
} training_pass;

/* `parameters` are those that `lighting` was made with. */
training_pass training_create(const gpu_context *gpu, const lighting_pass *lighting,
                              const uint16_t *parameters);
void training_destroy(const gpu_context *gpu, const training_pass *training);

/* Turns `batch` samples into GRADIENTS. The caller puts a barrier before this and after it. */
void training_record(const training_pass *training, VkCommandBuffer commands, int slot,
                     int64_t batch);

/* The root mean square of a finished frame's errors. */
double training_error(const training_pass *training, int slot, int64_t batch);

#endif
