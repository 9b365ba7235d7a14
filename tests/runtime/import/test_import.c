/* Other projects' weights, written here as their packers lay them out. Python's gguf judges the
 * values of GGUF's blocks, in tests/tools/matmul. */
#include "support/testing.h"

#include "cli/random.h"

#include <stdlib.h>
#include <tilegemm/tilegemm.h>

enum { K = 160, N = 32, MAX_BLOCKS = K / 32 };

/* What the weights are, by column, and the arrays of a file that holds them. */
typedef struct sample {
    uint8_t codes[N][K], zeros[N * MAX_BLOCKS];
    uint16_t scales[N * MAX_BLOCKS], offsets[N * MAX_BLOCKS];
    size_t blocks; /* In a column. */
    uint8_t code_file[N * K], zero_file[N * MAX_BLOCKS];
    uint16_t scale_file[N * MAX_BLOCKS];
    tg_weights_source source;
} sample;

/* A bit at a time, into little-endian words that lie `step` words apart. */
static void put_field(uint8_t *words, size_t step, size_t index, uint32_t bits, uint32_t value)
{
    for (size_t i = 0, bit = index * bits; i < bits; i++, bit++) {
        words[(bit / 32 * step * 4) + (bit % 32 / 8)] |= (uint8_t)((value >> i & 1) << bit % 8);
    }
}

/* AWQ's words hold columns 0, 2, 4, 6, 1, 3, 5 and 7, from the lowest nibble up. */
static size_t awq_place(size_t column)
{
    static const size_t places[] = {0, 4, 1, 5, 2, 6, 3, 7};
    return column - (column % 8) + places[column % 8];
}

static void write_column(sample *x, size_t n)
{
    const char *format = x->source.format;
    const bool is_awq = strcmp(format, "awq") == 0;
    const uint32_t bits = x->source.bits;
    for (size_t k = 0; k < K; k++) {
        if (is_awq) {
            put_field(x->code_file, 1, (k * N) + awq_place(n), bits, x->codes[n][k]);
        } else if (strcmp(format, "mlx") == 0) {
            put_field(x->code_file, 1, (n * K) + k, bits, x->codes[n][k]);
        } else if (strcmp(format, "nf4") == 0) {
            put_field(x->code_file, 1, (n * K) + (k ^ 1), 4, x->codes[n][k]);
        } else {
            put_field(x->code_file + (4 * n), N, k, bits, x->codes[n][k]);
        }
    }
    for (size_t block = 0; block < x->blocks; block++) {
        const uint32_t zero =
            x->zeros[(n * x->blocks) + block] - (strcmp(format, "gptq") == 0 ? 1U : 0U);
        put_field(x->zero_file, 1, (block * N) + (is_awq ? awq_place(n) : n), bits, zero);
        x->scale_file[(block * N) + n] = x->scales[(n * x->blocks) + block];
    }
}

static void draw(sample *x, const char *format, uint32_t bits, uint32_t depth, uint64_t seed)
{
    *x = (sample){.blocks = depth ? (K + depth - 1) / depth : 1, .source = TG_WEIGHTS_SOURCE_INIT};
    const uint32_t width = bits ? bits : 4;
    const size_t count = N * x->blocks;
    random_source random = {seed};
    for (size_t i = 0; i < (size_t)N * K; i++) {
        x->codes[i / K][i % K] = (uint8_t)(random_bits(&random) % (1U << width));
        x->zeros[i % count] = (uint8_t)(random_bits(&random) % (1U << width));
        x->scales[i % count] = (uint16_t)random_bits(&random);
        x->offsets[i % count] = (uint16_t)random_bits(&random);
    }
    tg_weights_source *source = &x->source;
    source->format = format;
    source->bits = bits;
    source->depth = depth;
    source->scale_type = TG_TYPE_F16;
    source->k = K;
    source->n = N;
    source->codes = (tg_bytes){x->code_file, N * K * width / 8};
    source->scales = (tg_bytes){x->scales, count * sizeof(uint16_t)};
    if (strcmp(format, "mlx") == 0) {
        source->zeros = (tg_bytes){x->offsets, count * sizeof(uint16_t)};
    } else if (strcmp(format, "nf4") != 0) {
        source->scales.start = x->scale_file;
        source->zeros = (tg_bytes){x->zero_file, count * bits / 8};
    }
    for (size_t n = 0; n < N; n++) {
        write_column(x, n);
    }
}

static tg_problem problem_of(const tg_weights_source *source)
{
    tg_problem problem = tg_problem_of(TG_TYPE_F32, 0, 0);
    assert_int_equal(tg_weights_describe(source, &problem, NULL), TG_OK);
    return problem;
}

static uint64_t size_of(const tg_problem *problem, tg_operand operand)
{
    tg_operand_shape shape = TG_OPERAND_SHAPE_INIT;
    assert_int_equal(tg_problem_operand(problem, operand, 1, 1, &shape, NULL), TG_OK);
    return shape.size;
}

