#include "backends/vulkan/tile_rules.h"

#include "base/arithmetic.h"
#include "support/testing.h"

#include <stdlib.h>

enum { WORD = 4, VECTOR = 16 }; /* Bytes. */
enum { BYTE_BITS = 8 };

#define REQUIRE(holds, rule)                                                                       \
    do {                                                                                           \
        if (!(holds)) {                                                                            \
            return rule;                                                                           \
        }                                                                                          \
    } while (0)

#define FOLLOW(rules)                                                                              \
    do {                                                                                           \
        const char *broken = (rules);                                                              \
        REQUIRE(broken == NULL, broken);                                                           \
    } while (0)

static const char alignment_rule[] = "RuntimeSpirv-OpCooperativeMatrixLoadKHR-08986";

typedef struct side {
    uint32_t tile, part, matrix, run, pitch, fetches, stage_start;
    bool k_contiguous;
    uint32_t alignment;             /* That the kernel asks of the operand. */
    uint32_t bits;                  /* As it is stored. */
    uint32_t block_k, scales_start; /* The former is 0 unless sums are scaled by its blocks. */
    uint32_t fetch_bytes;
    bool is_b;
} side;

typedef struct tiling {
    const uint32_t *c; /* The constants. */
    uint32_t bytes;    /* Of an element that is staged or multiplied. */
    uint32_t lanes;    /* Threads that own a part together. */
    bool quantises, has_dots;
    side a, b;
} tiling;

static uint32_t owners_of(side x)
{
    return x.tile / x.part;
}

/* Adjacent lines that go to one owner. */
static uint32_t group_of(side x)
{
    const uint32_t run_lines = x.k_contiguous ? 1 : x.run;
    return x.matrix ? x.matrix : run_lines;
}

/* As in operands.glsl. */
static uint32_t owned_line(side x, uint32_t owner, uint32_t index)
{
    const uint32_t group = group_of(x);
    return (((index / group * owners_of(x)) + owner) * group) + (index % group);
}

/* ---- Every sum has one owner, and reaches D once ------------------------------------------- */

typedef uint32_t place_of(const tiling *t, uint32_t item);

/* Whether `count` items fill as many places. */
static bool fills(const tiling *t, uint32_t count, place_of *place)
{
    bool *taken = calloc(count + 1, sizeof *taken);
    assert_non_null(taken);
    uint32_t item = 0;
    for (; item < count && place(t, item) < count && !taken[place(t, item)]; item++) {
        taken[place(t, item)] = true;
    }
    free(taken);
    return item == count;
}

static uint32_t part_of_owner(const tiling *t, uint32_t owner)
{
    const uint32_t parts = owners_of(t->a) * owners_of(t->b);
    const uint32_t slices = t->c[TG_ID_SLICES];
    const uint32_t part = t->c[TG_ID_SLICES_ADJACENT] ? owner / slices : owner;
    const uint32_t slice = t->c[TG_ID_SLICES_ADJACENT] ? owner : owner / parts;
    return (slice % slices * parts) + (part % parts);
}

static uint32_t column_of_sum(const tiling *t, uint32_t sum)
{
    return owned_line(t->b, sum / t->b.part, sum % t->b.part);
}

/* As in subtiles.glsl, for the rows of all subtiles in turn. */
static uint32_t row_of_subtile_row(const tiling *t, uint32_t row)
{
    const uint32_t subtile_rows = t->c[TG_ID_SUBTILE_ROWS];
    const uint32_t each = subtile_rows / owners_of(t->a);
    return owned_line(t->a, row % subtile_rows / each, (row / subtile_rows * each) + (row % each));
}

