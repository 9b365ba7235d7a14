#include "product/batches.h"

#include "product/operands.h"

typedef struct axis {
    uint32_t count;
    uint64_t strides[TG_OPERAND_COUNT]; /* Bytes. */
} axis;

typedef struct axis_list {
    axis axes[TG_BATCH_LEVELS];
    size_t count;
} axis_list;

/* An axis that carries on where the last one ends only lengthens it. */
static void append(axis_list *list, const axis *added)
{
    if (added->count == 1) {
        return;
    }
    axis *last = &list->axes[TG_MAX(list->count, 1) - 1];
    bool carries_on = list->count > 0;
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        carries_on &= added->strides[operand] == last->strides[operand] * last->count;
    }
    if (carries_on) {
        last->count *= added->count;
    } else {
        list->axes[list->count++] = *added;
    }
}

/* Vulkan counts the stride of scales in 32 bits of their lines. */
static bool may_be_walked(const tg_launch *launch, const axis *candidate)
{
    for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
        const uint64_t line_bytes = tg_bytes_of(&launch->product->formats[operand],
                                                launch->placements[operand].leading_dimension);
        if (!tg_takes_strides(operand) &&
            candidate->strides[operand] / TG_MAX(line_bytes, 1) > UINT32_MAX) {
            return false;
        }
    }
    return true;
}

void tg_arrange_batches(tg_launch *launch, const tg_batch_axis given[TG_DISPATCH_AXES])
{
    axis_list list = {0};
    for (size_t level = 0; level < TG_DISPATCH_AXES; level++) {
        const uint32_t repeats = given[level].repeats;
        axis within = {.count = repeats};
        axis between = {.count = given[level].count / repeats};
        for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
            const uint64_t stride = launch->placements[operand].batch_strides[level];
            const bool follows_b = tg_roles[operand].owner == TG_OPERAND_B;
            within.strides[operand] = follows_b ? 0 : stride;
            between.strides[operand] = follows_b ? stride : stride * repeats;
        }
        append(&list, &within);
        append(&list, &between);
    }
    size_t longest = 0;
    for (size_t level = 1; level < list.count; level++) {
        const axis *other = &list.axes[level];
        longest = other->count > list.axes[longest].count && may_be_walked(launch, other) ? level
                                                                                          : longest;
    }
    for (size_t level = 0; level < TG_BATCH_LEVELS; level++) {
        const axis *taken = &list.axes[(longest + level) % TG_BATCH_LEVELS];
        launch->sizes[TG_AXIS_BATCH + level] = TG_MAX(taken->count, 1);
        for (tg_operand operand = 0; operand < TG_OPERAND_COUNT; operand++) {
            launch->placements[operand].batch_strides[level] = taken->strides[operand];
        }
    }
}
