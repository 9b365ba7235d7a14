#include "model.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_COUNT = 1024 }; /* Of blocks, and of heads. */

static tg_buffer *buffer_of(const llama *model, uint64_t size, const void *contents)
{
    tg_buffer *buffer = NULL;
    CHECK_TG(tg_buffer_create(model->device, size, contents, &buffer, &error));
    return buffer;
}

/* For one token at a time. Plans of like problems share their kernels. */
static tg_plan *plan_of(const llama *model, tg_problem problem)
{
    tg_plan *plan = NULL;
    problem.min_m = problem.max_m = 1;
    CHECK_TG(tg_plan_create(model->device, &problem, &plan, &error));
    return plan;
}

static void check_shape(const linear_layer *layer, const char *name, int64_t k, int64_t n)
{
    if (layer->problem.k != k || layer->problem.n != n) {
        fail("%s does not have the shape that the rest of the model calls for", name);
    }
}

static float *load_norm(const llama *model, const gguf_file *file, int block, const char *name)
{
    const linear_layer layer = linear_load(file, block, name, NULL);
    check_shape(&layer, name, model->width, 1);
    float *weights = allocate((size_t)model->width, sizeof *weights);
    linear_decode(&layer, 0, weights);
    linear_destroy(&layer);
    return weights;
}

typedef enum ending { PLAIN, GATED, ADDS_RESIDUAL } ending;

static projection load_projection(const llama *model, const gguf_file *file, int block,
                                  const char *name, int64_t k, int64_t n, ending end)
{
    linear_layer layer = linear_load(file, block, name, end == GATED ? "ffn_gate" : NULL);
    check_shape(&layer, name, k, end == GATED ? 2 * n : n);
    layer.problem.activation = end == GATED ? TG_ACTIVATION_SILU : TG_ACTIVATION_NONE;
    layer.problem.c_type = end == ADDS_RESIDUAL ? TG_TYPE_F32 : TG_TYPE_NONE;
    layer.problem.input_alignment =
        (size_t)k * sizeof(uint16_t) % TG_FAST_ALIGNMENT == 0 ? TG_FAST_ALIGNMENT : 0;

    projection loaded = {plan_of(model, layer.problem), TG_DISPATCH_INIT};
    loaded.dispatch.m = 1;
    loaded.dispatch.beta = end == ADDS_RESIDUAL ? 1 : 0;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        if (layer.sizes[operand] > 0) {
            const tg_buffer *buffer =
                buffer_of(model, layer.sizes[operand], layer.parameters[operand]);
            tg_dispatch_bind(&loaded.dispatch, operand, tg_buffer_span(buffer), NULL);
        }
    }
    linear_destroy(&layer);
    return loaded;
}

static model_block load_block(const llama *model, const gguf_file *file, int i)
{
    const int64_t width = model->width;
    const int64_t key_width = model->key_heads * model->head_width;
    const uint64_t cache_size = (uint64_t)key_width * MAX_LENGTH * sizeof(float);
    return (model_block){
        .attention_norm = load_norm(model, file, i, "attn_norm"),
        .feed_forward_norm = load_norm(model, file, i, "ffn_norm"),
        .query = load_projection(model, file, i, "attn_q", width, width, PLAIN),
        .key = load_projection(model, file, i, "attn_k", width, key_width, PLAIN),
        .value = load_projection(model, file, i, "attn_v", width, key_width, PLAIN),
        .output = load_projection(model, file, i, "attn_output", width, width, ADDS_RESIDUAL),
        .up = load_projection(model, file, i, "ffn_up", width, model->hidden_width, GATED),
        .down =
            load_projection(model, file, i, "ffn_down", model->hidden_width, width, ADDS_RESIDUAL),
        .keys = buffer_of(model, cache_size, NULL),
        .values = buffer_of(model, cache_size, NULL)};
}

/* Each head is a batch. The length is N of the first product, and K of the second. */
static void plan_attention(llama *model)
{
    tg_problem scores = tg_problem_of(TG_TYPE_F32, MAX_LENGTH, model->head_width);
    tg_problem mix = tg_problem_of(TG_TYPE_F32, model->head_width, MAX_LENGTH);
    scores.b_layout = TG_COLUMN_MAJOR;
    scores.flags = TG_VARIABLE_N;
    mix.flags = TG_VARIABLE_K;
    scores.max_batch_count = mix.max_batch_count = model->heads;
    model->score_plan = plan_of(model, scores);
    model->mix_plan = plan_of(model, mix);
}

static int count_of(const gguf_file *file, const char *name, double otherwise, int most)
{
    const double count = gguf_number(file, name, otherwise);
    if (count < 1 || count > most) {
        fail("%s is %g, but must be from 1 to %d", name, count, most);
    }
    return (int)count;
}

static void read_sizes(llama *model, const gguf_file *file)
{
    model->block_count = count_of(file, "llama.block_count", NAN, MAX_COUNT);
    model->heads = count_of(file, "llama.attention.head_count", NAN, MAX_COUNT);
    model->key_heads =
        count_of(file, "llama.attention.head_count_kv", (double)model->heads, MAX_COUNT);
    model->hidden_width = count_of(file, "llama.feed_forward_length", NAN, TG_MAX_SIZE);
    model->norm_epsilon = gguf_number(file, "llama.attention.layer_norm_rms_epsilon", NAN);
    model->rope_base = gguf_number(file, "llama.rope.freq_base", 10000);
    model->width = model->embedding.problem.k;
    model->vocabulary = model->embedding.problem.n;
    model->head_width = model->width / model->heads;
    if (model->width % (2 * model->heads) != 0 || model->heads % model->key_heads != 0) {
        fail("the model's heads do not divide evenly");
    }
    const char *const unknown[] = {"rope_freqs.weight", "llama.rope.scaling.factor",
                                   "blk.0.attn_q.bias"};
    for (size_t i = 0; i < sizeof unknown / sizeof *unknown; i++) {
        if (gguf_has(file, unknown[i])) {
            fail("the model has %s, which this example leaves out", unknown[i]);
        }
    }
}

llama model_load(tg_device *device, const char *path)
{
    gguf_file *file = gguf_open(path);
    llama model = {.device = device, .embedding = linear_load(file, NO_BLOCK, "token_embd", NULL)};
    read_sizes(&model, file);
    model.blocks = allocate((size_t)model.block_count, sizeof *model.blocks);
    for (int i = 0; i < model.block_count; i++) {
        model.blocks[i] = load_block(&model, file, i);
    }
    model.final_norm = load_norm(&model, file, NO_BLOCK, "output_norm");
    model.logits = load_projection(&model, file, NO_BLOCK,
                                   gguf_has(file, "output.weight") ? "output" : "token_embd",
                                   model.width, model.vocabulary, PLAIN);
    gguf_close(file);
    plan_attention(&model);

    /* Enough for any one of the rows that they hold. */
    const size_t floats = (size_t)((2 * model.width) + model.hidden_width + model.vocabulary +
                                   (model.heads * MAX_LENGTH));
    model.residual = buffer_of(&model, (uint64_t)model.width * sizeof(float), NULL);
    model.first = buffer_of(&model, floats * sizeof(float), NULL);
    model.second = buffer_of(&model, floats * sizeof(float), NULL);
    model.scratch = allocate(floats, sizeof(float));
    return model;
}

void model_destroy(const llama *model)
{
    for (int i = 0; i < model->block_count; i++) {
        free(model->blocks[i].attention_norm);
        free(model->blocks[i].feed_forward_norm);
    }
    linear_destroy(&model->embedding);
    free(model->blocks);
    free(model->final_norm);
    free(model->scratch);
}
