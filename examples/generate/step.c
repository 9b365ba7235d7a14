/* One token through the model. Every product runs on the device, and those that follow one another
 * share a wait. Norms, rotations and softmax are no products, so here the CPU does them. */
#include "model.h"

#include <math.h>

/* ---- Buffers of floats --------------------------------------------------------------------- */

static tg_span span_from(const tg_buffer *buffer, int64_t first)
{
    const tg_span all = tg_buffer_span(buffer);
    const uint64_t offset = (uint64_t)first * sizeof(float);
    return (tg_span){all.address + offset, all.size - offset};
}

static void download(const tg_buffer *buffer, float *to, int64_t count)
{
    CHECK_TG(tg_buffer_read(buffer, 0, to, (uint64_t)count * sizeof *to, &error));
}

static void upload(tg_buffer *buffer, int64_t first, const float *from, int64_t count)
{
    CHECK_TG(tg_buffer_write(buffer, (uint64_t)first * sizeof *from, from,
                             (uint64_t)count * sizeof *from, &error));
}

/* A layer that adds the residual reads it from D. */
static tg_dispatch project(const projection *layer, const tg_buffer *from, const tg_buffer *to,
                           int64_t first)
{
    tg_dispatch dispatch = layer->dispatch;
    dispatch.a.memory = tg_buffer_span(from);
    dispatch.c.memory = dispatch.d.memory = span_from(to, first);
    return dispatch;
}

/* ---- The CPU's part ------------------------------------------------------------------------ */

/* From `residual` to `first`. */
static void normalise(const llama *model, const float *weights)
{
    float *x = model->scratch;
    download(model->residual, x, model->width);
    double squares = 0;
    for (int64_t i = 0; i < model->width; i++) {
        squares += (double)x[i] * x[i];
    }
    const double root = sqrt((squares / (double)model->width) + model->norm_epsilon);
    for (int64_t i = 0; i < model->width; i++) {
        x[i] = (float)(x[i] / root * weights[i]);
    }
    upload(model->first, 0, x, model->width);
}

/* Turns each pair of a head by its own angle. */
static void rotate(const llama *model, float *x, int64_t count, int64_t position)
{
    for (int64_t i = 0; i < count; i += 2) {
        const double place = (double)(i % model->head_width) / (double)model->head_width;
        const double angle = (double)position * pow(model->rope_base, -place);
        const double real = x[i];
        x[i] = (float)((real * cos(angle)) - (x[i + 1] * sin(angle)));
        x[i + 1] = (float)((real * sin(angle)) + (x[i + 1] * cos(angle)));
    }
}

static void softmax(float *x, int64_t count)
{
    float most = x[0];
    for (int64_t i = 1; i < count; i++) {
        most = fmaxf(most, x[i]);
    }
    float sum = 0;
    for (int64_t i = 0; i < count; i++) {
        x[i] = expf(x[i] - most);
        sum += x[i];
    }
    for (int64_t i = 0; i < count; i++) {
        x[i] /= sum;
    }
}

/* ---- A block ------------------------------------------------------------------------------- */

/* Adds the token's key and value to the block's, and leaves its query in `first`. */
static void remember(const llama *model, const model_block *block, int64_t position)
{
    const int64_t width = model->width;
    const int64_t key_width = model->key_heads * model->head_width;
    normalise(model, block->attention_norm);
    const tg_dispatch query = project(&block->query, model->first, model->second, 0);
    const tg_dispatch key = project(&block->key, model->first, model->second, width);
    const tg_dispatch value =
        project(&block->value, model->first, block->values, position * key_width);
    const tg_call calls[] = {
        {block->query.plan, &query}, {block->key.plan, &key}, {block->value.plan, &value}};
    CHECK_TG(tg_device_run(model->device, calls, 3, &error));

    download(model->second, model->scratch, width + key_width);
    rotate(model, model->scratch, width + key_width, position);
    upload(model->first, 0, model->scratch, width);
    upload(block->keys, position * key_width, model->scratch + width, key_width);
}

/* From `first` to `second`. Heads are read where they lie, and several share one of the cache's. */
static tg_dispatch over_heads(const llama *model, const tg_buffer *cache, int64_t n, int64_t k)
{
    tg_dispatch dispatch = tg_dispatch_of(1, tg_buffer_span(model->first), tg_buffer_span(cache),
                                          tg_buffer_span(model->second));
    dispatch.n = dispatch.d.batch_stride = n;
    dispatch.k = dispatch.a.batch_stride = k;
    dispatch.batch_count = model->heads;
    dispatch.b_repeats = model->heads / model->key_heads;
    dispatch.b.batch_stride = model->head_width;
    dispatch.b.leading_dimension = model->key_heads * model->head_width;
    return dispatch;
}

static void attend(const llama *model, const model_block *block, int64_t length)
{
    tg_dispatch scores = over_heads(model, block->keys, length, model->head_width);
    scores.alpha = 1 / sqrtf((float)model->head_width);
    CHECK_TG(tg_plan_run(model->score_plan, &scores, &error));

    download(model->second, model->scratch, model->heads * length);
    for (int64_t head = 0; head < model->heads; head++) {
        softmax(model->scratch + (head * length), length);
    }
    upload(model->first, 0, model->scratch, model->heads * length);

    const tg_dispatch mix = over_heads(model, block->values, model->head_width, length);
    const tg_dispatch output = project(&block->output, model->second, model->residual, 0);
    const tg_call calls[] = {{model->mix_plan, &mix}, {block->output.plan, &output}};
    CHECK_TG(tg_device_run(model->device, calls, 2, &error));
}

static void feed_forward(const llama *model, const model_block *block)
{
    normalise(model, block->feed_forward_norm);
    const tg_dispatch up = project(&block->up, model->first, model->second, 0);
    const tg_dispatch down = project(&block->down, model->second, model->residual, 0);
    const tg_call calls[] = {{block->up.plan, &up}, {block->down.plan, &down}};
    CHECK_TG(tg_device_run(model->device, calls, 2, &error));
}

const float *model_step(const llama *model, int64_t token, int64_t position)
{
    linear_decode(&model->embedding, token, model->scratch);
    upload(model->residual, 0, model->scratch, model->width);
    for (int i = 0; i < model->block_count; i++) {
        remember(model, &model->blocks[i], position);
        attend(model, &model->blocks[i], position + 1);
        feed_forward(model, &model->blocks[i]);
    }
    normalise(model, model->final_norm);
    const tg_dispatch logits = project(&model->logits, model->first, model->second, 0);
    CHECK_TG(tg_plan_run(model->logits.plan, &logits, &error));
    download(model->second, model->scratch, model->vocabulary);
    return model->scratch;
}
