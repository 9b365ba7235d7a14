#include "layers/network.h"

#include "inspect/layers.h"
#include "matmul/staging.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct gathering {
    layer_request *asked;
    const network_layer *layers;
    int count;
    tg_problem problem; /* Enough of it to say where the layers lie. */
    void *weights, *biases;
} gathering;

static matrix_view view_of_layer(const gathering *all, int layer)
{
    matrix_view view = view_of(all->layers[layer].weights, all->asked->transpose_w);
    view.layout = TG_COLUMN_MAJOR;
    return view;
}

/* ---- Shapes and types ---------------------------------------------------------------------- */

/* `before` gives the layer `inputs` values for each row. */
static cli_exit check_layer(const gathering *all, int layer, const file_array *before,
                            int64_t inputs)
{
    const file_array *w = all->layers[layer].weights;
    const bool is_transposed = all->asked->transpose_w;
    const matrix_view view = view_of_layer(all, layer);
    if (w->shape.rank != 2) {
        return CLI_REFUSE("%s: has shape %s, but a layer's weights are %s", w->name,
                          shape_to_text(&w->shape).string,
                          is_transposed ? "outputs x inputs" : "inputs x outputs");
    }
    if (view.rows.size != inputs) {
        const char *hint = is_transposed
                               ? "; they would agree without --transpose-w"
                               : "; if it holds outputs x inputs, as in PyTorch, add --transpose-w";
        return CLI_REFUSE("the widths differ: %s with shape %s gives %" PRId64
                          " values, but %s with "
                          "shape %s takes %" PRId64 "%s",
                          before->name, shape_to_text(&before->shape).string, inputs, w->name,
                          shape_to_text(&w->shape).string, view.rows.size,
                          view.columns.size == inputs ? hint : "");
    }
    CLI_TRY(layers_check_width(w->name, inputs));
    return layers_check_width(w->name, view.columns.size);
}

static cli_exit settle_widths(gathering *all, const file_array *x)
{
    tg_problem *problem = &all->problem;
    if (x->shape.rank == 0) {
        return CLI_REFUSE("%s: is a scalar, but X needs a row of inputs", x->name);
    }
    problem->n = problem->k = view_axis_from_end(x, 0).size;
    problem->hidden_count = (uint32_t)all->count - 1;
    for (int layer = 0; layer < all->count; layer++) {
        CLI_TRY(
            check_layer(all, layer, layer > 0 ? all->layers[layer - 1].weights : x, problem->n));
        problem->n = view_of_layer(all, layer).columns.size;
        if (layer < all->count - 1) {
            problem->hidden[layer] =
                (tg_hidden_layer){(uint32_t)problem->n, all->layers[layer].activation};
        }
    }
    problem->activation = all->layers[all->count - 1].activation;
    problem->b_layout = TG_COLUMN_MAJOR;
    return CLI_SUCCESS;
}

static cli_exit choose_type(gathering *all, const file_array *x)
{
    const tg_type wish = all->asked->in_type;
    const tg_type type = wish != TG_TYPE_NONE ? wish : x->elements.type->type;
    all->problem.a_type = all->problem.b_type = type;
    if (type == TG_TYPE_F16 || type == TG_TYPE_BF16) {
        return CLI_SUCCESS;
    }
    return wish != TG_TYPE_NONE
               ? CLI_REFUSE("--in-type is %s, but a network runs in f16 or bf16",
                            tg_type_name(wish))
               : CLI_REFUSE("%s: is %s, but a network runs in f16 or bf16; use --in-type f16 or "
                            "--in-type bf16 to round X, the weights and each layer's values to "
                            "that type",
                            x->name, x->elements.type->name);
}

/* Weights of another type than X's are rounded only on request. */
static cli_exit check_exact(const file_array *w, tg_type type)
{
    size_t changed = 0;
    for (size_t i = 0; i < w->elements.count; i++) {
        const double value = element_at(&w->elements, i);
        uint16_t bits = 0;
        double rounded = 0;
        tg_convert(TG_TYPE_F64, &value, type, &bits, 1, NULL);
        tg_convert(type, &bits, TG_TYPE_F64, &rounded, 1, NULL);
        changed += rounded != value && !isnan(value);
    }
    if (changed > 0) {
        return CLI_REFUSE("%s: is %s, but a network runs in X's %s, which would change %zu of its "
                          "%zu values; use --in-type %s to round them",
                          w->name, w->elements.type->name, tg_type_name(type), changed,
                          w->elements.count, tg_type_name(type));
    }
    return CLI_SUCCESS;
}

/* ---- Gathering ----------------------------------------------------------------------------- */

