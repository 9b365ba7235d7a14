/* The counts of registers and instructions are those of Mesa's compilers. The cycles are assumed.
 */
#include "vulkan/solvers/occupancy.h"

#include "base/types.h"
#include "vulkan/solvers/architecture.h"
#include "vulkan/solvers/tiling_cost.h"

#include <limits.h>

enum {
    ADDRESS_REGISTERS = 24,
    VECTOR_REGISTERS = TG_VECTOR_BYTES / TG_WORD_BYTES,
    PLACE_REGISTERS = 5, /* A fetch's address, and its line and k for the edges. */
    /* From a barrier until matrices arrive again. Other workgroups can fill that time. */
    BARRIER_STALL_CYCLES = 96,
    /* In each thread and step, for addresses that change with the stage. */
    ROTATION_INSTRUCTIONS = 16,
    HIDING_THREADS = 512, /* A unit needs so many to hide the latency of shared memory. */
    BANK_CONFLICT_SLOWDOWN = 2
};

/* The share of its time that a unit loses with half of those threads. */
static const double exposed_latency = 0.12;

static uint32_t staging_registers(const tg_unit_limits *unit, const tg_tiling *tiling)
{
    const struct tg_tiling_input *b = &tiling->inputs[TG_OPERAND_B];
    /* High bits and offsets come by fetches of their own. */
    const uint32_t fetches =
        tg_tiling_fetches(tiling) + (tg_high_bits(b->type) > 0) + tiling->sums_rows;
    if (!unit->hoists_loads) {
        return fetches * VECTOR_REGISTERS;
    }
    const uint32_t growth = tiling->element_bytes * CHAR_BIT / tg_type_bits(b->type);
    return (fetches * (VECTOR_REGISTERS + PLACE_REGISTERS)) + ((growth - 1) * VECTOR_REGISTERS);
}

static uint32_t count_resident(const tg_unit_limits *unit, const tg_kernel *kernel,
                               uint32_t registers)
{
    const uint32_t by_registers = unit->registers / (registers * kernel->threads);
    return TG_MAX(1, TG_MIN(by_registers, unit->shared_bytes / kernel->shared_bytes));
}

void tg_add_stalls(const tg_profile *profile, const tg_tiling *tiling, uint32_t operand_registers,
                   tg_kernel *kernel)
{
    if (profile->kind == TG_KIND_CPU) {
        return;
    }
    const tg_unit_limits *unit = tg_architecture_of(profile)->unit;
    const uint32_t registers =
        operand_registers + staging_registers(unit, tiling) + ADDRESS_REGISTERS;
    const double resident = count_resident(unit, kernel, registers);
    const double stall = BARRIER_STALL_CYCLES / resident;
    const double rotation = (double)ROTATION_INSTRUCTIONS * kernel->threads / profile->rates.fma;
    kernel->cycles_per_k += (stall + (tiling->stages > 1 ? rotation : stall)) / tiling->tile_k;

    const double shortage = (HIDING_THREADS / (resident * kernel->threads)) - 1;
    const bool spills =
        registers > TG_MIN(unit->thread_registers, unit->registers / kernel->threads);
    kernel->cycles_per_k *= (1 + (exposed_latency * TG_MAX(shortage, 0))) *
                            (tg_tiling_is_padded(profile, tiling) ? 1 : BANK_CONFLICT_SLOWDOWN) *
                            (spills ? TG_SPILL_SLOWDOWN : 1);
}
