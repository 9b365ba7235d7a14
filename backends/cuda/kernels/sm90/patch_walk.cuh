// A convolution's A, which TMA gathers from the images in its im2col mode. A step of K lies within
// one tap, and lands as a matrix's would.
#pragma once

#include "cuda/kernels/common/images.cuh"
#include "cuda/kernels/sm90/pipeline.cuh"

// Walks along the K of one box.
class PatchWalk
{
  public:
    // The box starts at that row of the product's `rows`.
    TG_DEVICE PatchWalk(const tg_tma_arguments &arguments, const Tile &tile, uint32_t row,
                        uint32_t rows)
        : images(arguments.call.images)
    {
        const WindowCorner corner = window_of(images, row, rows);
        const Tap tap = tap_of(images, tile.first_k);
        at = {.channel = tap.channel,
              .x = corner.x - images.x.padding,
              .y = corner.y - images.y.padding,
              .image = corner.image + tile.batch * arguments.batch_images,
              .tap_x = tap.x,
              .tap_y = tap.y};
    }

    TG_DEVICE void step(uint32_t depth)
    {
        at.channel += depth;
        if (at.channel == images.channels.value) {
            at.channel = 0;
            at.tap_x += images.x.dilation;
        }
        if (at.tap_x == images.window_width.value * images.x.dilation) {
            at.tap_x = 0;
            at.tap_y += images.y.dilation;
        }
    }

    ptx::tma::PatchCoordinates at;

  private:
    const tg_cuda_images &images;
};
