#include "backends/vulkan/vulkan_rules.h"

#include "base/arithmetic.h"
#include "spirv/module.h"
#include "support/testing.h"

#include <stdlib.h>

enum {
    OP_CAPABILITY = 17,
    OP_FIRST_TYPE = 19,
    OP_TYPE_INT = 21,
    OP_TYPE_FLOAT = 22,
    OP_TYPE_VECTOR = 23,
    OP_TYPE_ARRAY = 28,
    OP_LAST_TYPE = 38,
    OP_CONSTANT_TRUE = 41,
    OP_CONSTANT = 43,
    OP_VARIABLE = 59,
    OP_EXECUTION_MODE_ID = 331,
    OP_TYPE_MATRIX = 4456,
    OP_MATRIX_LOAD = 4457,
    OP_MATRIX_STORE = 4458,
    OP_MATRIX_MUL_ADD = 4459,
    OP_TYPE_MATRIX_NV = 5358,
    OP_MATRIX_LOAD_NV = 5359,
    OP_MATRIX_STORE_NV = 5360,
    OP_MATRIX_MUL_ADD_NV = 5361,

    MODE_LOCAL_SIZE_ID = 38,
    ENCODING_E4M3 = 4214,
    SCOPE_WORKGROUP = 2,
    STORAGE_WORKGROUP = 4,
    ALL_COMPONENTS_SIGNED = 0xF
};

enum { USE_A, USE_B, USE_SUMS, USE_COUNT };

typedef struct reader {
    const tg_profile *profile;
    const uint32_t **definitions; /* By result id. */
    uint32_t lanes, threads;
    uint64_t shared_bytes;
    bool has_matrices, has_workgroup_matrices;
    const char *broken; /* The first. */
} reader;

static void require(reader *r, bool holds, const char *rule)
{
    r->broken = r->broken || holds ? r->broken : rule;
}

static bool has(const reader *r, tg_feature feature)
{
    return r->profile->features & TG_FEATURE_BIT(feature);
}

/* ---- Reading the code ---------------------------------------------------------------------- */

static bool declares_type(const uint32_t *instruction)
{
    const uint32_t opcode = tg_spirv_opcode(instruction);
    return (opcode >= OP_FIRST_TYPE && opcode <= OP_LAST_TYPE) || opcode == OP_TYPE_MATRIX ||
           opcode == OP_TYPE_MATRIX_NV;
}

/* Once a type is declared, any instruction that starts with it defines a value of it. */
static void note_definition(reader *r, const uint32_t *instruction, uint32_t id_bound)
{
    if (declares_type(instruction)) {
        r->definitions[instruction[1]] = instruction;
    } else if (tg_spirv_length(instruction) > 2 && instruction[1] < id_bound &&
               r->definitions[instruction[1]] && declares_type(r->definitions[instruction[1]])) {
        r->definitions[instruction[2]] = instruction;
    }
}

static const uint32_t *type_of(const reader *r, uint32_t value)
{
    return r->definitions[r->definitions[value][1]];
}

static bool is_number(const reader *r, uint32_t id)
{
    return tg_spirv_opcode(r->definitions[id]) == OP_CONSTANT;
}

static uint32_t constant(const reader *r, uint32_t id)
{
    const uint32_t *definition = r->definitions[id];
    return is_number(r, id) ? definition[3] : tg_spirv_opcode(definition) == OP_CONSTANT_TRUE;
}

static uint64_t bytes_of(const reader *r, uint32_t type_id)
{
    uint64_t count = 1;
    const uint32_t *type = r->definitions[type_id];
    for (; tg_spirv_opcode(type) != OP_TYPE_INT && tg_spirv_opcode(type) != OP_TYPE_FLOAT;
         type = r->definitions[type[2]]) {
        assert_true(tg_spirv_opcode(type) == OP_TYPE_ARRAY ||
                    tg_spirv_opcode(type) == OP_TYPE_VECTOR);
        count *= tg_spirv_opcode(type) == OP_TYPE_ARRAY ? constant(r, type[3]) : type[3];
    }
    return count * type[2] / 8;
}

typedef struct matrix_type {
    tg_type component;
    uint32_t component_bytes, rows, columns;
    bool is_nv, of_workgroup;
} matrix_type;