/* A single layer is a plain product. */
static tg_layer_place place_of(const gathering *all, int layer)
{
    const tg_problem *problem = &all->problem;
    tg_layer_place place = {problem->k, problem->n, .leading_dimension = problem->k};
    if (all->count > 1) {
        tg_problem_layer(problem, (uint32_t)layer, &place, NULL);
    }
    return place;
}

/* Copies the view's columns, in that type, to so many elements apart. */
static cli_exit copy_columns(const file_array *array, const matrix_view *view, type_choice type,
                             int64_t stride, char *to)
{
    const size_t size = type_bytes(type.device);
    const size_t length = (size_t)view->rows.size * size;
    staged_elements staged = {array->name, array->elements, NULL};
    types_note_change(array, type);
    cli_exit status = staging_convert(&staged, type.device, type.was_asked_for);
    status = status ? status : staging_lay_out(&staged, view);
    for (size_t i = 0; status == CLI_SUCCESS && i < (size_t)view->columns.size; i++) {
        memcpy(to + (i * (size_t)stride * size), staged.span.bytes + (i * length), length);
    }
    free(staged.owned);
    return status;
}

static cli_exit gather_layer(const gathering *all, int layer)
{
    const network_layer *own = &all->layers[layer];
    const tg_layer_place place = place_of(all, layer);
    const tg_type type = all->problem.b_type;
    const bool may_round = all->asked->in_type != TG_TYPE_NONE;
    matrix_view view = view_of_layer(all, layer);
    CLI_TRY(may_round ? CLI_SUCCESS : check_exact(own->weights, type));
    CLI_TRY(copy_columns(own->weights, &view, (type_choice){type, type, may_round},
                         place.leading_dimension,
                         (char *)all->weights + ((size_t)place.weights * type_bytes(type))));
    if (own->bias == NULL) {
        return CLI_SUCCESS;
    }
    CLI_TRY(layer_bias_view(own->bias, own->weights, place.outputs, &view));
    /* The biases share one type, and f32 holds any narrower float with no need of a note. */
    const tg_type own_type = own->bias->elements.type->type;
    const type_choice wide = {type_is_wide_float(own_type) ? own_type : TG_TYPE_F32, TG_TYPE_F32,
                              false};
    return copy_columns(own->bias, &view, wide, 1,
                        (char *)all->biases + ((size_t)place.bias * sizeof(float)));
}

/* One line of zeros. */
static cli_exit make_line(const char *name, tg_type type, int64_t length, void **memory,
                          file_array *line)
{
    CLI_TRY(staging_allocate(name, (size_t)length * type_bytes(type), memory));
    *line = (file_array){
        name, {1, {length}}, .elements = {element_type_of(type), false, *memory, (size_t)length}};
    return CLI_SUCCESS;
}

static cli_exit gather_and_run(gathering *all, const file_array *x)
{
    layer_request *asked = all->asked;
    const tg_problem *problem = &all->problem;
    CLI_TRY(settle_widths(all, x));
    CLI_TRY(choose_type(all, x));
    array_shape result = x->shape;
    result.sizes[result.rank - 1] = problem->n;
    const size_t rows = x->elements.count / (size_t)problem->k;
    if (rows > TG_MAX_SIZE) {
        return CLI_REFUSE("%s: has %zu rows, but the limit is %d", x->name, rows, TG_MAX_SIZE);
    }

    const tg_layer_place last = place_of(all, all->count - 1);
    file_array weights;
    file_array biases;
    CLI_TRY(make_line("the weights", problem->b_type,
                      last.weights + (last.outputs * last.leading_dimension), &all->weights,
                      &weights));
    CLI_TRY(make_line("the biases", TG_TYPE_F32, last.bias + last.outputs, &all->biases, &biases));
    bool has_bias = false;
    for (int layer = 0; layer < all->count; layer++) {
        CLI_TRY(gather_layer(all, layer));
        has_bias |= all->layers[layer].bias != NULL;
    }

    matrix_view column = view_of(&weights, true);
    column.layout = TG_COLUMN_MAJOR;
    asked->product.problem = *problem;
    layer_request_add(asked, TG_OPERAND_A, x, view_of(x, false), problem->a_type);
    layer_request_add(asked, TG_OPERAND_B, &weights, column, problem->b_type);
    if (has_bias) {
        layer_request_add(asked, TG_OPERAND_BIAS, &biases, view_of(&biases, false), TG_TYPE_F32);
    }
    return layer_request_run(asked, (cli_shape){(int64_t)rows, problem->n, problem->k}, result);
}

cli_exit network_run(const layer_request *asked, const file_array *x, const network_layer *layers,
                     int count)
{
    layer_request own = *asked;
    gathering all = {&own, layers, count, .problem = asked->product.problem};
    const cli_exit status = gather_and_run(&all, x);
    free(all.weights);
    free(all.biases);
    return status;
}
