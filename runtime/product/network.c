#include "product/network.h"

#include "base/error.h"

#include <stdio.h>
#include <string.h>

enum { COLUMN_GRAIN = TG_FAST_ALIGNMENT / sizeof(uint16_t) }; /* Elements. */

tg_layer_place tg_place_of_layer(const tg_product *product, uint32_t layer)
{
    const tg_network *network = &product->network;
    tg_layer_place place = {.outputs = 0};
    for (uint32_t each = 0; each <= layer; each++) {
        place.weights += place.outputs * place.leading_dimension;
        place.bias += place.outputs;
        place.inputs = each == 0 ? product->k : place.outputs;
        place.outputs = each < network->hidden_count ? network->hidden[each].width : product->n;
        place.leading_dimension = (int64_t)tg_round_up((uint64_t)place.inputs, COLUMN_GRAIN);
    }
    return place;
}

tg_epilogue tg_epilogue_of_layer(const tg_product *product, uint32_t layer)
{
    if (layer == product->network.hidden_count) {
        return product->epilogue;
    }
    const tg_activation activation = product->network.hidden[layer].activation;
    return (tg_epilogue){
        .steps = (product->epilogue.steps & TG_STEP_BIAS) | tg_activation_step(activation),
        .activation = activation,
        .alpha = 1,
        .slope = activation == TG_ACTIVATION_LEAKY_RELU ? product->network.slope : 0};
}

uint32_t tg_widest_layer(const tg_product *product)
{
    uint32_t widest = (uint32_t)product->n;
    for (uint32_t layer = 0; layer < product->network.hidden_count; layer++) {
        widest = TG_MAX(widest, product->network.hidden[layer].width);
    }
    return widest;
}

static tg_status check_width(const char *field, int64_t width, tg_error *error)
{
    if (width < 1 || width > TG_MAX_LAYER_WIDTH) {
        return TG_FAIL_FIELD(error, width < 1 ? TG_INVALID_ARGUMENT : TG_UNSUPPORTED, field, width,
                             width < 1 ? 1 : TG_MAX_LAYER_WIDTH,
                             "%s is %lld, but a network's layers are 1 to %d wide", field,
                             (long long)width, TG_MAX_LAYER_WIDTH);
    }
    return TG_OK;
}

static tg_status check_layer(const tg_hidden_layer *layer, uint32_t number, tg_error *error)
{
    char field[sizeof error->field];
    snprintf(field, sizeof field, "hidden[%u].width", number);
    TG_TRY(check_width(field, layer->width, error));
    snprintf(field, sizeof field, "hidden[%u].activation", number);
    return tg_check_range(field, layer->activation, 0, TG_ACTIVATION_COUNT - 1, error);
}

tg_status tg_check_network(const tg_problem *problem, tg_error *error)
{
    if (problem->hidden_count == 0) {
        return TG_OK;
    }
    if (problem->hidden_count >= TG_MAX_LAYERS) {
        return TG_FAIL_FIELD(
            error, TG_UNSUPPORTED, "hidden_count", problem->hidden_count, TG_MAX_LAYERS - 1,
            "hidden_count is %u, but a network has at most %d layers with its last",
            problem->hidden_count, TG_MAX_LAYERS);
    }
    const bool is_half = problem->a_type == TG_TYPE_F16 || problem->a_type == TG_TYPE_BF16;
    if (!is_half || problem->b_type != problem->a_type) {
        return TG_FAIL_FIELD(
            error, TG_UNSUPPORTED, is_half ? "b_type" : "a_type",
            is_half ? problem->b_type : problem->a_type, 0,
            "a_type and b_type must both be f16 or bf16 in a network, not %s and %s",
            tg_type_name(problem->a_type), tg_type_name(problem->b_type));
    }
    if (problem->a_layout != TG_ROW_MAJOR) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "a_layout", problem->a_layout, TG_ROW_MAJOR,
                             "a_layout must be row-major in a network");
    }
    if (problem->b_layout != TG_COLUMN_MAJOR) {
        return TG_FAIL_FIELD(
            error, TG_UNSUPPORTED, "b_layout", problem->b_layout, TG_COLUMN_MAJOR,
            "b_layout must be column-major, as tg_problem_layer lays out a network");
    }
    TG_TRY(check_width("k", problem->k, error));
    for (uint32_t layer = 0; layer < problem->hidden_count; layer++) {
        TG_TRY(check_layer(&problem->hidden[layer], layer, error));
    }
    return check_width("n", problem->n, error);
}

static void make_one_line(tg_format *format, int64_t length)
{
    memset(format->block, TG_WHOLE, sizeof format->block);
    format->fixed_length = tg_is_present(format) ? (uint32_t)length : 0;
}

void tg_set_network(tg_product *product, const tg_problem *problem)
{
    tg_network *network = &product->network;
    network->hidden_count = problem->hidden_count;
    memcpy(network->hidden, problem->hidden, network->hidden_count * sizeof *network->hidden);
    network->slope = problem->slope;
    const tg_layer_place last = tg_place_of_layer(product, network->hidden_count);
    make_one_line(&product->b, last.weights + (last.outputs * last.leading_dimension));
    make_one_line(&product->bias, last.bias + last.outputs);
    product->b.grain = COLUMN_GRAIN;
}
