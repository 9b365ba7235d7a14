/* Greedy: each row is the one, of many drawn at random, that holds the most new pairs. */
#include "conformance/pairwise.h"

#include "cli/host.h"

enum {
    DRAWS_PER_ROW = 3000,
    DRAWS_BEFORE_STOPPING = 100000 /* Finds a pair that one row in 5000 holds, but for e^-20. */
};

typedef struct coverage {
    const pairwise_space *space;
    size_t firsts[PAIRWISE_MAX_FACTORS + 1]; /* Numbers all factors' values in one sequence. */
    bool *held; /* By two such numbers; a value alone, by its own twice. */
} coverage;

/* A factor's partners are itself and those before it. */
void pairwise_pair(pairwise_space *space, uint64_t these, uint64_t those)
{
    for (int i = 0; i < space->factor_count; i++) {
        const uint64_t itself = UINT64_C(1) << i;
        const uint64_t others = (these & itself ? those : 0) | (those & itself ? these : 0);
        space->partners[i] |= (others & (itself - 1)) | ((these | those) & itself);
    }
}

/* Counts the row's pairs that are not yet held, and holds them if `keep`. */
static int new_pairs(coverage *covered, const pairwise_row *row, bool keep)
{
    const pairwise_space *space = covered->space;
    const size_t total = covered->firsts[space->factor_count];
    int count = 0;
    for (int i = 0; i < space->factor_count; i++) {
        bool *line = covered->held + (covered->firsts[i] + (size_t)row->values[i]) * total;
        for (uint64_t rest = space->partners[i]; rest != 0; rest &= rest - 1) {
            const int j = __builtin_ctzll(rest);
            bool *held = line + covered->firsts[j] + row->values[j];
            /* A new value is sure to need a row, so it should not wait until pairs run out. */
            count += *held ? 0 : 1 + (i == j) * space->factor_count * space->factor_count;
            *held = *held || keep;
        }
    }
    return count;
}

static bool choose_row(coverage *covered, random_source *random, pairwise_row *best)
{
    int most = 0;
    for (int draws = 0; draws < (most > 0 ? DRAWS_PER_ROW : DRAWS_BEFORE_STOPPING); draws++) {
        const pairwise_row row = covered->space->draw(covered->space->context, random);
        const int count = new_pairs(covered, &row, false);
        if (count > most) {
            most = count;
            *best = row;
        }
    }
    return most > 0 && new_pairs(covered, best, true) > 0;
}

pairwise_row *pairwise_cover(const pairwise_space *space, int *count)
{
    coverage covered = {.space = space};
    for (int i = 0; i < space->factor_count; i++) {
        covered.firsts[i + 1] = covered.firsts[i] + (size_t)space->value_counts[i];
    }
    const size_t total = covered.firsts[space->factor_count];
    covered.held = host_allocate(total * total, sizeof *covered.held);
    random_source random = {0};
    pairwise_row *rows = NULL;
    pairwise_row row;
    for (*count = 0; choose_row(&covered, &random, &row); ++*count) {
        rows = host_grow(rows, (size_t)*count, sizeof row);
        rows[*count] = row;
    }
    free(covered.held);
    return rows;
}
