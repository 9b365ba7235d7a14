/* Profiles to and from JSON. One table of fields serves both directions. Members and features that
 * we do not know are ignored, so that a profile from a later version still loads. */
#include "planner/profile.h"

#include "base/arithmetic.h"
#include "base/embedded.h"
#include "base/error.h"
#include "base/json.h"

#include <stdlib.h>
#include <string.h>

extern const tg_embedded_file tg_builtin_profiles[];

enum { FORMAT_VERSION = 1, MAX_JSON_BYTES = 1 << 20, MAX_MATRIX_SIDE = 256, MAX_SUBGROUP = 128 };

static const char *const backend_names[TG_BACKEND_COUNT] = {"vulkan", "cuda"};
static const char *const kind_names[TG_KIND_COUNT] = {"cpu", "other", "integrated", "discrete"};
static const char *const feature_names[TG_FEATURE_COUNT] = {
    [TG_FEATURE_DEVICE_ADDRESS] = "bufferDeviceAddress",
    [TG_FEATURE_MAINTENANCE_4] = "maintenance4",
    [TG_FEATURE_STORAGE_16] = "storageBuffer16BitAccess",
    [TG_FEATURE_STORAGE_8] = "storageBuffer8BitAccess",
    [TG_FEATURE_FLOAT_16] = "shaderFloat16",
    [TG_FEATURE_INT_8] = "shaderInt8",
    [TG_FEATURE_DOT_PRODUCT] = "shaderIntegerDotProduct",
    [TG_FEATURE_MEMORY_MODEL] = "vulkanMemoryModel",
    [TG_FEATURE_MEMORY_MODEL_DEVICE_SCOPE] = "vulkanMemoryModelDeviceScope",
    [TG_FEATURE_SUBGROUP_SIZE_CONTROL] = "subgroupSizeControl",
    [TG_FEATURE_FULL_SUBGROUPS] = "computeFullSubgroups",
    [TG_FEATURE_MATRICES] = "cooperativeMatrix",
    [TG_FEATURE_BF16] = "shaderBFloat16Type",
    [TG_FEATURE_BF16_MATRICES] = "shaderBFloat16CooperativeMatrix",
    [TG_FEATURE_NV_MATRICES] = "cooperativeMatrixNV", /* Vulkan gives it the name of KHR's. */
    [TG_FEATURE_WORKGROUP_MATRICES] = "cooperativeMatrixWorkgroupScope",
    [TG_FEATURE_FLEXIBLE_MATRICES] = "cooperativeMatrixFlexibleDimensions",
    [TG_FEATURE_PER_ELEMENT_OPERATIONS] = "cooperativeMatrixPerElementOperations",
    [TG_FEATURE_TENSOR_ADDRESSING] = "cooperativeMatrixTensorAddressing",
    [TG_FEATURE_BLOCK_LOADS] = "cooperativeMatrixBlockLoads",
    [TG_FEATURE_MATRIX_CONVERSIONS] = "cooperativeMatrixConversions",
    [TG_FEATURE_FP8] = "shaderFloat8",
    [TG_FEATURE_FP8_MATRICES] = "shaderFloat8CooperativeMatrix",
    [TG_FEATURE_F16_DOT_PRODUCT] = "shaderMixedFloatDotProductFloat16AccFloat32",
    [TG_FEATURE_CACHE_CONTROL] = "pipelineCreationCacheControl",
};

const char *tg_backend_name(tg_backend_id backend)
{
    return backend_names[backend];
}

const char *tg_first_feature_name(tg_features features)
{
    tg_feature feature = 0;
    while (feature + 1 < TG_FEATURE_COUNT && !(features & TG_FEATURE_BIT(feature))) {
        feature++;
    }
    return feature_names[feature];
}

const char *tg_profile_name(const tg_profile *profile)
{
    return profile ? profile->name : "";
}

