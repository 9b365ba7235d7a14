/* A convolution is a product whose A is gathered from images as it is loaded. The format of A has
 * the channels as its fixed length, and a line for each of the images' pixels.
 *
 * A tap is one pixel of the window. K runs through the channels of each tap in turn. */
#ifndef TG_PRODUCT_CONVOLUTION_H
#define TG_PRODUCT_CONVOLUTION_H

#include "product/product.h"

enum { TG_Y, TG_X, TG_IMAGE_AXES };

static inline bool tg_holds_images(const tg_product *product, tg_operand operand)
{
    return operand == TG_OPERAND_A && tg_is_convolution(product);
}

static inline uint32_t tg_taps_of(const tg_convolution *convolution)
{
    return convolution->window[TG_Y] * convolution->window[TG_X];
}

/* Of one image, which the window must fit. */
uint32_t tg_output_pixels(const tg_convolution *convolution);

/* Of the images that `m` rows come from. */
uint64_t tg_input_pixels(const tg_convolution *convolution, uint64_t m);

/* That `m`, which errors call `field`, is whole images. */
tg_status tg_check_images(const tg_convolution *convolution, const char *field, int64_t m,
                          tg_error *error);

/* Checks any convolution that a problem has, and fills in its defaults. */
tg_status tg_check_convolution(tg_problem *problem, tg_error *error);

/* Makes a product a convolution over its K, and narrows its M to whole images. */
void tg_set_convolution(tg_product *product, const tg_convolution *convolution);

#endif
