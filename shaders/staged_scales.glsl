// The scales of blocks in a stage: for each span of the tile's K, an f32 for each of its lines.

// Scales that each thread moves of either operand.
layout(constant_id = TG_ID_SCALE_FETCHES) const uint SCALE_FETCHES = 1;

// Holds A's, and then B's.
const uint A_SCALES = 0;
const uint B_SCALES = SCALE_FETCHES;
uint fetched_scales[2 * SCALE_FETCHES];

// The word of a stage at which a span's scales start.
uint staged_scale(const Operand x, const uint span)
{
    return x.blocks.stage_start + span * x.tile_lines;
}

uint scale_turns(const Operand x)
{
    return (x.tile_lines * SPANS + THREADS - 1) / THREADS;
}

uint scale_fetches(const Operand x)
{
    return has_block_scales(x) ? scale_turns(x) : 0;
}

// A line and a span. Neighbouring threads take spans of one line, as they lie in memory.
uvec2 locate_scale(const uint index)
{
    const uint scale = index * THREADS + gl_LocalInvocationIndex;
    return uvec2(scale / SPANS, scale % SPANS);
}

// False for threads left over in the last turn.
bool is_staged_scale(const Operand x, const uint index)
{
    return x.tile_lines * SPANS % THREADS == 0 || locate_scale(index).x < x.tile_lines;
}

void fetch_scales(const Operand x, const uint first_slot)
{
    [[unroll]] for (uint i = 0; i < scale_fetches(x); i++) {
        const uvec2 at = locate_scale(i);
        fetched_scales[first_slot + i] = load_scale(x, at.x, x.k + at.y * SPAN_K);
    }
}

// A span beyond the end of K sums to zero, which an infinite scale would spoil.
void stage_scales(const Operand x, const uint first_slot, const uint stage, const uint k_left)
{
    [[unroll]] for (uint i = 0; i < scale_fetches(x); i++) {
        const uvec2 at = locate_scale(i);
        const float scale =
            at.y * SPAN_K < k_left ? scale_of(x, fetched_scales[first_slot + i]) : 0.0;
        if (is_staged_scale(x, i)) {
            scratch[to_write(stage + staged_scale(x, at.y) + at.x)] = floatBitsToUint(scale);
        }
    }
}