/* A profile calls the unsigned sums of u8 inputs s32. */
static tg_type component_type(const uint32_t *type)
{
    if (tg_spirv_opcode(type) == OP_TYPE_INT) {
        const tg_type byte = type[3] ? TG_TYPE_S8 : TG_TYPE_U8;
        return type[2] == 8 ? byte : TG_TYPE_S32;
    }
    if (type[2] == 8) {
        return type[3] == ENCODING_E4M3 ? TG_TYPE_E4M3 : TG_TYPE_E5M2;
    }
    const tg_type half = tg_spirv_length(type) > 3 ? TG_TYPE_BF16 : TG_TYPE_F16;
    return type[2] == 16 ? half : TG_TYPE_F32;
}

static matrix_type read_matrix_type(const reader *r, const uint32_t *type)
{
    return (matrix_type){.component = component_type(r->definitions[type[2]]),
                         .component_bytes = (uint32_t)bytes_of(r, type[2]),
                         .rows = constant(r, type[4]),
                         .columns = constant(r, type[5]),
                         .is_nv = tg_spirv_opcode(type) == OP_TYPE_MATRIX_NV,
                         .of_workgroup = constant(r, type[3]) == SCOPE_WORKGROUP};
}

/* ---- Capabilities -------------------------------------------------------------------------- */

static bool allows_capability(const reader *r, uint32_t capability)
{
    switch (capability) {
    case 1: /* Shader */
    case 61 /* GroupNonUniform */: return true;
    case 63 /* GroupNonUniformArithmetic */: return !r->profile->lacks_subgroup_sums;
    case 9 /* Float16 */: return has(r, TG_FEATURE_FLOAT_16);
    case 39 /* Int8 */: return has(r, TG_FEATURE_INT_8);
    case 4212 /* Float8EXT */: return has(r, TG_FEATURE_FP8);
    case 4213 /* Float8CooperativeMatrixEXT */: return has(r, TG_FEATURE_FP8_MATRICES);
    case 4433 /* StorageBuffer16BitAccess */: return has(r, TG_FEATURE_STORAGE_16);
    case 4448 /* StorageBuffer8BitAccess */: return has(r, TG_FEATURE_STORAGE_8);
    case 4464: /* DenormPreserve */
    case 4467 /* RoundingModeRTE */: return r->profile->matrices2.rounds_f16_exactly;
    case 5116 /* BFloat16TypeKHR */: return has(r, TG_FEATURE_BF16);
    case 5118 /* BFloat16CooperativeMatrixKHR */: return has(r, TG_FEATURE_BF16_MATRICES);
    case 5345 /* VulkanMemoryModel */: return has(r, TG_FEATURE_MEMORY_MODEL);
    case 5347 /* PhysicalStorageBufferAddresses */: return has(r, TG_FEATURE_DEVICE_ADDRESS);
    case 5357 /* CooperativeMatrixNV */: return has(r, TG_FEATURE_NV_MATRICES);
    case 5431 /* ...ConversionsNV */: return has(r, TG_FEATURE_MATRIX_CONVERSIONS);
    case 5432 /* ...PerElementOperationsNV */: return has(r, TG_FEATURE_PER_ELEMENT_OPERATIONS);
    case 5433: /* CooperativeMatrixTensorAddressingNV */
    case 5439 /* TensorAddressingNV */: return has(r, TG_FEATURE_TENSOR_ADDRESSING);
    case 5434 /* CooperativeMatrixBlockLoadsNV */: return has(r, TG_FEATURE_BLOCK_LOADS);
    case 6018: /* DotProductInput4x8BitPacked */
    case 6019 /* DotProduct */: return has(r, TG_FEATURE_DOT_PRODUCT);
    case 6022 /* CooperativeMatrixKHR */: return has(r, TG_FEATURE_MATRICES);
    case 6912 /* DotProductFloat16AccFloat32VALVE */: return has(r, TG_FEATURE_F16_DOT_PRODUCT);
    default: return false;
    }
}

/* ---- Matrices ------------------------------------------------------------------------------ */

static bool side_fits(uint32_t side, uint32_t listed, bool is_granule)
{
    return is_granule ? side % listed == 0 : side == listed;
}

/* Whether one entry of the device's list has each of these, by use. Some may be NULL. */
static bool entry_has(const tg_matrix_shape *entry, bool is_granule,
                      const matrix_type *const matrices[USE_COUNT])
{
    const uint32_t rows[USE_COUNT] = {entry->m, entry->k, entry->m};
    const uint32_t columns[USE_COUNT] = {entry->k, entry->n, entry->n};
    for (int use = 0; use < USE_COUNT; use++) {
        const matrix_type *x = matrices[use];
        if (x != NULL && (x->component != (use == USE_SUMS ? entry->sum : entry->input) ||
                          !side_fits(x->rows, rows[use], is_granule) ||
                          !side_fits(x->columns, columns[use], is_granule))) {
            return false;
        }
    }
    return true;
}