static const char *check_cover(const tiling *t)
{
    const uint32_t *c = t->c;
    REQUIRE(t->a.tile % t->a.part == 0 && t->b.tile % t->b.part == 0, "parts divide the tile");
    const uint32_t parts = owners_of(t->a) * owners_of(t->b) * c[TG_ID_SLICES];
    REQUIRE(c[TG_ID_THREADS] == parts * t->lanes && fills(t, parts, part_of_owner),
            "each part has one owner in each slice");
    REQUIRE(fills(t, t->b.tile, column_of_sum), "each column is in one part");
    REQUIRE(t->a.tile % c[TG_ID_SUBTILE_ROWS] == 0 &&
                c[TG_ID_SUBTILE_ROWS] % owners_of(t->a) == 0 &&
                fills(t, t->a.tile, row_of_subtile_row),
            "each row is in one subtile");
    const uint32_t stored_slices = c[TG_ID_SLICES] / c[TG_ID_SUBGROUP_SLICES];
    const uint32_t subtile = c[TG_ID_SUBTILE_ROWS] * c[TG_ID_SUBTILE_PITCH];
    REQUIRE(c[TG_ID_SUBTILE_PITCH] >= c[TG_ID_RESULT_N] &&
                (1 + c[TG_ID_LONG_SUMS]) * stored_slices * subtile <= c[TG_ID_SCRATCH_WORDS],
            "a subtile fits shared memory");
    return NULL;
}

/* ---- Stages -------------------------------------------------------------------------------- */

static uint32_t stage_count(const tiling *t)
{
    return TG_MAX(t->c[TG_ID_STAGES], 1);
}

/* `end` is the word at which the next thing in the stage starts. */
static const char *check_staged(const tiling *t, side x, uint32_t end)
{
    const uint32_t depth = t->c[TG_ID_TILE_K];
    const uint32_t row_bytes = (x.k_contiguous ? depth : x.tile) * t->bytes;
    const uint32_t rows = x.k_contiguous ? x.tile : depth;
    const uint32_t stored_row_bits = (x.k_contiguous ? depth : x.tile) * x.bits;
    REQUIRE(stored_row_bits % (VECTOR * BYTE_BITS) == 0 && x.alignment == VECTOR,
            "staged rows are whole vectors");
    const bool is_quantised = x.bits > t->bytes * BYTE_BITS;
    REQUIRE(x.fetch_bytes >= WORD && VECTOR % x.fetch_bytes == 0, "fetches are whole words");
    REQUIRE(is_quantised ? x.fetches == 0 && x.k_contiguous
                         : x.fetches * t->c[TG_ID_THREADS] * x.fetch_bytes * BYTE_BITS >=
                               rows * stored_row_bits,
            "each vector is fetched");
    REQUIRE(x.pitch * WORD >= row_bytes && x.stage_start + (rows * x.pitch) <= end,
            "staged rows do not overlap");
    REQUIRE(stage_count(t) * t->c[TG_ID_STAGE_WORDS] <= t->c[TG_ID_SCRATCH_WORDS],
            "the stages fit shared memory");
    return NULL;
}

static uint32_t block_k(const tiling *t)
{
    return TG_MAX(t->a.block_k, t->b.block_k);
}

static const char *check_staged_scales(const tiling *t, side x, uint32_t end)
{
    const uint32_t scales = x.block_k ? x.tile * (t->c[TG_ID_TILE_K] / t->c[TG_ID_SPAN_K]) : 0;
    REQUIRE(t->c[TG_ID_SCALE_FETCHES] * t->c[TG_ID_THREADS] >= TG_MAX(scales, 1),
            "each scale is fetched");
    REQUIRE(x.scales_start + scales <= end, "staged scales do not overlap");
    REQUIRE(x.matrix == 0 || x.scales_start * WORD % VECTOR == 0, alignment_rule);
    return NULL;
}

static const char *check_stages(const tiling *t)
{
    const uint32_t *c = t->c;
    const uint32_t span = c[TG_ID_SPAN_K];
    const uint32_t share = c[TG_ID_TILE_K] / c[TG_ID_SLICES];
    REQUIRE(share * c[TG_ID_SLICES] == c[TG_ID_TILE_K] && share % span == 0 &&
                block_k(t) % span == 0 && (span == block_k(t) || (span == share && !t->quantises)),
            "a span is a slice of a tile, or a block, and divides both");
    REQUIRE(span % TG_MAX(c[TG_ID_MATRIX_K], c[TG_ID_STEP_K]) == 0,
            "matrices and steps divide a span");
    FOLLOW(check_staged(t, t->a, c[TG_ID_B_START]));
    FOLLOW(check_staged(t, t->b, block_k(t) ? t->a.scales_start : c[TG_ID_STAGE_WORDS]));
    FOLLOW(check_staged_scales(t, t->a, t->b.scales_start));
    return check_staged_scales(t, t->b, c[TG_ID_STAGE_WORDS]);
}

