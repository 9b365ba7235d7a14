// The passes around the grouped product of a routed one. runtime/product/routing.h describes them.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "constants.glsl"

#include "product/routing_pass.h"

#define HAS_OWN_ARGUMENTS
#include "memory.glsl"

layout(push_constant, std430) uniform Arguments // A tg_routing_pass.
{
    Address ids, weights, positions, group_offsets;
    Address callers, grouped;
    uint callers_leading_dimension, grouped_leading_dimension;
    uint action;
    uint experts, choices;
    uint choices_in_row;
    uint columns, element_bytes;
    uint d_type, weight_type;
    uint rows, across;
#ifdef CHECKED // In the tests; see scratch.glsl.
    layout(offset = TG_CHECKS_OFFSET) Address checks;
#endif
}
call;

#include "formats.glsl"
#include "scratch.glsl"

Address element_in(const Address array, const uint index, const uint bytes)
{
    return add(array, multiply(index, bytes));
}

// A negative id is past the last expert too. Indices are clamped here and below, because lavapipe
// makes loads in code that no lane runs.
uint expert_of(const uint choice)
{
    return load_input(element_in(call.ids, min(choice, call.choices - 1), WORD_BYTES), WORD_BYTES)
        .x;
}

void store_word(const Address array, const uint index, const uint word)
{
    store(element_in(array, index, WORD_BYTES), WORD_BYTES, uvec4(word));
}

// Each thread takes a stretch of the choices, so positions follow their order with no atomics.
void sort(const uint expert)
{
    const uint thread = gl_LocalInvocationIndex;
    const uint stretch = (call.choices - 1) / THREADS + 1;
    const uint begin = min(thread * stretch, call.choices),
               end = min(begin + stretch, call.choices);
    uint earlier = 0, own = 0;
    for (uint choice = begin; choice < end; choice++) {
        const uint chosen = expert_of(choice);
        earlier += chosen < expert ? 1 : 0;
        own += chosen == expert ? 1 : 0;
    }
    scratch[to_write(thread)] = earlier;
    scratch[to_write(THREADS + thread)] = own;
    barrier();
    uint position = 0;
    for (uint other = 0; other < THREADS; other++) {
        position +=
            scratch[to_read(other)] + (other < thread ? scratch[to_read(THREADS + other)] : 0);
    }
    if (thread == 0 && expert == 0) {
        store_word(call.group_offsets, 0, 0);
    }
    if (thread == THREADS - 1) {
        store_word(call.group_offsets, expert + 1, position + own);
    }
    for (uint choice = begin; choice < end && own > 0; choice++) {
        if (expert_of(choice) == expert) {
            store_word(call.positions, choice, position++);
            own--;
        }
    }
}

Address grouped_row(const uint choice, const uint element_bytes)
{
    const uint position =
        load_input(element_in(call.positions, min(choice, call.choices - 1), WORD_BYTES),
                   WORD_BYTES)
            .x;
    // A choice of no expert has no position.
    return add(call.grouped, offset_of(min(position, call.choices - 1), 0,
                                       call.grouped_leading_dimension, element_bytes));
}

Address callers_row(const uint row)
{
    return add(call.callers, offset_of(row, 0, call.callers_leading_dimension, call.element_bytes));
}

void copy_pieces(const Address from, const Address to, const uint begin, const uint end,
                 const uint bytes)
{
    for (uint i = begin + gl_LocalInvocationIndex; i < end; i += THREADS) {
        store(element_in(to, i, bytes), bytes, load_input(element_in(from, i, bytes), bytes));
    }
}

void copy_row(const Address from, const Address to)
{
    const uint vector_elements = VECTOR_BYTES / call.element_bytes;
    const uint vectors = (from.x | to.x) % VECTOR_BYTES == 0 ? call.columns / vector_elements : 0;
    copy_pieces(from, to, 0, vectors, VECTOR_BYTES);
    copy_pieces(from, to, vectors * vector_elements, call.columns, call.element_bytes);
}

void move_row(const uint choice)
{
    if (expert_of(choice) < call.experts) {
        const Address grouped = grouped_row(choice, call.element_bytes);
        const Address callers = callers_row(choice / call.choices_in_row);
        const bool gathers = call.action == TG_ROUTE_GATHER;
        copy_row(gathers ? callers : grouped, gathers ? grouped : callers);
    }
}

void sum_element(const uint token, const uint column)
{
    const uint weight_bytes = type_bytes(call.weight_type);
    float sum = 0.0;
    uint choice = token * call.choices_in_row;
    do {
        const Address at = element_in(call.weights, min(choice, call.choices - 1), weight_bytes);
#ifdef HAS_16_BIT_ACCESS // In halves: lavapipe would make the loads of every other width too.
        const uint weight = load_input(at, 2).x | load_input(add(at, weight_bytes - 2), 2).x
                                                      << HALF_BITS;
#else
        const uint weight = load_input(at, WORD_BYTES).x;
#endif
        const Address term = element_in(grouped_row(choice, WORD_BYTES), column, WORD_BYTES);
        precise const float more = fma(decode(call.weight_type, weight),
                                       uintBitsToFloat(load_input(term, WORD_BYTES).x), sum);
        sum = expert_of(choice) < call.experts ? more : sum;
    } while (++choice % call.choices_in_row != 0);
    store(element_in(callers_row(token), column, call.element_bytes), call.element_bytes,
          uvec4(encode(call.d_type, sum)));
}

void main()
{
    if (call.action == TG_ROUTE_SORT) {
        sort(gl_WorkGroupID.y);
        return;
    }
    uint row = gl_WorkGroupID.y;
    do {
        if (call.action == TG_ROUTE_SUM) {
            for (uint column = gl_GlobalInvocationID.x; column < call.columns;
                 column += gl_NumWorkGroups.x * THREADS) {
                sum_element(row, column);
            }
        } else {
            move_row(row);
        }
        row += gl_NumWorkGroups.y;
    } while (row < call.rows);
}
