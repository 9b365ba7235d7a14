// Where a convolution's rows and its K lie in the images.
#pragma once

#include "cuda/kernels/common/kernel.cuh"

// The first pixel of a row's window. It counts from the corner of the padding.
struct WindowCorner {
    uint32_t image, y, x;
};

// A row past the launch's `rows` repeats the last.
TG_DEVICE WindowCorner window_of(const tg_cuda_images &images, uint32_t row, uint32_t rows)
{
    const auto [image, pixel] = tg_divide(images.first_row + min(row, rows - 1), images.outputs);
    const auto [y, x] = tg_divide(pixel, images.output_width);
    return {image, y * images.y.stride, x * images.x.stride};
}

// Where a k is in any window, in pixels from its corner.
struct Tap {
    uint32_t y, x, channel;
};

TG_DEVICE Tap tap_of(const tg_cuda_images &images, uint32_t k)
{
    const auto [tap, channel] = tg_divide(k, images.channels);
    const auto [y, x] = tg_divide(tap, images.window_width);
    return {y * images.y.dilation, x * images.x.dilation, channel};
}
