/* The offsets that share a subcase's rows out among its groups, and the ids that do so among its
 * experts. */
#include "conformance/subcase.h"

#include <stdlib.h>

static int compare_offsets(const void *left, const void *right)
{
    const int32_t a = *(const int32_t *)left;
    const int32_t b = *(const int32_t *)right;
    return (a > b) - (a < b);
}

static void cut_at_random(random_source *random, int64_t least, int64_t most, int32_t *offsets,
                          int64_t groups)
{
    for (int64_t group = 1; group < groups; group++) {
        offsets[group] = (int32_t)random_between(random, least, most);
    }
    offsets[0] = (int32_t)least;
    offsets[groups] = (int32_t)most;
    qsort(offsets, (size_t)groups + 1, sizeof *offsets, compare_offsets);
}

static void cut_beside_tiles(random_source *random, const product_subcase *subcase,
                             int32_t *offsets)
{
    for (int64_t group = 1; group < subcase->problem.group_count; group++) {
        const int64_t tiles = one_in(random, 4) ? 2 * random_between(random, 0, 1) : 1;
        const int64_t rows = larger(tiles * subcase->tile_rows + random_between(random, -1, 1), 0);
        const int64_t end = offsets[group - 1] + rows;
        offsets[group] = (int32_t)(end < subcase->dispatch.m ? end : subcase->dispatch.m);
    }
}

/* The first group, the last, and most others. */
static void empty_most_groups(random_source *random, int32_t *offsets, int64_t groups)
{
    for (int64_t group = 1; group < groups - 1; group++) {
        if (group == 1 || !one_in(random, 3)) {
            offsets[group] = offsets[group - 1];
        }
    }
    if (groups > 1) {
        offsets[groups - 1] = offsets[groups];
    }
}

static void spoil(random_source *random, int64_t m, int32_t *offsets, int64_t groups)
{
    const int64_t wild[] = {INT32_MIN, INT32_MIN + 1, -m - 1,        -1,
                            m + 1,     2 * m + 200,   INT32_MAX - 1, INT32_MAX};
    const int64_t surely = random_between(random, 0, groups);
    for (int64_t group = 0; group <= groups; group++) {
        if (group == surely || one_in(random, 3)) {
            offsets[group] = (int32_t)wild[random_between(random, 0, 7)];
        }
    }
}

void subcase_fill_offsets(const product_subcase *subcase, int32_t *offsets)
{
    random_source random = {subcase_input_seed(subcase, TG_OPERAND_GROUP_OFFSETS)};
    const int64_t groups = subcase->problem.group_count;
    const int64_t m = subcase->dispatch.m;
    const int64_t some_row = random_between(&random, 0, m);
    const int64_t some_group = random_between(&random, 0, groups - 1);
    cut_at_random(&random, 0, m, offsets, groups);
    switch (subcase->groups) {
    case GROUPS_BESIDE_TILES: cut_beside_tiles(&random, subcase, offsets); break;
    case GROUPS_MOSTLY_EMPTY: empty_most_groups(&random, offsets, groups); break;
    case GROUPS_ALL_EMPTY: cut_at_random(&random, some_row, some_row, offsets, groups); break;
    case GROUPS_INSET: cut_at_random(&random, (m + 4) / 5, m - m / 4, offsets, groups); break;
    case GROUPS_ONE_HAS_ALL:
        for (int64_t group = 0; group <= groups; group++) {
            offsets[group] = group <= some_group ? 0 : (int32_t)m;
        }
        break;
    case GROUPS_UNSORTED:
        for (int64_t group = 0; group <= groups; group++) {
            offsets[group] = (int32_t)random_between(&random, 0, m);
        }
        break;
    case GROUPS_WILD: spoil(&random, m, offsets, groups); break;
    default: break;
    }
}

int32_t subcase_expert_id(const product_subcase *subcase, int64_t choice)
{
    const int64_t experts = subcase->problem.group_count;
    random_source random = random_sequence(subcase_input_seed(subcase, TG_OPERAND_EXPERT_IDS), 0,
                                           subcase->ids == IDS_ALL_THE_SAME ? 0 : choice);
    const int64_t good = random_between(&random, 0, experts - 1);
    /* The last three are good ones to a kernel that looks at too few of their bits. */
    const int64_t bad[] = {-1,        -experts,         experts,        experts + 1,
                           INT32_MAX, INT32_MIN + good, good + 0x10000, good + 0x40000000};
    const bool is_bad =
        subcase->ids == IDS_ALL_BAD || (subcase->ids == IDS_SOME_BAD && one_in(&random, 3));
    return (int32_t)(is_bad ? bad[random_between(&random, 0, 7)] : good);
}
