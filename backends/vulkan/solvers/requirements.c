#include "vulkan/solvers/requirements.h"

bool tg_require_features(tg_query *query, tg_features needed)
{
    const tg_features missing = needed & ~query->profile->features;
    return missing == 0 ||
           tg_decline(query, "needs the Vulkan feature %s, which is not enabled on this device",
                      tg_first_feature_name(missing));
}

bool tg_require_matrices(tg_query *query, tg_features extension, const tg_embedded_file *module)
{
    const tg_profile *profile = query->profile;
    const tg_product *product = query->product;
    if (!tg_require_features(query, extension)) {
        return false;
    }
    if (profile->matrix_doubt[0] != '\0' && query->request->solver == NULL) {
        return tg_decline(query, "%s; force this kernel once 'tilegemm check' passes with it",
                          profile->matrix_doubt);
    }
    if (module == NULL) {
        return tg_decline(query, "has no variant for %s times %s", tg_type_name(product->a.type),
                          tg_type_name(product->b.type));
    }
    return tg_require_features(query, tg_spirv_features(module));
}

bool tg_has_flexible_shape(const tg_profile *profile, const tg_matrix_shape *shape,
                           uint32_t threads)
{
    const tg_matrices2 *limits = &profile->matrices2;
    if (!(profile->features & TG_FEATURE_BIT(TG_FEATURE_FLEXIBLE_MATRICES)) ||
        shape->m > limits->max_side || shape->n > limits->max_side || shape->k > limits->max_side) {
        return false;
    }
    for (uint32_t i = 0; i < limits->granule_count; i++) {
        const tg_matrix_shape *granule = &limits->granules[i].shape;
        if (limits->granules[i].threads == threads && granule->input == shape->input &&
            granule->sum == shape->sum && shape->m % granule->m == 0 &&
            shape->n % granule->n == 0 && shape->k % granule->k == 0) {
            return true;
        }
    }
    return false;
}

bool tg_require_subgroups(tg_query *query, uint32_t count, uint32_t lanes)
{
    const tg_profile *profile = query->profile;
    if (!tg_require_features(query, TG_FEATURE_BIT(TG_FEATURE_SUBGROUP_SIZE_CONTROL) |
                                        TG_FEATURE_BIT(TG_FEATURE_FULL_SUBGROUPS))) {
        return false;
    }
    if (!profile->can_require_subgroup_size &&
        profile->min_subgroup_size != profile->max_subgroup_size) {
        return tg_decline(query, "the device's subgroup size varies, and cannot be required");
    }
    if (!tg_is_power_of_two(lanes) || lanes < profile->min_subgroup_size ||
        lanes > profile->max_subgroup_size) {
        return tg_decline(query,
                          "needs subgroups of %u lanes; the device has powers of two from %u to %u",
                          lanes, profile->min_subgroup_size, profile->max_subgroup_size);
    }
    return !profile->can_require_subgroup_size || count <= profile->max_subgroups ||
           tg_decline(query, "needs %u subgroups in a workgroup; the device allows %u", count,
                      profile->max_subgroups);
}

bool tg_has_subgroups(const tg_profile *profile, uint32_t count, uint32_t lanes)
{
    return tg_require_subgroups(&(tg_query){profile, .reason = (char[TG_REASON_SIZE]){""}}, count,
                                lanes);
}
