/* Few cases that between them pair each kernel family with the options of a feature of models.
 * Which kernels take a problem depends on most of its options. So a pool of problems is drawn, the
 * planner is asked about each, and the cases are chosen from its answers. */
#include "cli/host.h"
#include "conformance/case_sources.h"
#include "conformance/layer_problems.h"
#include "conformance/model_problems.h"
#include "conformance/pairwise.h"

#include <math.h>
#include <string.h>

enum {
    FACTOR_ENTRY,  /* Its place in the pool. It is paired with nothing. */
    FACTOR_MODULE, /* The value of these three is the first entry that has it. */
    FACTOR_STYLE,
    FACTOR_FAMILY,
    FACTOR_ALIGNED,
    FACTOR_SPLIT,
    FACTOR_FEW_ROWS, /* Vulkan scales the sums of such tiles, and decodes the weights of others. */
    FACTOR_LAYOUT,
    FACTOR_GROUPED, /* 2 with a bias for each. */
    FACTOR_FEATURE, /* Of its inputs alone. */
    FACTOR_SHORTCUT,
    FACTOR_A, /* These five take a tg_type. */
    FACTOR_B,
    FACTOR_A_SCALES,
    FACTOR_B_SCALES,
    FACTOR_OFFSETS,
    FACTOR_A_WIDTH,
    FACTOR_DECODER,
    FACTOR_WIDTHS, /* Of A and of weights, where those are aligned. CUDA has modules for each. */
    FACTOR_DEPTH,  /* These two take the side's bits. */
    FACTOR_B_LINES,
    FACTOR_SHIFT, /* Zeros on either side, or offsets. */
    FACTOR_SCALED,
    FACTOR_GATED,
    FACTOR_ROUTING, /* Whether A and D have a row for each choice. */
    FACTOR_WEIGHTS, /* These two take a tg_type. */
    FACTOR_D,
    FACTOR_BIASED,
    FACTOR_ACTIVATION,
    FACTOR_LAYERS,
    FACTOR_REPEATS,  /* Three hidden layers are alike. */
    FACTOR_IDENTITY, /* One has no activation. The deepest networks have all the others. */
    FACTOR_LIMIT,    /* A network has the most layers, the widest that may be, or neither. */
    FACTOR_EDGES,  /* Whether a network's widths are all multiples of 16, or a pixel's bytes are. */
    FACTOR_WIDEST, /* These two take the number's bits. */
    FACTOR_CHANNELS,
    FACTOR_WINDOW,
    FACTOR_KEPT,  /* A pre-activation is absent, written, read, or read and of D's type. */
    FACTOR_Z,     /* Its type, for each direction. */
    FACTOR_SLOPE, /* One more than the activation whose gradient is taken. */
    FACTOR_SUMS,
    FACTOR_AXES, /* Whether D is column-major, and whether the bias goes by the row. */
    FACTOR_LONE_PART,
    FACTOR_COUNT
};

#define ONLY(name) (UINT64_C(1) << FACTOR_##name)

_Static_assert(FACTOR_COUNT * sizeof(int) <= sizeof(pairwise_row), "a row holds them");

enum { SMALL_VALUES = 32 }; /* More than any factor has, but for the first four. */

/* A problem, and a kernel that takes it. */
typedef struct pool_entry {
    tg_problem problem;
    int kernel;
    pairwise_row options;
} pool_entry;

typedef struct case_pool {
    const case_builder *builder;
    kernel_list kernels; /* In the order in which they were met. */
    pool_entry *entries;
    int count;
} case_pool;

/* ---- The options --------------------------------------------------------------------------- */

/* Which code turns B into values: one for each width, one for high bits, one for tables and one
 * for fp8. */
static int decoder_of(const tg_problem *problem)
{
    enum { OF_FLOATS, OF_TABLES, OF_FP8, OF_BYTE_INPUTS };
    enum { OF_HIGH_BITS = 5 }; /* Between the widths of 4 and 8. */
    if (!type_is_wide_float(problem->a_type)) {
        return OF_BYTE_INPUTS;
    }
    if (bits_above_nibble(problem->b_type) > 0) {
        return OF_HIGH_BITS;
    }
    if (has_weights(problem)) {
        return type_has_table(problem->b_type) ? OF_TABLES : (int)tg_type_bits(problem->b_type);
    }
    return type_is_fp8(problem->b_type) ? OF_FP8 : OF_FLOATS;
}

