/* Draws where a subcase's operands lie: their strides, and their offsets in their images. */
#include "conformance/drawing.h"
#include "conformance/products.h"

enum { VECTOR_BYTES = 16 };

/* At least `least`, a multiple of `unit`, and as often as not the smallest such. */
static int64_t draw_stride(random_source *random, int64_t least, int64_t unit)
{
    return round_up(least, unit) + (one_in(random, 2) ? 0 : unit * random_between(random, 1, 5));
}

static void draw_strides(random_source *random, product_subcase *subcase, operand_role role,
                         int64_t unit)
{
    tg_matrix *matrix = dispatch_matrix(&subcase->dispatch, role);
    const operand_shape packed = subcase_operand(subcase, role);
    const int64_t batches = subcase_matrix_count(subcase, role);
    if (batches > 1 && one_in(random, 4)) { /* Interleaved, as attention heads are. */
        matrix->batch_stride = draw_stride(random, packed.length, unit);
        matrix->leading_dimension = draw_stride(random, batches * matrix->batch_stride, unit);
        return;
    }
    const int64_t leading = draw_stride(random, packed.length, unit);
    matrix->leading_dimension = leading == packed.line_stride && one_in(random, 2) ? 0 : leading;
    /* Sometimes a view of a matrix with more lines. */
    const int64_t lines = packed.lines + (one_in(random, 4) ? random_between(random, 1, 3) : 0);
    matrix->batch_stride = draw_stride(random, lines * leading, unit);
    if ((role != ROLE_D || batches == 1) && one_in(random, 4)) {
        matrix->batch_stride = 0;
    }
}

/* An operand mostly touches one end of its image, where a harness may have a guard page. */
static void draw_place(random_source *random, product_subcase *subcase, operand_role role,
                       bool aligned)
{
    const int64_t bits = tg_type_bits(subcase_operand(subcase, role).type);
    if (bits == 0) {
        return;
    }
    const int64_t alignment = aligned ? VECTOR_BYTES : bits / 8;
    if (dispatch_matrix(&subcase->dispatch, role) != NULL) {
        draw_strides(random, subcase, role, alignment * 8 / bits);
    }
    if (one_in(random, 2)) {
        subcase->offsets[role] =
            -subcase_operand(subcase, role).bytes % IMAGE_GRANULE & -(uint64_t)alignment;
    } else if (one_in(random, 2)) {
        subcase->offsets[role] = (uint64_t)(alignment * random_between(random, 1, 20));
    }
}

static bool is_aligned(const product_subcase *subcase, operand_role role)
{
    const operand_shape shape = subcase_operand(subcase, role);
    return subcase->offsets[role] % VECTOR_BYTES == 0 &&
           (shape.lines <= 1 || shape.line_stride * shape.element_bytes % VECTOR_BYTES == 0) &&
           (shape.batches <= 1 || shape.batch_stride * shape.element_bytes % VECTOR_BYTES == 0);
}

void draw_places(random_source *random, product_subcase *subcase, bool aligned_inputs)
{
    const bool weights = has_weights(&subcase->problem);
    const bool aligned_others = one_in(random, 2);
    for (operand_role role = 0; role < ROLE_WORKSPACE; role++) {
        const bool aligned = role == ROLE_A || role == ROLE_B ? aligned_inputs : aligned_others;
        draw_place(random, subcase, role,
                   aligned || (role == ROLE_B && weights) || one_in(random, 4));
    }
    /* Inputs that were aligned by chance would run another case's kernel. */
    if (!aligned_inputs && is_aligned(subcase, ROLE_A) && is_aligned(subcase, ROLE_B)) {
        const operand_role role = weights || one_in(random, 2) ? ROLE_A : ROLE_B;
        subcase->offsets[role] += (uint64_t)subcase_operand(subcase, role).element_bytes;
    }
    subcase->in_place = subcase->problem.c_type == subcase->problem.d_type && one_in(random, 2);
    if (subcase->in_place) {
        subcase->dispatch.c = subcase->dispatch.d;
    }
    subcase->omit_unused = one_in(random, 2);
}
