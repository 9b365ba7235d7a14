/* What the TMA kernels cost a compute unit, in cycles of its highest clock. The figures here
 * are assumed, or counted in the machine code. None was timed. */
#include "base/types.h"
#include "cuda/solvers/tma.h"

#include <math.h>

/* Hopper runs at its power limit, so moving data slows the clock even where it keeps up. These are
 * the shares of a step's time that go to each of its jobs, by what each would take alone. */
static const double multiplying_share = 0.82, reading_share = 0.25;

/* Of the time that idle units waste, what the others win back with the power that is left. */
static const double idle_gain = 0.3;

/* Blocks that fit beside another are not dealt out evenly, so some of them share a unit even when
 * other units are idle. */
static const double crowding = 1.5;

enum {
    WGMMA_LATENCY = 128,     /* From one group of wgmmas to the next that needs its registers. */
    LEAST_STEP_CYCLES = 160, /* Of a step's barriers and its chain of four wgmmas. */
    LOAD_LATENCY = 2000,     /* From freeing a stage to having it full again. */
    BETWEEN_TILES = 500,     /* Of a warp, whatever its tile and its epilogue. */
    CLUSTER_START = 400,     /* Of the launch, for blocks that have to meet. */
    HIDDEN_START = 2000      /* Of the launch, when a block starts beside the kernel before. */
};

/* What the costs follow from. */
typedef struct subject {
    const tg_profile *profile;
    const tg_product *product;
    const tg_kernel *kernel;
    const tg_cuda_program *program;
    tg_tma_shape shape;
    double warpgroups; /* That multiply on one unit. */
} subject;

/* Of the tile, for each lane of the four schedulers, which issue an instruction a cycle. */
static double sums_in_a_lane(tg_tma_shape shape)
{
    return (double)shape.rows * shape.columns / TG_WARPGROUP_THREADS;
}

/* ---- A step -------------------------------------------------------------------------------- */

/* Every type multiplies a panel in the same time. */
static double multiplying(const subject *of)
{
    const double f16_depth =
        (double)TG_TMA_STEP_BYTES / sizeof(uint16_t) * tg_tma_panels(of->shape);
    return (double)of->shape.rows * of->shape.columns * f16_depth / of->profile->rates.matrix_fma;
}

/* Each wgmma reads all of its part of B, and its own rows of A unless it has them in registers. */
static double reading(const subject *of)
{
    const tg_tma_shape shape = of->shape;
    const uint32_t parts = shape.kind == TG_KIND_F8 ? tg_promoted_parts(shape.columns) : 1;
    const double b_bytes = (double)shape.columns * tg_tma_panels(shape) * TG_TMA_STEP_BYTES;
    const double bytes = ((double)parts * shape.rows * tg_tma_row_bytes(shape)) +
                         (b_bytes * shape.rows / TG_WGMMA_ROWS);
    return (bytes + tg_tma_stage_bytes(shape)) / of->profile->rates.shared_bytes;
}

/* The instructions that one warpgroup issues in a step, and the waits that it cannot hide. Integer
 * logic and conversions go at half rate, and count twice. */
typedef struct side_work {
    double issuing, waiting;
} side_work;

static side_work promoting(const subject *of)
{
    const tg_format *scales =
        tg_scales_of(of->product, of->program->swapped ? TG_OPERAND_A : TG_OPERAND_B);
    const bool by_column =
        scales->block[scales->outer] == 1 && scales->block[TG_AXIS_K] != TG_WHOLE;
    const double for_each =
        1 + (by_column ? 2 : 0) + (tg_type_is_integer(of->product->a.type) ? 2 : 0);
    return (side_work){for_each * of->shape.columns / 2,
                       tg_promoted_parts(of->shape.columns) * WGMMA_LATENCY};
}

static side_work dequantising(const subject *of)
{
    enum { DEEPEST_BLOCK = 128, FOR_EACH_BLOCK = 24, FOR_A_PAIR = 5, FOR_A_PAIR_THROUGH_F32 = 9 };
    const tg_tma_shape shape = of->shape;
    const double depth = of->kernel->values[TG_TILE_K];
    const bool through_f32 = shape.kind == TG_KIND_W8 && of->product->a.type == TG_TYPE_BF16;
    const double for_each_pair = through_f32 ? FOR_A_PAIR_THROUGH_F32 : FOR_A_PAIR;
    const double pairs = depth * TG_WGMMA_ROWS / TG_WARPGROUP_THREADS / 2;
    const uint32_t block = tg_scale_depth(of->product);
    const double blocks = depth / (block == TG_WHOLE ? DEEPEST_BLOCK : block);
    const bool promotes = shape.columns <= TG_MOST_SCALED_COLUMNS;
    return (side_work){(pairs * for_each_pair) +
                           (blocks * (FOR_EACH_BLOCK + (promotes ? shape.columns / 2.0 : 0))),
                       promotes ? blocks * WGMMA_LATENCY / 2 : 0};
}