#define PROFILE(kind, member, ...) TG_JSON_##kind(tg_profile, member, __VA_ARGS__)
static const tg_json_field profile_fields[] = {
    TG_JSON_TEXT(tg_profile, name),
    PROFILE(CHOICE, backend, backend_names),
    TG_JSON_FLAG(tg_profile, simulated),
    PROFILE(CHOICE, kind, kind_names),
    TG_JSON_TEXT(tg_profile, driver),
    TG_JSON_TEXT(tg_profile, origin),
    PROFILE(U32, vendor_id, 0, UINT32_MAX),
    PROFILE(U32, device_id, 0, UINT32_MAX),
    PROFILE(U32, compute_units, 1, UINT32_MAX),
    PROFILE(U32, subgroup_size, 1, MAX_SUBGROUP),
    PROFILE(U32, min_subgroup_size, 1, MAX_SUBGROUP),
    PROFILE(U32, max_subgroup_size, 1, MAX_SUBGROUP),
    TG_JSON_FLAG(tg_profile, can_require_subgroup_size),
    PROFILE(U32, max_subgroups, 0, UINT32_MAX),
    PROFILE(U32, max_threads, 1, UINT32_MAX),
    PROFILE(U32, shared_bytes, 0, UINT32_MAX),
    TG_JSON_U64(tg_profile, memory_bytes),
    TG_JSON_U64(tg_profile, max_allocation_bytes),
    TG_JSON_TEXT(tg_profile, matrix_doubt),
    {0},
};
#undef PROFILE

static const tg_json_field rate_fields[] = {
    TG_JSON_RATE(tg_rates, fma),
    TG_JSON_RATE(tg_rates, matrix_fma),
    TG_JSON_RATE(tg_rates, load_bytes),
    TG_JSON_RATE(tg_rates, shared_bytes),
    TG_JSON_RATE(tg_rates, busy_threads),
    TG_JSON_RATE(tg_rates, launch_cycles),
    {0},
};

static const tg_json_field cuda_fields[] = {
    TG_JSON_U32(tg_cuda_profile, architecture, 1, UINT32_MAX),
    TG_JSON_U32(tg_cuda_profile, unit_shared_bytes, 1, UINT32_MAX),
    TG_JSON_U32(tg_cuda_profile, reserved_shared_bytes, 0, UINT32_MAX),
    {0},
};

/* The format has these among the members of "cuda". */
static const tg_json_field memory_fields[] = {
    TG_JSON_U64(tg_memory_system, l2_bytes),
    TG_JSON_RATE(tg_memory_system, l2_rate),
    TG_JSON_RATE(tg_memory_system, memory_rate),
    {0},
};

/* Each of these may be left out. */
static const tg_json_field subgroup_sum_fields[] = {TG_JSON_FLAG(tg_profile, lacks_subgroup_sums),
                                                    {0}};
static const tg_json_field push_constant_fields[] = {
    TG_JSON_U32(tg_profile, push_constant_bytes, TG_LEAST_PUSH_CONSTANT_BYTES, UINT32_MAX),
    {0},
};

static const tg_json_field matrix_fields[] = {
    TG_JSON_U32(tg_matrix_shape, m, 1, MAX_MATRIX_SIDE),
    TG_JSON_U32(tg_matrix_shape, n, 1, MAX_MATRIX_SIDE),
    TG_JSON_U32(tg_matrix_shape, k, 1, MAX_MATRIX_SIDE),
    TG_JSON_TYPE(tg_matrix_shape, input),
    TG_JSON_TYPE(tg_matrix_shape, sum),
    {0},
};

static const tg_json_field granule_fields[] = {
    TG_JSON_U32(tg_matrix_granule, threads, 0, UINT16_MAX),
    {0},
};

static const tg_json_field matrices2_fields[] = {
    TG_JSON_U32(tg_matrices2, max_threads, 0, UINT32_MAX),
    TG_JSON_U32(tg_matrices2, max_side, 0, UINT32_MAX),
    TG_JSON_U32(tg_matrices2, reserved_shared_bytes, 0, UINT32_MAX),
    TG_JSON_FLAG(tg_matrices2, rounds_f16_exactly),
    {0},
};

static json_t *shapes_json(const tg_matrix_shape *shapes, uint32_t count)
{
    json_t *list = json_array();
    for (uint32_t i = 0; i < count; i++) {
        list = tg_json_append(list, tg_json_write(matrix_fields, &shapes[i]));
    }
    return list;
}