/* `expected` has the columns of each side, of `size` bytes each. A gate's side is the first. */
static void assert_imports(const tg_weights_source *source, tg_operand operand,
                           const void *const expected[2], size_t size)
{
    const tg_problem problem = problem_of(source);
    const size_t sides = source->gate != NULL ? 2 : 1;
    assert_int_equal(size_of(&problem, operand), sides * N * size);
    uint8_t *imported = test_malloc(sides * N * size); /* It has guards, and is not zeroed. */
    assert_int_equal(tg_weights_import(source, operand, imported, NULL), TG_OK);
    for (size_t column = 0; column < sides * N; column++) {
        const uint8_t *side = expected[sides > 1 ? column % 2 : 1];
        assert_memory_equal(imported + (column * size), side + (column / sides * size), size);
    }
    test_free(imported);
}

static void checkpoints_keep_every_code_scale_and_zero(void **state)
{
    (void)state;
    static const struct {
        const char *format;
        uint32_t bits, depth;
        tg_type type;
    } formats[] = {
        {"gptq", 2, 32, TG_TYPE_U4},          {"gptq", 3, 64, TG_TYPE_U4},
        {"gptq", 4, 128, TG_TYPE_U4},         {"gptq", 8, TG_WHOLE, TG_TYPE_U8},
        {"gptq-v2", 2, TG_WHOLE, TG_TYPE_U4}, {"gptq-v2", 3, 32, TG_TYPE_U4},
        {"gptq-v2", 4, 32, TG_TYPE_U4},       {"gptq-v2", 8, 64, TG_TYPE_U8},
        {"awq", 4, 32, TG_TYPE_U4},           {"awq", 4, TG_WHOLE, TG_TYPE_U4},
        {"mlx", 2, 32, TG_TYPE_U4},           {"mlx", 3, 32, TG_TYPE_U4},
        {"mlx", 4, 32, TG_TYPE_U4},           {"mlx", 5, 32, TG_TYPE_U5},
        {"mlx", 6, 32, TG_TYPE_U6},           {"mlx", 8, 32, TG_TYPE_U8},
        {"nf4", 0, 32, TG_TYPE_NF4},
    };
    static sample sides[2];
    static uint8_t packed[2][N * K];
    for (size_t i = 0; i < 2 * COUNT_OF(formats); i++) {
        const tg_type type = formats[i / 2].type;
        for (size_t side = 0; side < 2; side++) {
            draw(&sides[side], formats[i / 2].format, formats[i / 2].bits, formats[i / 2].depth,
                 (2 * i) + side);
            assert_int_equal(
                tg_weights_pack(type, K, N, TG_COLUMN_MAJOR, sides[side].codes, packed[side], NULL),
                TG_OK);
        }
        tg_weights_source source = sides[1].source;
        source.gate = i % 2 ? &sides[0].source : NULL;
        const tg_problem problem = problem_of(&source);
        assert_int_equal(problem.b_type, type);
        assert_int_equal(problem.b_scaling.depth, source.depth);
        assert_int_equal(problem.flags, i % 2 ? TG_GATED : 0);
        const size_t blocks = sides[1].blocks;
        const bool has_offsets = strcmp(source.format, "mlx") == 0;
        const bool has_zeros = !has_offsets && type != TG_TYPE_NF4;
#define BOTH(member) (const void *[]){sides[0].member, sides[1].member}
        assert_imports(&source, TG_OPERAND_B, (const void *[]){packed[0], packed[1]},
                       tg_weights_size(type, K, 1));
        assert_imports(&source, TG_OPERAND_B_SCALES, BOTH(scales), 2 * blocks);
        assert_imports(&source, TG_OPERAND_B_ZEROS, BOTH(zeros), has_zeros ? blocks : 0);
        assert_imports(&source, TG_OPERAND_B_OFFSETS, BOTH(offsets), has_offsets ? 2 * blocks : 0);
    }
}

static void formats_of_4_bits_or_more_grow_by_at_most_5_percent(void **state)
{
    (void)state;
    static const struct {
        const char *format;
        uint32_t bits, depth;
        double bits_for_weight; /* In the file. */
    } formats[] = {
        {"Q4_0", 0, 0, 4.5},    {"Q4_1", 0, 0, 5},      {"Q5_0", 0, 0, 5.5},
        {"Q5_1", 0, 0, 6},      {"Q8_0", 0, 0, 8.5},    {"Q4_K", 0, 0, 4.5},
        {"Q5_K", 0, 0, 5.5},    {"Q6_K", 0, 0, 6.5625}, {"IQ4_NL", 0, 0, 4.5},
        {"IQ4_XS", 0, 0, 4.25}, {"MXFP4", 0, 0, 4.25},  {"NVFP4", 0, 0, 4.5},
        {"gptq", 4, 16, 5.25},  {"gptq", 8, 32, 8.75},  {"awq", 4, 128, 4.15625},
        {"mlx", 4, 64, 4.5},    {"mlx", 5, 64, 5.5},    {"mlx", 6, 32, 7},
        {"nf4", 0, 64, 4.25},
    };
    const int64_t depths[] = {256, 576, 2880, 4096};
    for (size_t i = 0; i < COUNT_OF(formats) * COUNT_OF(depths); i++) {
        const size_t row = i / COUNT_OF(depths);
        tg_weights_source source = TG_WEIGHTS_SOURCE_INIT;
        source.format = formats[row].format;
        source.bits = formats[row].bits;
        source.depth = formats[row].depth;
        source.scale_type = source.depth ? TG_TYPE_F16 : TG_TYPE_NONE;
        source.k = depths[i % COUNT_OF(depths)];
        source.n = N;
        if (source.k % TG_SUPERBLOCK != 0 &&
            (strstr(source.format, "_K") || strstr(source.format, "_XS"))) {
            continue;
        }
        const tg_problem problem = problem_of(&source);
        const uint64_t bytes =
            size_of(&problem, TG_OPERAND_B) + size_of(&problem, TG_OPERAND_B_SCALES) +
            size_of(&problem, TG_OPERAND_B_ZEROS) + size_of(&problem, TG_OPERAND_B_OFFSETS);
        const double growth =
            8.0 * (double)bytes / (double)(source.k * N) / formats[row].bits_for_weight;
        if (growth < 1 || growth > 1.05) {
            fail_msg("%s with K = %d grows %g times", source.format, (int)source.k, growth);
        }
    }
}