/* ---- Matrices ------------------------------------------------------------------------------ */

static const char *check_matrix_loads(const tiling *t, side x)
{
    const uint32_t matrix_k = t->c[TG_ID_MATRIX_K];
    const uint32_t row_bytes = (x.k_contiguous ? matrix_k : x.matrix) * t->bytes;
    REQUIRE(x.part % x.matrix == 0 && t->c[TG_ID_TILE_K] % matrix_k == 0 && row_bytes % WORD == 0,
            "matrices are whole words, and divide a part");
    REQUIRE(x.pitch * WORD % TG_MIN(row_bytes, VECTOR) == 0, alignment_rule);
    for (uint32_t stage = 0; stage < TG_MIN(stage_count(t), 2); stage++) {
        const uint32_t start = ((stage * t->c[TG_ID_STAGE_WORDS]) + x.stage_start) * WORD;
        for (uint32_t line = 0; line < x.tile; line += x.matrix) {
            for (uint32_t k = 0; k < t->c[TG_ID_TILE_K]; k += matrix_k) {
                const uint32_t at = start + ((x.k_contiguous ? line : k) * x.pitch * WORD) +
                                    ((x.k_contiguous ? k : line) * t->bytes);
                REQUIRE(at % TG_MIN(row_bytes, VECTOR) == 0, alignment_rule);
            }
        }
    }
    /* A direct load starts a whole number of tiles into the operand. */
    const uint32_t tile_bytes = (x.k_contiguous ? t->c[TG_ID_TILE_K] : x.tile) * t->bytes;
    REQUIRE(tile_bytes % VECTOR == 0, alignment_rule);
    return NULL;
}

static const char *check_matrices(const tiling *t)
{
    REQUIRE(t->c[TG_ID_STAGES] > 0 || (block_k(t) == 0 && t->b.bits == t->bytes * BYTE_BITS),
            "matrices that are loaded directly are neither dequantised nor scaled by blocks");
    REQUIRE(t->c[TG_ID_STAGES] > 0 || t->c[TG_ID_SLICES] == 1, "slices share a stage");
    FOLLOW(check_matrix_loads(t, t->a));
    FOLLOW(check_matrix_loads(t, t->b));
    REQUIRE(owners_of(t->a) > 0 && t->c[TG_ID_SUBTILE_ROWS] / owners_of(t->a) % t->a.matrix == 0,
            "each matrix is in one subtile");
    REQUIRE(t->b.matrix * WORD % VECTOR == 0 && t->c[TG_ID_SUBTILE_PITCH] * WORD % VECTOR == 0,
            alignment_rule);
    return NULL;
}

/* ---- Register tiles ------------------------------------------------------------------------ */

static const char *check_runs(const tiling *t, side x)
{
    const bool is_staged = t->c[TG_ID_STAGES] > 0;
    const bool is_weights = (x.bits < t->a.bits && tg_type_is_code(t->c[TG_ID_B_TYPE])) ||
                            (x.is_b && t->c[TG_ID_HIDDEN_COUNT] > 0);
    const uint32_t run_bytes = is_staged ? x.run * t->bytes : x.run * x.bits / BYTE_BITS;
    REQUIRE(tg_is_power_of_two(x.run) && run_bytes <= VECTOR &&
                (x.k_contiguous ? t->c[TG_ID_STEP_K] : x.part) % x.run == 0,
            "runs divide what a thread reads");
    REQUIRE(
        is_staged || (x.run == 1 && !is_weights) ||
            ((t->c[TG_ID_ALIGNED] || is_weights) && run_bytes >= WORD && x.alignment >= run_bytes),
        "direct runs are aligned words");
    return NULL;
}