static case_feature feature_of_inputs(const tg_problem *problem)
{
    if (is_in_general_formats(problem)) {
        return FEATURE_FORMATS;
    }
    if (has_integer_zeros(problem)) {
        return FEATURE_ZERO_POINTS;
    }
    if (has_weights(problem)) {
        return FEATURE_WEIGHTS;
    }
    return has_scales(problem) || type_is_fp8(problem->a_type) ? FEATURE_SCALED : FEATURE_PLAIN;
}

static int bits_of_side(int64_t side)
{
    return side == TG_WHOLE ? 0 : 1 + __builtin_ctzll((uint64_t)side);
}

static void add_layer_options(const tg_problem *problem, int *values)
{
    int64_t widest = 0;
    int64_t widths = 0;
    for (uint32_t layer = 0; layer < problem->hidden_count; layer++) {
        widest = larger(widest, problem->hidden[layer].width);
        widths |= problem->k | problem->hidden[layer].width;
        values[FACTOR_IDENTITY] |= problem->hidden[layer].activation == TG_ACTIVATION_NONE;
    }
    if (has_hidden_layers(problem)) {
        values[FACTOR_REPEATS] =
            problem->hidden_count > 2 &&
            memcmp(problem->hidden, problem->hidden + 1, 2 * sizeof *problem->hidden) == 0;
        values[FACTOR_LAYERS] = (int)problem->hidden_count;
        values[FACTOR_LIMIT] =
            problem->hidden_count == TG_MAX_LAYERS - 1 ? 2 : widest == TG_MAX_LAYER_WIDTH;
        values[FACTOR_WIDEST] = ilogb((double)larger(widest - 1, 16));
    }
    if (has_images(problem)) {
        const int64_t channels = channel_count(problem);
        widths = channels * tg_type_bits(problem->a_type) / 8;
        values[FACTOR_CHANNELS] = ilogb((double)(channels * channels));
        values[FACTOR_WINDOW] = (int)kind_of_window(problem);
        values[FACTOR_ALIGNED] &= widths % 16 == 0;
    }
    values[FACTOR_EDGES] = widths % 16 != 0;
}

static void add_training_options(const tg_problem *problem, int *values)
{
    values[FACTOR_LONE_PART] = (int)lone_part_of(problem);
    const tg_type z = problem->pre_activation_type;
    const bool reads_z = problem->flags & TG_ACTIVATION_GRADIENT;
    values[FACTOR_KEPT] = (z != TG_TYPE_NONE) + reads_z + (reads_z && z == problem->d_type);
    values[FACTOR_Z] = 2 * (int)z + reads_z;
    values[FACTOR_SLOPE] = reads_z ? (int)problem->activation + 1 : 0;
    values[FACTOR_SUMS] = (problem->flags & TG_BIAS_GRADIENT) != 0;
    values[FACTOR_AXES] = 2 * (int)problem->d_layout + ((problem->flags & TG_BIAS_PER_ROW) != 0);
}