static json_t *matrices2_json(const tg_matrices2 *limits)
{
    json_t *list = json_array();
    for (uint32_t i = 0; i < limits->granule_count; i++) {
        const tg_matrix_granule *granule = &limits->granules[i];
        list = tg_json_append(list, tg_json_set(tg_json_write(matrix_fields, &granule->shape),
                                                "threads", json_integer(granule->threads)));
    }
    return tg_json_set(tg_json_write(matrices2_fields, limits), "granules", list);
}

json_t *tg_profile_json(const tg_profile *profile)
{
    json_t *features = json_array();
    for (tg_feature feature = 0; feature < TG_FEATURE_COUNT; feature++) {
        if (profile->features & TG_FEATURE_BIT(feature)) {
            features = tg_json_append(features, json_string(feature_names[feature]));
        }
    }
    json_t *object = tg_json_write(profile_fields, profile);
    object = tg_json_set(object, "features", features);
    object = tg_json_set(object, "matrices", shapes_json(profile->matrices, profile->matrix_count));
    if (profile->nv_matrix_count > 0) {
        object = tg_json_set(object, "nv_matrices",
                             shapes_json(profile->nv_matrices, profile->nv_matrix_count));
    }
    if (profile->matrices2.granule_count > 0) {
        object = tg_json_set(object, "matrices2", matrices2_json(&profile->matrices2));
    }
    object = tg_json_set(object, "rates", tg_json_write(rate_fields, &profile->rates));
    if (profile->backend == TG_BACKEND_CUDA) {
        json_t *cuda = tg_json_write(cuda_fields, &profile->cuda);
        object =
            tg_json_set(object, "cuda", tg_json_write_to(cuda, memory_fields, &profile->memory));
    }
    if (profile->push_constant_bytes != 0) {
        object = tg_json_write_to(object, push_constant_fields, profile);
    }
    if (profile->lacks_subgroup_sums) {
        object = tg_json_write_to(object, subgroup_sum_fields, profile);
    }
    return tg_json_set(object, "format", json_integer(FORMAT_VERSION));
}

tg_status tg_profile_to_json(const tg_profile *profile, char **json, tg_error *error)
{
    TG_CLEAR_RESULT(json, error);
    TG_REQUIRE(profile, error);
    return tg_json_to_text(tg_profile_json(profile), json, error);
}

static tg_status read_features(const json_t *names, tg_profile *profile, tg_error *error)
{
    if (!json_is_array(names)) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "features", 0, 0,
                             "\"features\" must be an array of names");
    }
    for (size_t i = 0; i < json_array_size(names); i++) {
        const uint32_t feature =
            tg_json_choice(json_array_get(names, i), feature_names, TG_FEATURE_COUNT);
        profile->features |= feature < TG_FEATURE_COUNT ? TG_FEATURE_BIT(feature) : 0;
    }
    return TG_OK;
}

static tg_status count_shapes(const json_t *list, const char *key, uint32_t *count, tg_error *error)
{
    const size_t size = json_array_size(list);
    if (!json_is_array(list) || size > TG_MAX_MATRIX_SHAPES) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, key, size, TG_MAX_MATRIX_SHAPES,
                             "\"%s\" must be an array of at most %d shapes", key,
                             TG_MAX_MATRIX_SHAPES);
    }
    *count = (uint32_t)size;
    return TG_OK;
}

static tg_status read_shapes(const json_t *object, const char *key, tg_matrix_shape *shapes,
                             uint32_t *count, tg_error *error)
{
    const json_t *list = json_object_get(object, key);
    TG_TRY(count_shapes(list, key, count, error));
    for (uint32_t i = 0; i < *count; i++) {
        TG_TRY(tg_json_read(matrix_fields, json_array_get(list, i), "a matrix shape", &shapes[i],
                            error));
    }
    return TG_OK;
}

static tg_status read_matrices2(const json_t *object, tg_matrices2 *limits, tg_error *error)
{
    TG_TRY(tg_json_read(matrices2_fields, object, "\"matrices2\"", limits, error));
    const json_t *list = json_object_get(object, "granules");
    TG_TRY(count_shapes(list, "granules", &limits->granule_count, error));
    for (uint32_t i = 0; i < limits->granule_count; i++) {
        const json_t *entry = json_array_get(list, i);
        tg_matrix_granule *granule = &limits->granules[i];
        TG_TRY(tg_json_read(matrix_fields, entry, "a granule", &granule->shape, error));
        TG_TRY(tg_json_read(granule_fields, entry, "a granule", granule, error));
    }
    return TG_OK;
}