/* `one` is any of the matrices, which all have its scope and its extension. */
static bool is_listed(const reader *r, const matrix_type *one,
                      const matrix_type *const matrices[USE_COUNT])
{
    const tg_profile *profile = r->profile;
    const tg_matrix_shape *shapes = one->is_nv ? profile->nv_matrices : profile->matrices;
    const uint32_t count = one->is_nv ? profile->nv_matrix_count : profile->matrix_count;
    bool listed = false;
    for (uint32_t i = 0; i < count && !one->of_workgroup; i++) {
        listed |= entry_has(&shapes[i], false, matrices);
    }
    const tg_matrices2 *flexible = &profile->matrices2;
    if (one->is_nv || !has(r, TG_FEATURE_FLEXIBLE_MATRICES) ||
        TG_MAX(one->rows, one->columns) > flexible->max_side) {
        return listed;
    }
    for (uint32_t i = 0; i < flexible->granule_count; i++) {
        listed |= flexible->granules[i].threads == (one->of_workgroup ? r->threads : 0) &&
                  entry_has(&flexible->granules[i].shape, true, matrices);
    }
    return listed;
}

/* NVIDIA's type does not say what it is used as. */
static void check_matrix_type(reader *r, const uint32_t *instruction)
{
    const matrix_type matrix = read_matrix_type(r, instruction);
    bool listed = false;
    for (uint32_t use = 0; use < USE_COUNT; use++) {
        const matrix_type *alone[USE_COUNT] = {0};
        alone[use] = &matrix;
        listed |=
            (matrix.is_nv || use == constant(r, instruction[6])) && is_listed(r, &matrix, alone);
    }
    require(r, listed, "RuntimeSpirv-OpTypeCooperativeMatrixKHR-10163");
    r->has_matrices = true;
    r->has_workgroup_matrices |= matrix.of_workgroup;
}

/* A profile lists only sums that have the signedness of their inputs, and do not saturate. */
static void check_product(reader *r, const uint32_t *instruction)
{
    const matrix_type a = read_matrix_type(r, type_of(r, instruction[3]));
    const matrix_type b = read_matrix_type(r, type_of(r, instruction[4]));
    const matrix_type sums = read_matrix_type(r, type_of(r, instruction[5]));
    const uint32_t flags = tg_spirv_length(instruction) > 6 ? instruction[6] : 0;
    require(r,
            is_listed(r, &a, (const matrix_type *const[]){&a, &b, &sums}) &&
                flags == (a.component == TG_TYPE_S8 ? ALL_COMPONENTS_SIGNED : 0),
            "RuntimeSpirv-OpCooperativeMatrixMulAddKHR-10060");
}

/* Strides in device memory are not constants; there the alignment of a kernel's inputs answers.
 * Nor is that of a staged A until the driver inlines it, and tile_rules.c has that one. */
static void check_stride(reader *r, const uint32_t *instruction)
{
    const uint32_t opcode = tg_spirv_opcode(instruction);
    const bool loads = opcode == OP_MATRIX_LOAD || opcode == OP_MATRIX_LOAD_NV;
    const matrix_type matrix = read_matrix_type(r, type_of(r, instruction[2]));
    const uint32_t *pointer_type = type_of(r, instruction[loads ? 3 : 1]);
    const uint32_t *operands = instruction + (loads ? 4 : 3);
    const uint32_t stride = operands[matrix.is_nv ? 0 : 1];
    if (pointer_type[2] == STORAGE_WORKGROUP && is_number(r, stride)) {
        const bool by_columns = constant(r, operands[matrix.is_nv ? 1 : 0]);
        const uint32_t line = (by_columns ? matrix.rows : matrix.columns) * matrix.component_bytes;
        require(r,
                line > 0 &&
                    constant(r, stride) * bytes_of(r, pointer_type[3]) % TG_MIN(line, 16) == 0,
                "RuntimeSpirv-OpCooperativeMatrixLoadKHR-08986");
    }
}

/* ---- The stage ----------------------------------------------------------------------------- */