/* A step lasts as long as the busiest of the tensor cores, shared memory and the schedulers, or as
 * one warpgroup takes for all its own work, or as its share of a load's latency. */
static double cycles_per_step(const subject *of)
{
    side_work side = {0, 0};
    if (of->shape.kind == TG_KIND_F8) {
        side = promoting(of);
    } else if (tg_tma_dequantises(of->shape)) {
        side = dequantising(of);
    }
    const double wgmmas_down = (double)of->shape.rows / TG_WGMMA_ROWS;
    const double in_turn =
        ((multiplying_share * multiplying(of)) + ((side.issuing + side.waiting) * wgmmas_down)) /
        of->warpgroups;
    const double powered = (multiplying_share * multiplying(of)) + (reading_share * reading(of));
    const double in_flight = fmax(of->program->stages - 1.0, 0.5);
    const double busiest = fmax(fmax(powered, reading(of)), side.issuing * wgmmas_down);
    return fmax(fmax(busiest, in_turn), fmax(LEAST_STEP_CYCLES, LOAD_LATENCY / in_flight));
}

/* ---- The epilogue -------------------------------------------------------------------------- */

/* Issuing cycles for each sum. */
static double finishing(const subject *of)
{
    enum {
        STAGING = 1,
        BIAS = 2,
        RELU = 2,
        SCALING = 3,
        SUMMING = 3,
        ACTIVATION = 22,
        C = 8,
        TRANSPOSED_C = 24
    };
    const tg_epilogue *epilogue = &of->product->epilogue;
    const double c = of->program->swapped != tg_has_column_major_d(of->product) ? TRANSPOSED_C : C;
    return STAGING + (tg_epilogue_needs(epilogue, TG_STEP_BIAS | TG_STEP_ROW_BIAS) ? BIAS : 0) +
           (tg_epilogue_needs(epilogue, TG_STEP_KEEP | TG_STEP_GRADIENT) ? c : 0) +
           (tg_epilogue_needs(epilogue, TG_STEP_SUM_COLUMNS) ? SUMMING : 0) +
           (tg_epilogue_needs(epilogue, TG_STEP_RELU) ? RELU : 0) +
           (tg_epilogue_needs(epilogue, TG_STEP_ACTIVATION) ? ACTIVATION : 0) +
           (tg_epilogue_needs(epilogue, TG_STEP_C | TG_STEP_GATE) ? c : 0) +
           (tg_has_scales(of->product) ? SCALING : 0);
}

static double stored_bytes(const subject *of)
{
    return (double)of->shape.rows * of->shape.columns * tg_type_bytes(of->product->d.type);
}

/* D is finished and staged, and whatever of it does not fit there is written. */
static double epilogue_cycles(const subject *of)
{
    const tg_rates *rates = &of->profile->rates;
    const uint32_t warps = of->shape.is_ping_pong
                               ? TG_WARPGROUP_WARPS
                               : tg_tma_multiplying_warps(of->kernel->solver, of->shape);
    const double staged = (double)of->program->warp_staging_bytes * warps;
    return BETWEEN_TILES + (sums_in_a_lane(of->shape) * finishing(of)) +
           (stored_bytes(of) / rates->shared_bytes) +
           (fmax(stored_bytes(of) - staged, 0) / rates->load_bytes);
}

void tg_tma_set_costs(const tg_query *query, const tg_cuda_program *program, tg_kernel *kernel)
{
    const tg_profile *profile = query->profile;
    const tg_tma_shape shape = program->shape;
    const bool specialized = tg_tma_is_specialized(query->solver);
    subject of = {profile, query->product, kernel, program, .shape = shape};
    const bool starts_early = specialized && tg_tma_leaves_room(query, shape, kernel->shared_bytes);
    of.warpgroups = specialized ? tg_tma_consumers(shape) : 2;

    const bool multicasts = kernel->cluster[TG_TILE_M] * kernel->cluster[TG_TILE_N] > 1;
    const double step = cycles_per_step(&of) * (starts_early ? crowding : 1);
    const double epilogue = epilogue_cycles(&of);
    const double main_loop =
        step * tg_tiles_over((uint64_t)query->product->k, kernel->values[TG_TILE_K]);
    /* A block that does not persist also waits for its first loads. */
    const double in_the_open = epilogue + (specialized ? 0 : LOAD_LATENCY);
    const double per_tile = shape.is_ping_pong ? fmax(epilogue - main_loop, 0) : in_the_open;
    const double draining = stored_bytes(&of) / profile->rates.load_bytes;
    kernel->is_asynchronous = specialized;
    kernel->idle_gain = idle_gain;
    kernel->cycles_per_k = step / kernel->values[TG_TILE_K];
    kernel->cycles_per_tile = per_tile;
    kernel->cycles_at_end =
        (shape.is_ping_pong ? epilogue : 0) + draining + (multicasts ? CLUSTER_START : 0);
    kernel->hidden_cycles = starts_early ? HIDDEN_START : 0;
}
