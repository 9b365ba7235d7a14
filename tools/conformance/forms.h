/* A form is what a solver looks at in a problem besides its sizes: the types of A and B, their
 * layouts, whether they are promised to be aligned, the blocks of their scales, groups, and
 * the shortcuts that are allowed. */
#ifndef TILEGEMM_CONFORMANCE_FORMS_H
#define TILEGEMM_CONFORMANCE_FORMS_H

#include <stdbool.h>
#include <tilegemm/tilegemm.h>

/* What a case is about. Each form belongs to one of the first FORM_FEATURE_COUNT. */
typedef enum case_feature {
    FEATURE_PLAIN,
    FEATURE_WEIGHTS,
    FEATURE_SCALED,    /* fp8, with or without scales, and integers with them. */
    FEATURE_GROUPS,    /* Of any of the above. */
    FEATURE_SHORTCUTS, /* The kernels that take one, with or without groups. */
    FEATURE_INVARIANCE,
    /* What models need besides. These have too many options for forms; see model_problems.h. */
    FEATURE_FORMATS,     /* The general ones. */
    FEATURE_ZERO_POINTS, /* Of 8-bit inputs. */
    FEATURE_GATED,
    FEATURE_ROUTED,
    FEATURE_ATTENTION, /* Variable sizes, two batch axes, and lines that overlap. */
    FEATURE_NETWORKS,
    FEATURE_CONVOLUTIONS,
    FEATURE_TRAINING,    /* Its epilogues. */
    FEATURE_TUNED,       /* The kernels that a tuning names. */
    FEATURE_ASSUMPTIONS, /* These are in no case_list: checklist.h adds them. */
    FEATURE_COUNT
} case_feature;

enum {
    FORM_FEATURE_COUNT = FEATURE_SHORTCUTS + 1,
    MODEL_FEATURE_COUNT = FEATURE_TUNED - FEATURE_FORMATS
};

static inline bool is_of_models(case_feature feature)
{
    return feature >= FEATURE_FORMATS && feature < FEATURE_TUNED;
}

const char *feature_name(case_feature feature);

typedef enum form_depth {
    DEPTH_UNSCALED,
    DEPTH_WHOLE,
    DEPTH_32,
    DEPTH_64,
    DEPTH_128,
    DEPTH_COUNT
} form_depth;

/* The pairs of types: a name, A's and then B's. */
/* clang-format off */
#define FORM_INPUTS(X) \
    X(F16, F16, F16) \
    X(BF16, BF16, BF16) \
    X(F32, F32, F32) \
    X(S8, S8, S8) \
    X(U8, U8, U8) \
    X(S8_U8, S8, U8) \
    X(U8_S8, U8, S8) \
    X(F16_S8, F16, S8) \
    X(F16_U8, F16, U8) \
    X(F16_S4, F16, S4) \
    X(F16_U4, F16, U4) \
    X(BF16_S8, BF16, S8) \
    X(BF16_U8, BF16, U8) \
    X(BF16_S4, BF16, S4) \
    X(BF16_U4, BF16, U4) \
    X(E4M3, E4M3, E4M3) \
    X(E5M2, E5M2, E5M2) \
    X(E4M3_E5M2, E4M3, E5M2) \
    X(E5M2_E4M3, E5M2, E4M3)
/* clang-format on */
#define INPUT_ID(name, a, b) INPUT_##name,
typedef enum form_input { FORM_INPUTS(INPUT_ID) INPUT_COUNT } form_input;

enum { LAYOUT_NN, LAYOUT_NT, LAYOUT_TN, LAYOUT_TT, LAYOUT_COUNT };
enum { SIDE_A = 1, SIDE_B = 2, BOTH_SIDES = 3 };
typedef enum form_shortcut {
    SHORTCUT_NONE,
    SHORTCUT_USUAL, /* tf32, unpromoted fp8 or prescaled weights, whichever applies. */
    SHORTCUT_F16_SUMS,
    SHORTCUT_QUANTISED_A,
    SHORTCUT_COUNT
} form_shortcut;
enum {
    FORM_COUNT =
        INPUT_COUNT * LAYOUT_COUNT * 2 * DEPTH_COUNT * 2 * (BOTH_SIDES + 1) * SHORTCUT_COUNT
};

typedef struct problem_form {
    int input, layout;
    bool aligned;
    int depth;
    bool grouped;
    int shortcut;
    /* Where 8-bit inputs have a depth of 128: the sides that lack a scale for each line. Those take
     * fewer registers, and so allow more tiles. */
    int coarse_sides;
} problem_form;

problem_form form_at(int index);

/* FEATURE_COUNT if no device takes the form, as with weights that are row-major. */
case_feature form_feature(problem_form form);

/* A problem of that form, with a 32-bit D, no epilogue and no limit on its workspace. Any scales
 * are f32, and go by the row of an 8-bit A and the column of B unless they are coarse. Any groups
 * number one. To allow a shortcut, the scales of weights have A's type. */
tg_problem form_problem(problem_form form);

#endif
