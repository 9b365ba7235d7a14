#include "product/epilogue.h"

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/text.h"

#include <assert.h>
#include <math.h>
#include <string.h>

static double identity(double x)
{
    return x;
}

static double relu(double x)
{
    return fmax(x, 0);
}

static double gelu(double x)
{
    return x / 2 * erfc(-x * M_SQRT1_2);
}

static double gelu_tanh(double x)
{
    static const double cubic_weight = 0.044715;
    return x / 2 * (1 + tanh(sqrt(M_2_PI) * (x + (cubic_weight * x * x * x))));
}

static double silu(double x)
{
    return x / (1 + exp(-x));
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static const struct {
    const char *name;
    double (*function)(double x);
} activations[] = {
    [TG_ACTIVATION_NONE] = {"none", identity},
    [TG_ACTIVATION_RELU] = {"relu", relu},
    [TG_ACTIVATION_GELU] = {"gelu", gelu},
    [TG_ACTIVATION_GELU_TANH] = {"gelu-tanh", gelu_tanh},
    [TG_ACTIVATION_SILU] = {"silu", silu},
    [TG_ACTIVATION_SIGMOID] = {"sigmoid", sigmoid},
    [TG_ACTIVATION_TANH] = {"tanh", tanh},
    [TG_ACTIVATION_LEAKY_RELU] = {"leaky-relu", identity}, /* After its slope. */
};
static_assert(TG_COUNT_OF(activations) == TG_ACTIVATION_COUNT, "each activation has a row");

const char *tg_activation_name(tg_activation activation)
{
    return activation < TG_ACTIVATION_COUNT ? activations[activation].name : NULL;
}

tg_status tg_activation_from_name(const char *name, tg_activation *activation, tg_error *error)
{
    TG_REQUIRE(name, error);
    TG_REQUIRE(activation, error);
    char names[sizeof error->message] = "";
    for (tg_activation each = 0; each < TG_ACTIVATION_COUNT; each++) {
        if (strcmp(name, activations[each].name) == 0) {
            *activation = each;
            return TG_OK;
        }
        tg_append(names, sizeof names, "%s%s", each > 0 ? ", " : "", activations[each].name);
    }
    return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "name", 0, 0,
                         "there is no activation \"%.64s\"; there are %s", name, names);
}

uint32_t tg_activation_step(tg_activation activation)
{
    if (activation == TG_ACTIVATION_NONE) {
        return 0;
    }
    return activation == TG_ACTIVATION_RELU ? TG_STEP_RELU : TG_STEP_ACTIVATION;
}

double tg_activate(const tg_epilogue *epilogue, double x)
{
    return activations[epilogue->activation].function(
        x < 0 && epilogue->slope != 0 ? epilogue->slope * x : x);
}

double tg_activation_slope(const tg_epilogue *epilogue, double x)
{
    static const double step = 0x1p-16;
    if (epilogue->activation == TG_ACTIVATION_RELU ||
        epilogue->activation == TG_ACTIVATION_LEAKY_RELU) {
        return x > 0 ? 1 : epilogue->slope;
    }
    return (tg_activate(epilogue, x + step) - tg_activate(epilogue, x - step)) / (2 * step);
}

tg_epilogue tg_epilogue_with(tg_epilogue epilogue, float alpha, float beta)
{
    epilogue.steps &= ~(uint32_t)(TG_STEP_ALPHA | TG_STEP_C);
    epilogue.steps |= (alpha != 1 ? TG_STEP_ALPHA : 0U) | (beta != 0 ? TG_STEP_C : 0U);
    epilogue.alpha = alpha;
    epilogue.beta = beta;
    return epilogue;
}
