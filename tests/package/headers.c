/* Compiled as C and as C++, with every warning an error. It uses each macro of the public headers,
 * and calls into each, so that a missing extern "C" fails to link. */
#include <tilegemm/cuda.h>
#include <tilegemm/tilegemm.h>
#include <tilegemm/transfer.h>
#include <tilegemm/vulkan.h>

#include <stdio.h>

/* Static, so the initialisers must be constant. */
static const tg_error error = TG_ERROR_INIT;
static const tg_problem problem = TG_PROBLEM_INIT;
static const tg_dispatch dispatch = TG_DISPATCH_INIT;
static const tg_operand_shape shape = TG_OPERAND_SHAPE_INIT;
static const tg_weights_source source = TG_WEIGHTS_SOURCE_INIT;
static const tg_transfer transfer = TG_TRANSFER_INIT;
static const tg_transfer_values values = TG_TRANSFER_VALUES_INIT;
static const tg_lowering lowering = TG_LOWERING_INIT;
static const tg_ptx_form form = TG_PTX_FORM_INIT;
static const tg_vulkan_context vulkan = TG_VULKAN_CONTEXT_INIT;
static const tg_vulkan_self_check self_check = TG_VULKAN_SELF_CHECK_INIT;
static const tg_cuda_context cuda = TG_CUDA_CONTEXT_INIT;

#define IS_SIZED(record) ((record).struct_size == sizeof(record))

int main(void)
{
    const int are_sized = IS_SIZED(error) && IS_SIZED(problem) && IS_SIZED(dispatch) &&
                          IS_SIZED(transfer) && IS_SIZED(values) && IS_SIZED(lowering) &&
                          IS_SIZED(form) && IS_SIZED(vulkan) && IS_SIZED(self_check) &&
                          IS_SIZED(cuda) && IS_SIZED(shape) && IS_SIZED(source);
    const int are_linked = tg_element_bits(TG_ELEMENT_UNSIGNED(8)) == 8 &&
                           tg_vulkan_record(NULL, NULL, &dispatch, NULL) == TG_INVALID_ARGUMENT &&
                           tg_cuda_launch(NULL, NULL, &dispatch, NULL) == TG_INVALID_ARGUMENT;
    puts(tg_version());
    return !(are_sized && are_linked);
}
