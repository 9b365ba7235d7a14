/* What mlp and conv have in common. Each makes its files into one request of matmul's. */
#ifndef TILEGEMM_LAYERS_LAYER_REQUEST_H
#define TILEGEMM_LAYERS_LAYER_REQUEST_H

#include "files/array_file.h"
#include "matmul/destination.h"

typedef struct layer_request {
    product_request product;
    destination to;
    tg_type in_type, out_type; /* TG_TYPE_NONE: not given. */
    bool transpose_w;
} layer_request;

/* clang-format off */
#define LAYER_REQUEST_INIT {.product = {.problem = TG_PROBLEM_INIT, .alpha = 1}}

#define LAYER_REQUEST_OPTIONS(asked) \
    {"out-type", "TYPE", "type of Y: f32 (the default), f16, bf16, e4m3 or e5m2", cli_parse_type, \
     &(asked)->out_type, 0}, \
    CLI_BATCH_INVARIANT_OPTION(&(asked)->product.batch_invariant), \
    CLI_SPEED_OPTIONS(&(asked)->product.problem.flags), \
    CLI_DEVICE_OPTION((void *)&(asked)->product.device), \
    CLI_KERNEL_OPTION((void *)&(asked)->product.problem.kernel), \
    CLI_TUNING_OPTION((void *)&(asked)->product.tuning_path), \
    CLI_JSON_OPTION(&(asked)->to.json)
/* clang-format on */

/* Once the options are parsed: checks the destination, and settles the result's type. */
cli_exit layer_request_check(layer_request *asked, const char *usage);

/* As array_file_open, but refuses GGUF's blocks. */
cli_exit layer_file_open(const char *operand, array_file *file);

/* Refuses a bias that has neither one value nor a row of one for each output of `weights`. */
cli_exit layer_bias_view(const file_array *bias, const file_array *weights, int64_t outputs,
                         matrix_view *view);

/* Gives the request an operand, which the device gets in that type and in the view's order. */
void layer_request_add(layer_request *asked, tg_operand id, const file_array *array,
                       matrix_view view, tg_type type);

/* Runs it, once it has its operands. */
cli_exit layer_request_run(layer_request *asked, cli_shape shape, array_shape result);

#endif
