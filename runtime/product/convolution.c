#include "product/convolution.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* From the window's first pixel to its last. */
static int64_t reach_of(const tg_convolution *convolution, uint32_t axis)
{
    const uint64_t gaps = TG_MAX(convolution->window[axis], 1) - 1;
    return (int64_t)TG_MIN(gaps * TG_MAX(convolution->dilation[axis], 1), INT64_MAX - 1) + 1;
}

static int64_t padded_side(const tg_convolution *convolution, uint32_t axis)
{
    return convolution->image[axis] + (2 * (int64_t)convolution->padding[axis]);
}

/* The places of a window that fits the padded image. */
static int64_t places_along(const tg_convolution *convolution, uint32_t axis)
{
    const int64_t room = padded_side(convolution, axis) - reach_of(convolution, axis);
    return (room / TG_MAX(convolution->stride[axis], 1)) + 1;
}

int64_t tg_convolution_output(const tg_convolution *convolution, uint32_t axis)
{
    const bool fits = convolution != NULL && axis < TG_IMAGE_AXES &&
                      convolution->window[axis] > 0 &&
                      reach_of(convolution, axis) <= padded_side(convolution, axis);
    return fits ? places_along(convolution, axis) : 0;
}

uint32_t tg_output_pixels(const tg_convolution *convolution)
{
    return (uint32_t)(places_along(convolution, TG_Y) * places_along(convolution, TG_X));
}

uint64_t tg_input_pixels(const tg_convolution *convolution, uint64_t m)
{
    return tg_divide_up(m, tg_output_pixels(convolution)) * convolution->image[TG_Y] *
           convolution->image[TG_X];
}

tg_status tg_check_images(const tg_convolution *convolution, const char *field, int64_t m,
                          tg_error *error)
{
    const int64_t pixels = tg_output_pixels(convolution);
    if (m % pixels != 0) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, field, m, pixels,
                             "%s is %" PRId64 ", but must be whole images of %" PRId64 "x%" PRId64
                             " output pixels",
                             field, m, tg_convolution_output(convolution, TG_Y),
                             tg_convolution_output(convolution, TG_X));
    }
    return TG_OK;
}

/* The most rows, in whole images, for which neither they nor the images' pixels pass TG_MAX_SIZE.
 */
static int64_t most_rows(const tg_convolution *convolution)
{
    const int64_t pixels = tg_output_pixels(convolution);
    return TG_MAX_SIZE / TG_MAX(pixels, (int64_t)tg_input_pixels(convolution, 1)) * pixels;
}

static tg_status check_member(const char *name, uint32_t axis, uint32_t value, uint32_t least,
                              uint32_t most, tg_error *error)
{
    char field[sizeof error->field];
    snprintf(field, sizeof field, "convolution.%s[%u]", name, axis);
    return tg_check_range(field, value, least, most, error);
}

static tg_status check_axis(tg_convolution *its, uint32_t axis, tg_error *error)
{
    its->stride[axis] = TG_MAX(its->stride[axis], 1);
    its->dilation[axis] = TG_MAX(its->dilation[axis], 1);
    TG_TRY(check_member("window", axis, its->window[axis], 1, TG_MAX_WINDOW_SIDE, error));
    TG_TRY(check_member("image", axis, its->image[axis], 1, TG_MAX_IMAGE_SIDE, error));
    TG_TRY(check_member("stride", axis, its->stride[axis], 1, TG_MAX_WINDOW_SIDE, error));
    TG_TRY(check_member("dilation", axis, its->dilation[axis], 1, TG_MAX_IMAGE_SIDE, error));
    TG_TRY(check_member("padding", axis, its->padding[axis], 0,
                        (TG_MAX_IMAGE_SIDE - its->image[axis]) / 2, error));
    if (tg_convolution_output(its, axis) == 0) {
        return TG_FAIL_FIELD(
            error, TG_INVALID_ARGUMENT, "convolution", reach_of(its, axis), padded_side(its, axis),
            "the window is %" PRId64 " pixels %s, but the padded image only %" PRId64,
            reach_of(its, axis), axis == TG_Y ? "high" : "wide", padded_side(its, axis));
    }
    return TG_OK;
}

static tg_status check_inputs(const tg_problem *problem, tg_error *error)
{
    if (!tg_type_is_wide_float(problem->a_type) || problem->b_type != problem->a_type) {
        const bool is_of_a = !tg_type_is_wide_float(problem->a_type);
        return TG_FAIL_FIELD(
            error, TG_UNSUPPORTED, is_of_a ? "a_type" : "b_type",
            is_of_a ? problem->a_type : problem->b_type, 0,
            "a_type and b_type must both be f16, bf16 or f32 in a convolution, not %s and %s",
            tg_type_name(problem->a_type), tg_type_name(problem->b_type));
    }
    if (problem->a_layout != TG_ROW_MAJOR) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "a_layout", problem->a_layout, TG_ROW_MAJOR,
                             "a_layout must be row-major in a convolution: channels come last");
    }
    const uint32_t taps = tg_taps_of(&problem->convolution);
    if (problem->k == 0 || problem->k % taps != 0) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "k", problem->k, taps,
                             "k is %" PRId64
                             ", but must be the window's %u pixels times the channels",
                             problem->k, taps);
    }
    return TG_OK;
}

tg_status tg_check_convolution(tg_problem *problem, tg_error *error)
{
    tg_convolution *its = &problem->convolution;
    if (memcmp(its, &(tg_convolution){0}, sizeof *its) == 0) {
        return TG_OK;
    }
    TG_TRY(check_axis(its, TG_Y, error));
    TG_TRY(check_axis(its, TG_X, error));
    TG_TRY(check_inputs(problem, error));
    TG_TRY(tg_check_range("min_m", problem->min_m, 0, most_rows(its), error));
    const int64_t pixels = tg_output_pixels(its);
    const bool has_images = problem->max_m / pixels * pixels >= TG_MAX(problem->min_m, 1);
    return has_images ? TG_OK : tg_check_images(its, "max_m", problem->max_m, error);
}

void tg_set_convolution(tg_product *product, const tg_convolution *convolution)
{
    const int64_t pixels = tg_output_pixels(convolution);
    product->convolution = *convolution;
    product->min_m = (int64_t)tg_round_up((uint64_t)product->min_m, (uint64_t)pixels);
    product->max_m = TG_MIN(product->max_m / pixels * pixels, most_rows(convolution));
    product->a.fixed_length = (uint32_t)product->k / tg_taps_of(convolution);
    /* A load must not run from one tap into the next, wherever the pixels lie. */
    const uint64_t pixel_bytes = tg_bytes_of(&product->a, product->a.fixed_length);
    if (pixel_bytes % TG_FAST_ALIGNMENT != 0) {
        product->input_alignment = TG_MIN(product->input_alignment, tg_lowest_bit(pixel_bytes));
    }
}