/* Changes one member of a sound source. Nothing may be written. */
#define assert_refused_with(sound, member, value, cause)                                           \
    do {                                                                                           \
        tg_weights_source changed = (sound);                                                       \
        changed.member = (value);                                                                  \
        assert_refused(&changed, cause);                                                           \
    } while (0)

static void assert_refused(const tg_weights_source *source, const char *cause)
{
    static const uint8_t untouched[2 * N * K];
    uint8_t to[sizeof untouched] = {0};
    tg_error error = TG_ERROR_INIT;
    assert_int_not_equal(tg_weights_import(source, TG_OPERAND_B, to, &error), TG_OK);
    assert_contains(error.message, cause);
    assert_memory_equal(to, untouched, sizeof to);
}

static void a_bad_source_is_refused_with_its_cause(void **state)
{
    (void)state;
    static sample x;
    static sample other;
    draw(&x, "gptq", 4, 32, 1);
    assert_refused(NULL, "source");
    assert_int_equal(tg_weights_import(&x.source, TG_OPERAND_B, NULL, NULL), TG_INVALID_ARGUMENT);
    assert_refused_with(x.source, struct_size, 8, "struct_size");
    assert_refused_with(x.source, format, NULL, "format");
    assert_refused_with(x.source, format, "IQ2_XXS", "IQ2_XXS cannot be imported");
    assert_refused_with(x.source, format, "q4_0", "bits is 4");
    assert_refused_with(x.source, bits, 5, "must be 2, 3, 4 or 8");
    assert_refused_with(x.source, bits, 36, "must be 2, 3, 4 or 8");
    assert_refused_with(x.source, depth, 48, "depth is 48");
    assert_refused_with(x.source, scale_type, TG_TYPE_E4M3, "scale_type");
    assert_refused_with(x.source, k, -8, "k is -8");
    assert_refused_with(x.source, k, K - 1, "multiple of 8");
    assert_refused_with(x.source, n, N - 1, "multiple of 8");
    assert_refused_with(x.source, codes.size, x.source.codes.size - 1, "codes has");
    assert_refused_with(x.source, scales.start, NULL, "scales has 0 bytes");
    assert_refused_with(x.source, zeros.size, x.source.zeros.size + 1, "zeros has");

    draw(&other, "gptq", 4, 64, 2);
    assert_refused_with(x.source, gate, &other.source, "the gate");
    draw(&other, "gptq", 4, 32, 2);
    other.source.gate = &x.source;
    assert_refused_with(x.source, gate, &other.source, "a gate of its own");
    other.source.gate = NULL;
    other.source.codes.size--;
    assert_refused_with(x.source, gate, &other.source, "codes has");

    draw(&other, "nf4", 0, 32, 3);
    assert_refused_with(other.source, depth, 64, "multiple of 64");
    tg_weights_source blocks = TG_WEIGHTS_SOURCE_INIT;
    blocks.format = "q4_k";
    assert_refused_with(blocks, k, K, "multiple of 256");
}

static void only_an_order_that_changes_nothing_is_taken(void **state)
{
    (void)state;
    static sample x;
    static uint8_t to[N * K];
    int32_t order[K];
    for (int k = 0; k < K; k++) {
        order[k] = k / 32;
    }
    draw(&x, "gptq-v2", 4, 32, 1);
    x.source.order = (tg_bytes){order, sizeof order};
    assert_int_equal(tg_weights_import(&x.source, TG_OPERAND_B, to, NULL), TG_OK);
    assert_refused_with(x.source, order.size, sizeof order - 4, "order.size");
    assert_refused_with(x.source, format, "awq", "order.size");
    order[K - 1] = 0;
    assert_refused(&x.source, "act-order");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checkpoints_keep_every_code_scale_and_zero),
        cmocka_unit_test(formats_of_4_bits_or_more_grow_by_at_most_5_percent),
        cmocka_unit_test(a_bad_source_is_refused_with_its_cause),
        cmocka_unit_test(only_an_order_that_changes_nothing_is_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