static const char *check_steps(const tiling *t)
{
    const uint32_t step = t->c[TG_ID_STEP_K];
    REQUIRE(t->c[TG_ID_TILE_K] % (step * t->c[TG_ID_SLICES]) == 0 &&
                (!t->has_dots || step * t->bytes % WORD == 0),
            "steps divide the tile, and dot products take whole words");
    REQUIRE(t->c[TG_ID_STAGES] > 0 || !(t->quantises || (t->c[TG_ID_PRESCALES] && t->bytes < WORD)),
            "only stages are quantised or prescaled");
    REQUIRE(step % t->c[TG_ID_PASS_K] == 0 && (t->bytes > 1 || t->c[TG_ID_PASS_K] == step) &&
                block_k(t) % step == 0,
            "passes divide a step, and steps a block");
    FOLLOW(check_runs(t, t->a));
    return check_runs(t, t->b);
}

/* ---- Networks ------------------------------------------------------------------------------ */

/* The inputs, and then each layer's outputs. */
static uint32_t width_at(const tiling *t, uint32_t index)
{
    return t->c[TG_ID_WIDTHS_0 + (index / WORD)] >> (index % WORD * BYTE_BITS) & UINT8_MAX;
}

static const char *check_layers(const tiling *t)
{
    const uint32_t *c = t->c;
    const uint32_t hidden_count = c[TG_ID_HIDDEN_COUNT];
    if (hidden_count == 0) {
        REQUIRE(c[TG_ID_RESULT_N] == t->b.tile, "each column reaches D");
        return NULL;
    }
    const uint32_t granule = TG_MAX(t->b.matrix, 1) * owners_of(t->b);
    REQUIRE(granule > 0, "a tile has columns");
    REQUIRE(c[TG_ID_RESULT_N] >= width_at(t, hidden_count + 1) && c[TG_ID_RESULT_N] <= t->b.tile &&
                c[TG_ID_RESULT_N] % granule == 0,
            "each column reaches D");
    for (uint32_t layer = 1; layer <= hidden_count; layer++) {
        /* Matrices are stored in pairs, and read in whole tiles of K. */
        const uint64_t stored =
            tg_round_up(width_at(t, layer), t->b.matrix ? 2 * granule : granule);
        const uint64_t read = t->b.matrix ? tg_round_up(width_at(t, layer), c[TG_ID_TILE_K]) : 0;
        REQUIRE(stored <= t->b.tile &&
                    TG_MAX(stored, read) * t->bytes <= (uint64_t)c[TG_ID_RESIDENT_PITCH] * WORD,
                "a layer fits the tile, and its rows do not overlap");
    }
    REQUIRE(c[TG_ID_RESIDENT_PITCH] * WORD % VECTOR == 0, alignment_rule);
    REQUIRE(t->a.tile * c[TG_ID_RESIDENT_PITCH] <=
                c[t->b.matrix ? TG_ID_B_START : TG_ID_SCRATCH_WORDS],
            "a layer fits shared memory, clear of the weights");
    if (t->b.matrix != 0) {
        const uint32_t biases = c[TG_ID_STAGED_BIAS_START];
        REQUIRE(biases >= c[TG_ID_B_START] + (t->b.tile * t->b.pitch) &&
                    biases + t->b.tile <= c[TG_ID_SCRATCH_WORDS],
                "staged biases do not overlap");
        REQUIRE(biases * WORD % VECTOR == 0, alignment_rule);
    }
    return NULL;
}

/* ---- All of them --------------------------------------------------------------------------- */

