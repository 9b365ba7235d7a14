// A convolution's A. Each of its rows is a window in an image, and K runs through the channels of
// each tap in turn. Only the window's size and stride are constants, so one pipeline serves many.

layout(constant_id = TG_ID_WINDOW_X) const uint WINDOW_X = 1;
layout(constant_id = TG_ID_STRIDE_Y) const uint STRIDE_Y = 1;
layout(constant_id = TG_ID_STRIDE_X) const uint STRIDE_X = 1;

// The first of the operands' words that describe the images. All but the row are places.
layout(constant_id = TG_ID_IMAGE_AT) const uint IMAGE_AT = 0;
const uint SIZE_WORD = 0, PADDING_WORD = 1, DILATION_WORD = 2, FIRST_ROW_WORD = 3;

// A place in a padded image is one word, with y above x. Neither sum nor side reaches 2^15.
uint place_of(const uvec2 yx)
{
    return yx[0] << HALF_BITS | yx[1];
}

uvec2 coordinates_of(const uint place)
{
    return uvec2(place >> HALF_BITS, place & LOW_HALF);
}

uvec2 image_size()
{
    return coordinates_of(call.operands[IMAGE_AT + SIZE_WORD]);
}

uvec2 image_padding()
{
    return coordinates_of(call.operands[IMAGE_AT + PADDING_WORD]);
}

uvec2 dilation()
{
    return coordinates_of(call.operands[IMAGE_AT + DILATION_WORD]);
}

uint channels()
{
    return call.k / max(WINDOW_Y * WINDOW_X, 1);
}

// A window's first tap, or how far another tap is from that.
struct Pixel {
    uint number; // Among those of all the images. In the padding it means nothing, and may wrap.
    uint place;
};

// Of a number below 2^19, in a fraction of the instructions that dividing integers takes.
uint small_quotient(const uint number, const uint divisor)
{
    return uint((float(number) + 0.5) * (1.0 / float(divisor)));
}

// For a line of the tile. Those past the edge repeat the last.
Pixel window_of(const Operand x, const uint line)
{
    const uvec2 stride = uvec2(STRIDE_Y, STRIDE_X);
    const uvec2 padding = image_padding();
    const uvec2 reach = uvec2(WINDOW_Y - 1, WINDOW_X - 1) * dilation() + 1;
    const uvec2 size = image_size();
    const uvec2 outputs = (size + 2 * padding - reach) / stride + 1;

    // Only the tile's first row takes whole divisions.
    const uint first = call.operands[IMAGE_AT + FIRST_ROW_WORD] + x.line;
    const uint first_y = first / outputs[1];
    const uint first_image = first_y / outputs[0];
    const uint across = first - first_y * outputs[1] + min(line, x.lines_left - 1);
    const uint down = first_y - first_image * outputs[0] + small_quotient(across, outputs[1]);
    const uvec2 wraps = uvec2(small_quotient(down, outputs[0]), small_quotient(across, outputs[1]));

    const uvec2 padded = (uvec2(down, across) - wraps * outputs) * stride;
    const uvec2 at = padded - padding;
    return Pixel(((first_image + wraps[0]) * size[0] + at[0]) * size[1] + at[1], place_of(padded));
}

Pixel tap_at(const uint tap)
{
    const uvec2 apart = uvec2(tap / WINDOW_X, tap % WINDOW_X) * dilation();
    return Pixel(apart[0] * image_size()[1] + apart[1], place_of(apart));
}

bool is_in_image(const Pixel window, const Pixel tap)
{
    const uvec2 at = coordinates_of(window.place + tap.place) - image_padding();
    return all(lessThan(at, image_size()));
}