static pairwise_row options_of(const tg_problem *problem)
{
    const tg_scaling *a = &problem->a_scaling;
    const tg_scaling *b = &problem->b_scaling;
    const int zeros =
        (a->zero_type != TG_TYPE_NONE ? SIDE_A : 0) | (b->zero_type != TG_TYPE_NONE ? SIDE_B : 0);
    pairwise_row row = {{
        [FACTOR_ALIGNED] = problem->input_alignment != 0,
        [FACTOR_LAYOUT] = (int)(2 * problem->a_layout + problem->b_layout),
        [FACTOR_GROUPED] = (problem->group_count > 0) + ((problem->flags & TG_BIAS_PER_GROUP) != 0),
        [FACTOR_FEATURE] = (int)feature_of_inputs(problem),
        [FACTOR_SHORTCUT] = allowed_shortcuts(problem) != 0,
        [FACTOR_A] = (int)problem->a_type,
        [FACTOR_B] = (int)problem->b_type,
        [FACTOR_A_SCALES] = (int)a->scale_type,
        [FACTOR_B_SCALES] = (int)b->scale_type,
        [FACTOR_OFFSETS] = (int)problem->b_offset_type,
        [FACTOR_A_WIDTH] = (int)tg_type_bits(problem->a_type) / 8,
        [FACTOR_DECODER] = decoder_of(problem),
        [FACTOR_WIDTHS] =
            has_weights(problem) && problem->input_alignment != 0
                ? (int)(tg_type_bits(problem->a_type) + bits_in_stride(problem->b_type)) / 4
                : 0,
        [FACTOR_DEPTH] = bits_of_side(scale_depth(problem)),
        [FACTOR_B_LINES] = bits_of_side(b->lines),
        [FACTOR_SHIFT] = problem->b_offset_type != TG_TYPE_NONE ? BOTH_SIDES + 1 : zeros,
        [FACTOR_SCALED] = has_scales(problem),
        [FACTOR_GATED] = (problem->flags & TG_GATED) != 0,
        [FACTOR_ROUTING] = (problem->flags & TG_ROW_PER_CHOICE ? 2 : 0) +
                           (problem->expert_weight_type == TG_TYPE_NONE),
        [FACTOR_WEIGHTS] = (int)problem->expert_weight_type,
        [FACTOR_D] = (int)problem->d_type,
        [FACTOR_BIASED] = problem->bias_type != TG_TYPE_NONE,
        [FACTOR_ACTIVATION] = (int)problem->activation,
    }};
    add_layer_options(problem, row.values);
    add_training_options(problem, row.values);
    return row;
}

static bool has_own_sizes(case_feature feature)
{
    return feature == FEATURE_NETWORKS || feature == FEATURE_CONVOLUTIONS;
}

/* A family meets the options for which it has code of its own. The others show each value once,
 * unless `full`. CUDA has modules that only general formats, zero points, networks and convolutions
 * run. */
