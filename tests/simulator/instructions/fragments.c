#include "instructions/fragments.h"

#include <math.h>

void fragments_read_a(site at, factors *f)
{
    const type *t = at.in->types[1];
    const unsigned packed = 32 / t->bits;
    require_terms(at, 1, WARP_ROWS * at.in->k / packed / LANES);
    const operand *a = &at.in->operands[1];
    for (unsigned r = 0; r < a->count; r++) {
        for (unsigned lane = 0; lane < LANES; lane++) {
            for (unsigned e = 0; e < packed; e++) {
                f->a[lane / 4 + r % 2 * 8][(r / 2 * 4 + lane % 4) * packed + e] =
                    type_decode(t, term_value(at.warp, &a->terms[r], lane) >> (e * t->bits));
            }
        }
    }
}

void fragments_read_b(site at, factors *f)
{
    const type *t = at.in->types[2];
    const unsigned packed = 32 / t->bits;
    require_terms(at, 2, 8 * at.in->k / packed / LANES);
    const operand *b = &at.in->operands[2];
    for (unsigned r = 0; r < b->count; r++) {
        for (unsigned lane = 0; lane < LANES; lane++) {
            for (unsigned e = 0; e < packed; e++) {
                f->b[(r * 4 + lane % 4) * packed + e][lane / 4] =
                    type_decode(t, term_value(at.warp, &b->terms[r], lane) >> (e * t->bits));
            }
        }
    }
}

static uint64_t encode_sum(const instruction *in, double sum)
{
    if (in->types[0]->fraction_bits > 0) {
        return type_encode(in->types[0], sum);
    }
    return (uint32_t)(int64_t)(in->has[MOD_SATFINITE] ? fmax(fmin(sum, INT32_MAX), INT32_MIN)
                                                      : sum);
}

/* Eight columns at a time, which the compiler keeps in vector registers. */
static void multiply_strip(const factors *f, unsigned depth, unsigned first_column,
                           double sums[WARP_ROWS][8])
{
    for (unsigned row = 0; row < WARP_ROWS; row++) {
        double strip[8] = {0};
        for (unsigned k = 0; k < depth; k++) {
            const double *b = &f->b[k][first_column];
#pragma GCC unroll 8
            for (unsigned j = 0; j < 8; j++) {
                strip[j] += f->a[row][k] * b[j];
            }
        }
        for (unsigned j = 0; j < 8; j++) {
            sums[row][j] = strip[j];
        }
    }
}

void fragments_multiply(site at, const factors *f, const operand *addend)
{
    const instruction *in = at.in;
    const type *t = in->types[0];
    const unsigned packed = 32 / t->bits;
    require_terms(at, 0, in->n / 2 / packed);
    for (unsigned strip = 0; strip < in->n / 8; strip++) {
        double sums[WARP_ROWS][8];
        multiply_strip(f, in->k, strip * 8, sums);
        for (unsigned lane = 0; lane < LANES; lane++) {
            uint64_t results[4] = {0};
            for (unsigned v = 0; v < 4; v++) {
                const unsigned shift = v % packed * t->bits;
                const double c =
                    addend == NULL
                        ? 0
                        : type_decode(
                              t,
                              term_value(at.warp, &addend->terms[(strip * 4 + v) / packed], lane) >>
                                  shift);
                results[v / packed] |=
                    encode_sum(in, c + sums[lane / 4 + v / 2 * 8][lane % 4 * 2 + v % 2]) << shift;
            }
            for (unsigned r = 0; r < 4 / packed; r++) {
                output(at.warp, in, strip * 4 / packed + r)[lane] = results[r];
            }
        }
    }
}
