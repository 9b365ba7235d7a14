/* A convolution's A, as a transfer in TMA's im2col mode. */
#include "cuda/solvers/tma.h"
#include "product/convolution.h"

#include <limits.h>

tg_transfer tg_tma_patch_transfer(const tg_product *product)
{
    const tg_convolution *convolution = &product->convolution;
    const uint32_t bytes = tg_type_bytes(product->a.type);
    tg_transfer transfer = TG_TRANSFER_INIT;
    transfer.mode = TG_MODE_IM2COL;
    transfer.element = TG_ELEMENT_UNSIGNED(bytes * CHAR_BIT);
    transfer.address = TG_OPEN_ADDRESS;
    transfer.sizes = (tg_list){TG_IMAGES_RANK, {TG_OPEN, TG_OPEN, TG_OPEN, TG_OPEN}};
    transfer.strides = (tg_list){TG_IMAGES_RANK, {TG_OPEN, TG_OPEN, TG_OPEN, 1}};
    transfer.steps =
        (tg_list){TG_IMAGES_RANK, {1, convolution->stride[TG_Y], convolution->stride[TG_X], 1}};
    transfer.tile = (tg_list){2, {TG_OPEN, TG_TMA_STEP_BYTES / bytes}};
    transfer.swizzle = TG_SWIZZLE_128;
    transfer.l2_promotion = TG_L2_128;
    transfer.lower_corner.count = transfer.upper_corner.count = TG_IMAGE_AXES;
    transfer.offsets.count = TG_IMAGE_AXES;
    for (uint32_t axis = 0; axis < TG_IMAGE_AXES; axis++) {
        const int64_t padding = convolution->padding[axis];
        const int64_t last_tap =
            (int64_t)(convolution->window[axis] - 1) * convolution->dilation[axis];
        transfer.lower_corner.values[axis] = -padding;
        transfer.upper_corner.values[axis] = padding - last_tap;
        transfer.offsets.values[axis] = last_tap; /* The largest that the kernel gives. */
    }
    return transfer;
}

bool tg_tma_takes_images(tg_query *query)
{
    const tg_product *product = query->product;
    const uint32_t depth = TG_TMA_STEP_BYTES / tg_type_bytes(product->a.type);
    if (tg_pixel_length(&product->a) % depth != 0) {
        return tg_decline(query,
                          "a step of im2col lies within a pixel, so the channels must be a "
                          "multiple of %u, not %u",
                          depth, tg_pixel_length(&product->a));
    }
    const tg_transfer transfer = tg_tma_patch_transfer(product);
    tg_error error = TG_ERROR_INIT;
    return tg_transfer_verify(&transfer, TG_TARGET_SM_90A, &error) == TG_OK ||
           tg_decline(query, "im2col cannot express this convolution: %s", error.message);
}