/* The whole tile is one matrix, which the driver shares out. */
static const char *check_tensors(const tiling *t)
{
    const uint32_t sides = t->a.tile | t->b.tile | t->c[TG_ID_TILE_K];
    REQUIRE(sides * t->bytes % VECTOR == 0 && t->a.alignment == VECTOR && t->b.alignment == VECTOR,
            "every tile of a tensor starts on a vector");
    REQUIRE(t->c[TG_ID_STEP_K] % t->c[TG_ID_TILE_K] == 0, "tiles divide a trip of the loop");
    REQUIRE(t->c[TG_ID_TILE_K] * t->b.bits % (VECTOR * BYTE_BITS) == 0 &&
                block_k(t) % t->c[TG_ID_TILE_K] == 0,
            "tiles of weights are whole vectors, and lie in one block");
    return NULL;
}

static tiling tiling_of(const tg_kernel *kernel, const tg_program *program)
{
    const uint32_t *c = program->constants;
    const char *module = program->module->name;
    const uint32_t a_bits = tg_type_bits(c[TG_ID_A_TYPE]);
    const uint32_t decoded_bytes = strstr(module, "_f32_") ? sizeof(float) : sizeof(uint16_t);
    tiling t = {
        c,
        strstr(module, "_dequantising") || strstr(module, "_network") ? decoded_bytes
                                                                      : a_bits / BYTE_BITS,
        c[TG_ID_MATRIX_M] != 0 ? program->subgroup_size : 1,
        .quantises = strstr(module, "_quantising") != NULL,
        .has_dots = strstr(module, "_dot_") != NULL || strstr(module, "_int8") != NULL,
        .a = {c[TG_ID_TILE_M], c[TG_ID_PART_M], c[TG_ID_MATRIX_M], c[TG_ID_A_RUN], c[TG_ID_A_PITCH],
              c[TG_ID_A_FETCHES], 0, c[TG_ID_A_K_CONTIGUOUS], kernel->alignments[0], a_bits,
              c[TG_ID_A_BLOCK_K], c[TG_ID_A_SCALES_START], c[TG_ID_A_FETCH_BYTES], false},
        .b = {c[TG_ID_TILE_N], c[TG_ID_PART_N], c[TG_ID_MATRIX_N], c[TG_ID_B_RUN], c[TG_ID_B_PITCH],
              c[TG_ID_B_FETCHES], c[TG_ID_B_START], c[TG_ID_B_K_CONTIGUOUS], kernel->alignments[1],
              tg_strided_bits(c[TG_ID_B_TYPE]), c[TG_ID_PRESCALES] ? 0 : c[TG_ID_B_BLOCK_K],
              c[TG_ID_B_SCALES_START], c[TG_ID_B_FETCH_BYTES], true},
    };
    if (t.quantises) {
        t.bytes = 1;
        t.a.block_k = t.b.block_k = TG_QUANTISED_BLOCK_K;
    }
    return t;
}

const char *broken_tile_rule(const tg_kernel *kernel, const tg_program *program)
{
    const uint32_t *c = program->constants;
    const tiling t = tiling_of(kernel, program);
    REQUIRE(t.a.tile == kernel->values[TG_TILE_M] && t.b.tile == kernel->values[TG_TILE_N] &&
                c[TG_ID_TILE_K] == kernel->values[TG_TILE_K] && c[TG_ID_THREADS] == kernel->threads,
            "the shader has the tile that the grid is made of");
    if (c[TG_ID_SCRATCH_WORDS] == 0) {
        return check_tensors(&t);
    }
    REQUIRE(c[TG_ID_SCRATCH_WORDS] * WORD == kernel->shared_bytes,
            "the shader has the shared memory that is reported");
    REQUIRE(c[TG_ID_SUBGROUP_SLICES] == 1 ||
                (c[TG_ID_SUBGROUP_SLICES] == program->subgroup_size && c[TG_ID_SLICES_ADJACENT] &&
                 c[TG_ID_SLICES] % program->subgroup_size == 0),
            "a subgroup that adds up its lanes has only one part");
    FOLLOW(check_cover(&t));
    FOLLOW(check_layers(&t));
    if (t.a.matrix != 0 || c[TG_ID_STAGES] > 0) {
        FOLLOW(check_stages(&t));
    }
    return t.a.matrix != 0 ? check_matrices(&t) : check_steps(&t);
}
