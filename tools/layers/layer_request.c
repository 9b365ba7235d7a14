#include "layers/layer_request.h"

cli_exit layer_request_check(layer_request *asked, const char *usage)
{
    const tg_type type = asked->out_type != TG_TYPE_NONE ? asked->out_type : TG_TYPE_F32;
    if (is_integer(type)) {
        return CLI_REFUSE("--out-type is %s, but Y is floating-point", tg_type_name(type));
    }
    asked->product.types[TG_OPERAND_D] = (type_choice){type, type_is_fp8(type) ? TG_TYPE_F32 : type,
                                                       asked->out_type != TG_TYPE_NONE};
    return destination_check(&asked->to, usage);
}

cli_exit layer_file_open(const char *operand, array_file *file)
{
    CLI_TRY(array_file_open(operand, file));
    if (file->array.block_format != NULL) {
        return CLI_REFUSE("%s: is %s, but only matmul takes quantised tensors", operand,
                          file->array.block_format);
    }
    return CLI_SUCCESS;
}

cli_exit layer_bias_view(const file_array *bias, const file_array *weights, int64_t outputs,
                         matrix_view *view)
{
    *view = view_of(bias, false);
    if (view_matrices(view) != 1 || view->rows.size != 1 ||
        !view_stretch(&view->columns, outputs)) {
        return CLI_REFUSE("%s: has shape %s, but a bias has one value for each output, and %s has "
                          "%" PRId64,
                          bias->name, shape_to_text(&bias->shape).string, weights->name, outputs);
    }
    return CLI_SUCCESS;
}

void layer_request_add(layer_request *asked, tg_operand id, const file_array *array,
                       matrix_view view, tg_type type)
{
    product_request *product = &asked->product;
    product->arrays[id] = array;
    product->geometry.views[id] = view;
    product->types[id] =
        (type_choice){type, type, id != TG_OPERAND_BIAS && asked->in_type != TG_TYPE_NONE};
    types_note_change(array, product->types[id]);
}

cli_exit layer_request_run(layer_request *asked, cli_shape shape, array_shape result)
{
    product_geometry *geometry = &asked->product.geometry;
    geometry->shape = shape;
    geometry->result = result;
    geometry->is_unbatched = true;
    geometry->views[TG_OPERAND_D] = (matrix_view){.outer = SINGLE_AXIS, .batch = SINGLE_AXIS};
    return destination_fill(&asked->to, &asked->product);
}