static void choose_pairs(pairwise_space *pairs, case_feature feature, bool full, bool is_cuda)
{
    static const struct {
        uint64_t of_family, shared;
        uint64_t if_compiled; /* Of the family too, on CUDA, where no case waits for a compiler. */
    } options[FEATURE_COUNT] = {
        [FEATURE_FORMATS] = {ONLY(DECODER) | ONLY(A_WIDTH) | ONLY(SHIFT) | ONLY(ALIGNED) |
                                 ONLY(SPLIT),
                             ONLY(B_SCALES) | ONLY(STYLE) | ONLY(A) | ONLY(B) | ONLY(A_SCALES) |
                                 ONLY(OFFSETS) | ONLY(DEPTH) | ONLY(B_LINES) | ONLY(LAYOUT) |
                                 ONLY(GROUPED)},
        [FEATURE_ZERO_POINTS] = {ONLY(SHIFT) | ONLY(SCALED) | ONLY(SPLIT) | ONLY(ALIGNED),
                                 ONLY(STYLE) | ONLY(A) | ONLY(B) | ONLY(B_LINES) | ONLY(LAYOUT) |
                                     ONLY(D) | ONLY(GROUPED)},
        [FEATURE_GATED] = {ONLY(SPLIT) | ONLY(BIASED) | ONLY(SCALED),
                           ONLY(D) | ONLY(FEATURE) | ONLY(GROUPED) | ONLY(ACTIVATION)},
        [FEATURE_ROUTED] = {ONLY(GROUPED), ONLY(ROUTING) | ONLY(WEIGHTS) | ONLY(D) | ONLY(GATED) |
                                               ONLY(FEATURE) | ONLY(A_WIDTH)},
        [FEATURE_ATTENTION] = {ONLY(ALIGNED) | ONLY(SPLIT) | ONLY(A_WIDTH),
                               ONLY(LAYOUT) | ONLY(FEATURE)},
        [FEATURE_NETWORKS] = {ONLY(EDGES),
                              ONLY(A) | ONLY(ALIGNED) | ONLY(GROUPED) | ONLY(BIASED) | ONLY(LIMIT) |
                                  ONLY(REPEATS) | ONLY(IDENTITY),
                              ONLY(A) | ONLY(ALIGNED) | ONLY(GROUPED) | ONLY(LAYERS) |
                                  ONLY(WIDEST) | ONLY(D)},
        [FEATURE_CONVOLUTIONS] = {ONLY(ALIGNED) | ONLY(EDGES) | ONLY(LAYOUT) | ONLY(SPLIT) |
                                      ONLY(A_WIDTH),
                                  ONLY(A) | ONLY(CHANNELS) | ONLY(WINDOW) | ONLY(GATED) |
                                      ONLY(SUMS) | ONLY(BIASED) | ONLY(STYLE),
                                  ONLY(WINDOW)},
        [FEATURE_TRAINING] = {ONLY(SUMS),
                              ONLY(KEPT) | ONLY(AXES) | ONLY(SPLIT) | ONLY(Z) | ONLY(SLOPE) |
                                  ONLY(D) | ONLY(FEATURE) | ONLY(GROUPED),
                              ONLY(KEPT) | ONLY(AXES) | ONLY(SPLIT) | ONLY(LONE_PART)}};
    const uint64_t own =
        options[feature].of_family | (is_cuda || full ? options[feature].if_compiled : 0);
    const uint64_t all = own | options[feature].shared;
    pairwise_pair(pairs, ONLY(FAMILY), full ? all | ONLY(SHORTCUT) : own);
    pairwise_pair(pairs, options[feature].shared, 0);
    if (full) {
        pairwise_pair(pairs, own | ONLY(STYLE), own | ONLY(LAYOUT) | ONLY(FEATURE));
        pairwise_pair(pairs, ONLY(ROUTING), all);
    }
    if (feature == FEATURE_FORMATS) {
        pairwise_pair(pairs, ONLY(FEW_ROWS), own | ONLY(B_SCALES) | (full ? all : 0));
    }
    if (feature == FEATURE_FORMATS &&
        (is_cuda || full)) { /* CUDA finds zeros by the scales' strides. */
        pairwise_pair(pairs, ONLY(B_SCALES), ONLY(SHIFT));
    }
    if (feature == FEATURE_TRAINING) { /* A split has an epilogue of its own. */
        pairwise_pair(pairs, ONLY(SPLIT), ONLY(KEPT) | ONLY(AXES));
    }
    if (is_cuda && (full || feature <= FEATURE_ZERO_POINTS || has_own_sizes(feature))) {
        pairwise_pair(pairs, ONLY(MODULE), feature == FEATURE_FORMATS ? ONLY(WIDTHS) : 0);
    }
}

/* ---- The pool ------------------------------------------------------------------------------ */

static const found_kernel *kernel_of(const case_pool *pool, int entry)
{
    return &pool->kernels.kernels[pool->entries[entry].kernel];
}

static int keep_kernel(kernel_list *kept, const found_kernel *kernel)
{
    const int index = kernel_list_index(kept, kernel->name);
    if (index >= 0) {
        return index;
    }
    kept->kernels = host_grow(kept->kernels, (size_t)kept->count, sizeof *kernel);
    kept->kernels[kept->count] = *kernel;
    return kept->count++;
}

static void add_entry(case_pool *pool, const tg_problem *problem, const found_kernel *kernel,
                      bool splits)
{
    pool->entries = host_grow(pool->entries, (size_t)pool->count, sizeof *pool->entries);
    pool_entry *entry = &pool->entries[pool->count];
    *entry = (pool_entry){*problem, keep_kernel(&pool->kernels, kernel), options_of(problem)};
    int *values = entry->options.values;
    values[FACTOR_ENTRY] = pool->count++;
    values[FACTOR_SPLIT] = splits;
    values[FACTOR_FEW_ROWS] = kernel->tile[0] <= 2;
    while (strcmp(kernel_of(pool, values[FACTOR_MODULE])->module, kernel->module) != 0) {
        values[FACTOR_MODULE]++;
    }
    while (strcmp(kernel_of(pool, values[FACTOR_STYLE])->style, kernel->style) != 0) {
        values[FACTOR_STYLE]++;
    }
    while (!same_family(kernel_of(pool, values[FACTOR_FAMILY]), kernel)) {
        values[FACTOR_FAMILY]++;
    }
}