/* The members for NVIDIA's extensions may be left out. */
static tg_status read_matrices(const json_t *object, tg_profile *profile, tg_error *error)
{
    TG_TRY(read_shapes(object, "matrices", profile->matrices, &profile->matrix_count, error));
    if (json_object_get(object, "nv_matrices") != NULL) {
        TG_TRY(read_shapes(object, "nv_matrices", profile->nv_matrices, &profile->nv_matrix_count,
                           error));
    }
    const json_t *matrices2 = json_object_get(object, "matrices2");
    return matrices2 ? read_matrices2(matrices2, &profile->matrices2, error) : TG_OK;
}

static tg_status read_profile(const json_t *object, tg_profile *profile, tg_error *error)
{
    const json_t *devices = json_object_get(object, "devices");
    if (devices != NULL) {
        if (json_array_size(devices) != 1) {
            return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "devices", json_array_size(devices), 1,
                                 "this is a list of %zu devices; save just one of its entries",
                                 json_array_size(devices));
        }
        object = json_array_get(devices, 0);
    }
    const json_int_t format = json_integer_value(json_object_get(object, "format"));
    if (format > FORMAT_VERSION) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "format", format, FORMAT_VERSION,
                             "the profile has format %lld, and this version reads up to %d", format,
                             FORMAT_VERSION);
    }
    TG_TRY(tg_json_read(profile_fields, object, "a profile", profile, error));
    TG_TRY(tg_check_range("subgroup_size", profile->subgroup_size, profile->min_subgroup_size,
                          profile->max_subgroup_size, error));
    TG_TRY(read_features(json_object_get(object, "features"), profile, error));
    TG_TRY(read_matrices(object, profile, error));
    if (profile->backend == TG_BACKEND_CUDA) {
        const json_t *cuda = json_object_get(object, "cuda");
        TG_TRY(tg_json_read(cuda_fields, cuda, "\"cuda\"", &profile->cuda, error));
        TG_TRY(tg_json_read(memory_fields, cuda, "\"cuda\"", &profile->memory, error));
    }
    const tg_json_field *const optional[] = {push_constant_fields, subgroup_sum_fields};
    for (size_t i = 0; i < TG_COUNT_OF(optional); i++) {
        if (json_object_get(object, optional[i]->key) != NULL) {
            TG_TRY(tg_json_read(optional[i], object, "a profile", profile, error));
        }
    }
    return tg_json_read(rate_fields, json_object_get(object, "rates"), "\"rates\"", &profile->rates,
                        error);
}

tg_status tg_profile_from_json(const char *json, size_t size, tg_profile **profile, tg_error *error)
{
    TG_CLEAR_RESULT(profile, error);
    TG_REQUIRE(json, error);
    TG_TRY(tg_check_range("the profile's size", (int64_t)size, 0, MAX_JSON_BYTES, error));

    json_t *document = NULL;
    TG_TRY(tg_json_from_text(json, size, &document, error));
    tg_profile *read = calloc(1, sizeof *read);
    const tg_status status =
        read ? read_profile(document, read, error) : TG_FAIL_MEMORY(error, "a profile");
    json_decref(document);
    if (status != TG_OK) {
        free(read);
        return status;
    }
    *profile = read;
    return TG_OK;
}

tg_status tg_profile_from_name(const char *name, tg_profile **profile, tg_error *error)
{
    TG_CLEAR_RESULT(profile, error);
    TG_REQUIRE(name, error);
    const tg_embedded_file *file = tg_embedded_find(tg_builtin_profiles, name);
    if (file == NULL) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "name", 0, 0,
                             "there is no built-in profile called '%s'", name);
    }
    return tg_profile_from_json((const char *)file->words, file->size, profile, error);
}

const char *tg_profile_builtin_name(uint32_t index)
{
    const tg_embedded_file *file = tg_builtin_profiles;
    for (; index > 0 && file->name != NULL; index--) {
        file++;
    }
    return file->name;
}

void tg_profile_destroy(tg_profile *profile)
{
    free(profile);
}
