/* The values that a trial's inputs hold. */
#include "cli/random.h"
#include "conformance/trial.h"

#include <math.h>

static double integer_value(random_source *random, trial_data data, tg_type type)
{
    int64_t least = type == TG_TYPE_S32 ? INT32_MIN : INT8_MIN;
    int64_t most = -least - 1;
    if (type == TG_TYPE_U8) {
        least = 0;
        most = UINT8_MAX;
    }
    if (data == DATA_ALL_BITS) {
        return (double)random_between(random, least, most);
    }
    if (data == DATA_LARGEST) {
        return (double)(most - random_between(random, 0, 3));
    }
    const int64_t reach = data == DATA_TIES ? 40 : 4;
    return (double)random_between(random, least == 0 ? 0 : -reach, reach);
}

static double real_value(random_source *random, const product_trial *trial, operand_role role)
{
    const bool factor = role == ROLE_A || role == ROLE_B;
    if (trial->data == DATA_ALL_BITS) {
        return random_real(random);
    }
    if (trial->data == DATA_TIES) {
        /* Addends follow alpha, so that they neither swamp the sum nor vanish beside it. */
        return (double)random_between(random, -40, 40) * (factor ? 1.0 : trial->dispatch.alpha);
    }
    const double unit = trial->data == DATA_SUBNORMAL && role == ROLE_A ? 0x1p-24 : 1;
    return (double)random_between(random, -4, 4) * unit;
}

/* Kernels that clamp their loads repeat a matrix's corners, and must then discard them rather than
 * multiply them by zero. So a corner is often not finite, and other elements are seldom. */
static double sometimes_non_finite(random_source *random, const operand_shape *shape, int64_t line,
                                   int64_t at, double otherwise)
{
    static const double values[] = {INFINITY, -INFINITY, NAN};
    const bool corner =
        (line == 0 || line == shape->lines - 1) && (at == 0 || at == shape->length - 1);
    const int64_t odds = corner ? 3 : shape->lines * shape->length;
    return random_between(random, 1, odds) == 1 ? values[random_between(random, 0, 2)] : otherwise;
}

static double draw_value(random_source *random, const product_trial *trial, operand_role role,
                         const operand_shape *shape, int64_t line, int64_t at)
{
    if (shape->type == TG_TYPE_S8 || shape->type == TG_TYPE_U8 || shape->type == TG_TYPE_S32) {
        return integer_value(random, trial->data, shape->type);
    }
    const double value = real_value(random, trial, role);
    return trial->data == DATA_NON_FINITE ? sometimes_non_finite(random, shape, line, at, value)
                                          : value;
}

void trial_fill(const product_trial *trial, operand_role role, void *first_element)
{
    const operand_shape shape = trial_operand(trial, role);
    random_source random = {trial->data_seed + role};
    for (int64_t batch = 0; batch < shape.batches; batch++) {
        for (int64_t line = 0; line < shape.lines; line++) {
            const int64_t first = batch * shape.batch_stride + line * shape.line_stride;
            for (int64_t at = 0; at < shape.length; at++) {
                const double value = draw_value(&random, trial, role, &shape, line, at);
                /* Cannot fail: every value is one that its type holds or rounds. */
                (void)tg_convert(TG_TYPE_F64, &value, shape.type,
                                 (char *)first_element + (first + at) * shape.element_bytes, 1,
                                 NULL);
            }
        }
    }
}