/* Asking is slow, so each family offers one of its kernels for each problem. */
static cli_exit add_problem(case_pool *pool, const tg_problem *problem, random_source *random)
{
    /* A family offers only the kernels that suit a shape. */
    static const int shapes[][2] = {{1024, 1024}, {1, 1024}, {2, 128}, {8, 1024}, {1024, 4}};
    const int *shape = shapes[random_bits(random) % (sizeof shapes / sizeof shapes[0])];
    const tg_profile *profile = pool->builder->profile;
    const char *filter = pool->builder->request->kernel;
    const int64_t asked_split = kernel_name_split(filter);
    kernel_list offered;
    const cli_exit status =
        kernel_list_at_size(profile, problem, filter, shape[0], shape[1], &offered);
    for (int first = 0, end = 0; status == CLI_SUCCESS && first < offered.count; first = end) {
        end = first + 1;
        while (end < offered.count && same_family(&offered.kernels[first], &offered.kernels[end])) {
            end++;
        }
        const found_kernel *kernel = &offered.kernels[random_between(random, first, end - 1)];
        /* A split costs a second pipeline, so it is drawn less often. */
        if (asked_split == 0 && one_in(random, 3) &&
            kernel_serves(profile, problem, kernel->name, 2)) {
            add_entry(pool, problem, kernel, true);
        } else if (kernel_serves(profile, problem, kernel->name, larger(asked_split, 1))) {
            add_entry(pool, problem, kernel, false);
        }
    }
    free(offered.kernels);
    return status;
}

/* ---- Cases --------------------------------------------------------------------------------- */

static pairwise_row draw_entry(const void *context, random_source *random)
{
    const case_pool *pool = context;
    return pool->entries[random_between(random, 0, pool->count - 1)].options;
}

static void add_paired_cases(const case_pool *pool, case_feature feature)
{
    const case_builder *builder = pool->builder;
    const bool full = builder->request->full;
    pairwise_space pairs = {.factor_count = FACTOR_COUNT, .draw = draw_entry, .context = pool};
    for (int factor = 0; factor < FACTOR_COUNT; factor++) {
        pairs.value_counts[factor] = factor <= FACTOR_FAMILY ? pool->count : SMALL_VALUES;
    }
    choose_pairs(&pairs, feature, full, builder->architecture != 0);
    const int64_t usual_split = larger(kernel_name_split(builder->request->kernel), 1);
    const int subcases = has_own_sizes(feature) ? LAYER_SUBCASES : MODEL_SUBCASES;
    int count = 0;
    pairwise_row *rows = pairwise_cover(&pairs, &count);
    for (int i = 0; i < count; i++) {
        const int entry = rows[i].values[FACTOR_ENTRY];
        case_append(builder, (conformance_case){
                                 .feature = feature,
                                 .subcase_count = full ? 2 * subcases : subcases,
                                 .problem = pool->entries[entry].problem,
                                 .kernel = *kernel_of(pool, entry),
                                 .split = rows[i].values[FACTOR_SPLIT] ? ANY_SPLIT : usual_split,
                                 .long_sum = feature == FEATURE_ZERO_POINTS,
                                 .plain = rows[i].values[FACTOR_LONE_PART] != NO_LONE_PART});
    }
    free(rows);
}

cli_exit add_model_cases(const case_builder *builder, case_feature feature)
{
    enum { PROBLEMS = 64, MANY_PROBLEMS = 256 };
    const bool has_many_options = feature == FEATURE_FORMATS || feature >= FEATURE_NETWORKS;
    const int count =
        (has_many_options ? MANY_PROBLEMS : PROBLEMS) * (builder->request->full ? 3 : 1);
    case_pool pool = {.builder = builder};
    cli_exit status = CLI_SUCCESS;
    for (int i = 0; status == CLI_SUCCESS && i < count; i++) {
        random_source random = random_sequence(0, feature, i);
        const tg_problem problem = draw_model_problem(&random, feature);
        status = add_problem(&pool, &problem, &random);
    }
    if (status == CLI_SUCCESS && pool.count > 0) {
        add_paired_cases(&pool, feature);
    }
    free(pool.entries);
    free(pool.kernels.kernels);
    return status;
}
