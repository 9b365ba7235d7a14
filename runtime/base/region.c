/* Two regions meet when some sum of multiples of their strides lands in a small window. That is a
 * bounded Diophantine problem. Taking the largest stride first, each multiple leaves few choices
 * for the rest, so layouts that nest are decided in a handful of steps. */
#include "base/region.h"

#include "base/arithmetic.h"

enum { MAX_TERMS = 6, SEARCH_STEPS = 4096 };

/* stride * i, for any i from 0 to last. */
typedef struct term {
    int64_t stride, last;
} term;

/* Is some sum of the terms in [least, most]? */
typedef struct equation {
    term terms[MAX_TERMS]; /* Distinct strides, largest first. */
    int count;
    int64_t least, most;
    int steps_left;
} equation;

uint64_t tg_region_extent(const tg_region *region)
{
    if (region->width == 0 || region->rows == 0 || region->batches == 0) {
        return 0;
    }
    const uint64_t last_row = tg_saturating_multiply(region->rows - 1, region->row_stride);
    const uint64_t last_batch = tg_saturating_multiply(region->batches - 1, region->batch_stride);
    const uint64_t last_outer =
        tg_saturating_multiply(region->further_outer_batches, region->outer_stride);
    return tg_saturating_add(tg_saturating_add(last_row, last_batch),
                             tg_saturating_add(last_outer, region->width));
}

/* Adds stride * i, for i from `first` to `last`. */
static void add_term(equation *sum, uint64_t stride, int64_t first, int64_t last)
{
    if (stride == 0 || (first == 0 && last == 0)) {
        return;
    }
    term added = {(int64_t)stride, last - first};
    sum->least -= added.stride * first;
    sum->most -= added.stride * first;
    for (int i = 0; i < sum->count; i++) {
        if (sum->terms[i].stride == added.stride) {
            sum->terms[i].last += added.last;
            return;
        }
        if (sum->terms[i].stride < added.stride) {
            const term smaller = sum->terms[i];
            sum->terms[i] = added;
            added = smaller;
        }
    }
    sum->terms[sum->count++] = added;
}

/* NOLINTNEXTLINE(misc-no-recursion): one level for each term. */
static tg_overlap solve(equation *sum, int index, int64_t least, int64_t most)
{
    if (most < 0) {
        return TG_DISJOINT;
    }
    if (least <= 0) {
        return TG_OVERLAPPING;
    }
    if (index == sum->count) {
        return TG_DISJOINT;
    }
    const term *largest = &sum->terms[index];
    uint64_t divisor = (uint64_t)largest->stride;
    int64_t others = 0; /* The most that the remaining terms can add. */
    for (int i = index + 1; i < sum->count; i++) {
        divisor = tg_greatest_common_divisor(divisor, (uint64_t)sum->terms[i].stride);
        others += sum->terms[i].stride * sum->terms[i].last;
    }
    if (tg_round_up((uint64_t)least, divisor) > (uint64_t)most) {
        return TG_DISJOINT;
    }
    const int64_t first =
        (int64_t)tg_divide_up((uint64_t)TG_MAX(least - others, 0), (uint64_t)largest->stride);
    const int64_t last = TG_MIN(most / largest->stride, largest->last);
    for (int64_t i = first; i <= last; i++) {
        if (sum->steps_left-- == 0) {
            return TG_UNDECIDED;
        }
        const int64_t taken = i * largest->stride;
        const tg_overlap found = solve(sum, index + 1, least - taken, most - taken);
        if (found != TG_DISJOINT) {
            return found;
        }
    }
    return TG_DISJOINT;
}

tg_overlap tg_regions_overlap(const tg_region *a, const tg_region *b)
{
    const tg_region *low = a->address <= b->address ? a : b;
    const tg_region *high = a->address <= b->address ? b : a;
    const uint64_t distance = high->address - low->address;
    if (distance >= tg_region_extent(low) || tg_region_extent(high) == 0) {
        return TG_DISJOINT;
    }
    /* The start of a row of `low`, less the start of a row of `high`, is within their widths. */
    equation sum = {.least = (int64_t)distance - (int64_t)low->width + 1,
                    .most = (int64_t)distance + (int64_t)high->width - 1,
                    .steps_left = SEARCH_STEPS};
    add_term(&sum, low->row_stride, 0, (int64_t)low->rows - 1);
    add_term(&sum, low->batch_stride, 0, (int64_t)low->batches - 1);
    add_term(&sum, low->outer_stride, 0, (int64_t)low->further_outer_batches);
    add_term(&sum, high->outer_stride, -(int64_t)high->further_outer_batches, 0);
    add_term(&sum, high->row_stride, 1 - (int64_t)high->rows, 0);
    add_term(&sum, high->batch_stride, 1 - (int64_t)high->batches, 0);
    return solve(&sum, 0, sum.least, sum.most);
}

/* Only the distance between two batches matters, so the first stands for all. */
tg_overlap tg_batches_overlap(const tg_region *region)
{
    if (region->batches < 2) {
        return TG_DISJOINT;
    }
    tg_region rest = *region;
    rest.further_outer_batches = 0;
    tg_region first = rest;
    first.batches = 1;
    rest.address += region->batch_stride;
    rest.batches--;
    return tg_regions_overlap(&first, &rest);
}

tg_overlap tg_outer_batches_overlap(const tg_region *region)
{
    if (region->further_outer_batches == 0) {
        return TG_DISJOINT;
    }
    tg_region first = *region;
    first.further_outer_batches = 0;
    tg_region rest = *region;
    rest.address += region->outer_stride;
    rest.further_outer_batches--;
    return tg_regions_overlap(&first, &rest);
}