static void check_instruction(reader *r, const uint32_t *instruction)
{
    switch (tg_spirv_opcode(instruction)) {
    case OP_CAPABILITY:
        require(r, allows_capability(r, instruction[1]), "VkShaderModuleCreateInfo-pCode-08740");
        break;
    case OP_EXECUTION_MODE_ID:
        assert_int_equal(instruction[2], MODE_LOCAL_SIZE_ID);
        assert_true(constant(r, instruction[4]) == 1 && constant(r, instruction[5]) == 1);
        r->threads = constant(r, instruction[3]);
        require(r, has(r, TG_FEATURE_MAINTENANCE_4), "RuntimeSpirv-LocalSizeId-06434");
        break;
    case OP_VARIABLE:
        if (instruction[3] == STORAGE_WORKGROUP) {
            r->shared_bytes += bytes_of(r, r->definitions[instruction[1]][3]);
        }
        break;
    case OP_TYPE_MATRIX:
    case OP_TYPE_MATRIX_NV: check_matrix_type(r, instruction); break;
    case OP_MATRIX_MUL_ADD:
    case OP_MATRIX_MUL_ADD_NV: check_product(r, instruction); break;
    case OP_MATRIX_LOAD:
    case OP_MATRIX_LOAD_NV:
    case OP_MATRIX_STORE:
    case OP_MATRIX_STORE_NV: check_stride(r, instruction); break;
    default: break;
    }
}

static void check_subgroups(reader *r)
{
    const tg_profile *profile = r->profile;
    require(r, has(r, TG_FEATURE_FULL_SUBGROUPS), "VkPipelineShaderStageCreateInfo-flags-02785");
    require(r, r->threads % r->lanes == 0, "VkPipelineShaderStageCreateInfo-module-08987");
#define SIZE_RULE "VkPipelineShaderStageRequiredSubgroupSizeCreateInfo-requiredSubgroupSize-"
    require(r, tg_is_power_of_two(r->lanes), SIZE_RULE "02760");
    require(r, r->lanes >= profile->min_subgroup_size, SIZE_RULE "02761");
    require(r, r->lanes <= profile->max_subgroup_size, SIZE_RULE "02762");
#undef SIZE_RULE
    /* A size that is not required is assured only where the device has no other. */
    require(r,
            profile->can_require_subgroup_size
                ? has(r, TG_FEATURE_SUBGROUP_SIZE_CONTROL)
                : profile->min_subgroup_size == profile->max_subgroup_size,
            "VkPipelineShaderStageCreateInfo-pNext-02755");
    require(r,
            !profile->can_require_subgroup_size || r->threads / r->lanes <= profile->max_subgroups,
            "VkPipelineShaderStageCreateInfo-pNext-02756");
}

static void check_workgroup(reader *r)
{
    const tg_profile *profile = r->profile;
    assert_true(r->threads > 0);
    require(r, r->threads <= profile->max_threads, "RuntimeSpirv-x-06432");
    require(r, r->shared_bytes <= profile->shared_bytes, "RuntimeSpirv-Workgroup-06530");
    require(r, !r->has_matrices || r->lanes != 0, "RuntimeSpirv-OpTypeCooperativeMatrixKHR-10770");
    if (r->lanes != 0) {
        check_subgroups(r);
    }
    if (r->has_workgroup_matrices) {
        require(r, has(r, TG_FEATURE_WORKGROUP_MATRICES),
                "RuntimeSpirv-cooperativeMatrixWorkgroupScope-10164");
        require(r, tg_is_power_of_two(r->threads) && r->threads <= profile->matrices2.max_threads,
                "VkPipelineShaderStageCreateInfo-module-10169");
        require(r,
                r->shared_bytes + profile->matrices2.reserved_shared_bytes <= profile->shared_bytes,
                "RuntimeSpirv-maxComputeSharedMemorySize-10168");
    }
}

const char *broken_vulkan_rule(const tg_profile *profile, frozen_stage stage)
{
    const uint32_t id_bound = stage.words[TG_SPIRV_ID_BOUND_WORD];
    reader r = {.profile = profile, .lanes = stage.lanes};
    r.definitions = (const uint32_t **)calloc(id_bound, sizeof *r.definitions);
    assert_non_null(r.definitions);
    const uint32_t *first = stage.words + TG_SPIRV_HEADER_WORDS;
    const uint32_t *end = stage.words + stage.count;
    for (const uint32_t *at = first; at < end; at += tg_spirv_length(at)) {
        note_definition(&r, at, id_bound);
    }
    for (const uint32_t *at = first; at < end; at += tg_spirv_length(at)) {
        check_instruction(&r, at);
    }
    check_workgroup(&r);
    free((void *)r.definitions);
    return r.broken;
}
