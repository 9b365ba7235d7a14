/* The forms of cp.async.bulk.tensor: which target has each, and how it is spelled. */
#include "base/arithmetic.h"
#include "base/sized_struct.h"
#include "transfer/engines.h"
#include "transfer/result.h"
#include "transfer/verify.h"

#include <stdio.h>

/* The routes between the two memories, as a set. */
enum {
    CTA_LOAD = 1,
    CLUSTER_LOAD = 2,
    STORE = 4,
    LOADS = CTA_LOAD | CLUSTER_LOAD,
    ALL = LOADS | STORE
};

/* clang-format off */
static const struct {
    const char *name;
    const char *load, *store;
    uint8_t routes[3]; /* On sm_90a, sm_100a and sm_120. */
} modes[] = {
    [TG_MODE_TILE]         = {"tile",         "tile",           "tile",           {ALL, ALL,   ALL}},
    [TG_MODE_IM2COL]       = {"im2col",       "im2col",         "im2col_no_offs", {ALL, ALL,   ALL}},
    [TG_MODE_IM2COL_W]     = {"im2col_w",     "im2col::w",      "",               {0,   LOADS, CTA_LOAD}},
    [TG_MODE_IM2COL_W_128] = {"im2col_w_128", "im2col::w::128", "",               {0,   LOADS, 0}},
    [TG_MODE_TILE_GATHER4] = {"tile_gather4", "tile::gather4",  "tile::scatter4", {0,   ALL,   CTA_LOAD}},
};
/* clang-format on */

static const uint32_t first_ptx_version[] = {
    [TG_TARGET_SM_90A] = 80, [TG_TARGET_SM_100A] = 86, [TG_TARGET_SM_120] = 87};
static const uint32_t cta_load_ptx_version = 86;

static int route_of(const tg_transfer *t)
{
    if (t->direction == TG_DIRECTION_STORE) {
        return STORE;
    }
    return t->buffer_space == TG_MEMORY_CLUSTER ? CLUSTER_LOAD : CTA_LOAD;
}

static tg_status verify_spaces(const tg_verifier *v)
{
    const tg_transfer *t = &v->transfer;
    const tg_field buffer = TG_MEMBER(v, buffer_space);
    const tg_field barrier = TG_MEMBER(v, barrier_space);
    const bool in_cluster = t->buffer_space == TG_MEMORY_CLUSTER;
    if (!in_cluster) {
        TG_TRY(tg_require_space(v, TG_RULE_buffer_not_shared, buffer, TG_MEMORY_SHARED));
    }
    if (tg_transfer_has_barrier(t) && !(in_cluster && t->barrier_space == TG_MEMORY_CLUSTER)) {
        TG_TRY(tg_require_space(v, TG_RULE_barrier_not_shared, barrier, TG_MEMORY_SHARED));
    }
    if (t->direction == TG_DIRECTION_STORE) {
        TG_TRY(tg_require_space(v, TG_RULE_cluster_with_store, buffer, TG_MEMORY_SHARED));
        TG_TRY(tg_require_space(v, TG_RULE_barrier_with_store, barrier, TG_MEMORY_NONE));
    }
    if (t->multicast_mask != 0) {
        TG_TRY(tg_require_space(v, TG_RULE_multicast_needs_cluster, buffer, TG_MEMORY_CLUSTER));
    }
    /* ptxas would take a CTA group with a cta destination too; LLVM has no such form. */
    if (t->cta_group != 0) {
        TG_TRY(tg_require_space(v, TG_RULE_cta_group_needs_cluster, buffer, TG_MEMORY_CLUSTER));
    }
    return TG_OK;
}

tg_status tg_ptx_verify_form(tg_verifier *v)
{
    static const char *const route_names[] = {[CTA_LOAD] = "load to a cta destination",
                                              [CLUSTER_LOAD] = "load to a cluster destination",
                                              [STORE] = "store"};
    const tg_transfer *t = &v->transfer;
    TG_TRY(verify_spaces(v));

    const tg_field rank = TG_MEMBER(v, sizes.count);
    if (tg_mode_is_im2col(t->mode)) {
        TG_TRY(tg_require_at_least(v, TG_RULE_im2col_rank_below_3, rank, 3));
    } else if (t->mode == TG_MODE_TILE_GATHER4) {
        TG_TRY(tg_require_exactly(v, TG_RULE_gather4_rank_not_2, rank, 2));
    }
    if (v->target != TG_TARGET_SM_100A) {
        TG_TRY(tg_require_exactly(v, TG_RULE_cta_group_not_on_target, TG_MEMBER(v, cta_group), 0));
    }
    if ((modes[t->mode].routes[v->target - TG_TARGET_SM_90A] & route_of(t)) == 0) {
        return tg_refuse(v, TG_RULE_mode_not_on_target, TG_MEMBER(v, mode), TG_MODE_IM2COL,
                         "is %s, but %s has no such %s", modes[t->mode].name,
                         tg_target_name(v->target), route_names[route_of(t)]);
    }
    return TG_OK;
}

static void spell_opcode(const tg_transfer *t, tg_ptx_form *form)
{
    static const char *const cta_groups[] = {"", ".cta_group::1", ".cta_group::2"};
    const char *hint = t->flags & TG_TRANSFER_CACHE_HINT ? ".L2::cache_hint" : "";
    const int rank = (int)t->sizes.count;
    if (route_of(t) == STORE) {
        snprintf(form->opcode, sizeof form->opcode,
                 "cp.async.bulk.tensor.%dd.global.shared::cta.%s.bulk_group%s", rank,
                 modes[t->mode].store, hint);
        return;
    }
    snprintf(form->opcode, sizeof form->opcode,
             "cp.async.bulk.tensor.%dd.shared::%s.global.%s.mbarrier::complete_tx::bytes%s%s%s",
             rank, route_of(t) == CTA_LOAD ? "cta" : "cluster", modes[t->mode].load,
             t->multicast_mask != 0 ? ".multicast::cluster" : "", hint, cta_groups[t->cta_group]);
}

static void spell_operands(const tg_transfer *t, tg_ptx_form *form)
{
    static const char *const coordinates[] = {
        "", "%c0", "%c0, %c1", "%c0, %c1, %c2", "%c0, %c1, %c2, %c3", "%c0, %c1, %c2, %c3, %c4"};
    static const char *const offsets[] = {"", ", {%o0}", ", {%o0, %o1}", ", {%o0, %o1, %o2}"};
    const char *policy = t->flags & TG_TRANSFER_CACHE_HINT ? ", %policy" : "";
    if (route_of(t) == STORE) {
        snprintf(form->operands, sizeof form->operands, "[%%map, {%s}], [%%buffer]%s",
                 coordinates[form->coordinate_count], policy);
        return;
    }
    snprintf(form->operands, sizeof form->operands, "[%%buffer], [%%map, {%s}], [%%barrier]%s%s%s",
             coordinates[form->coordinate_count], offsets[form->offset_count],
             t->multicast_mask != 0 ? ", %mask" : "", policy);
}

tg_status tg_transfer_ptx(const tg_transfer *transfer, tg_target target, tg_ptx_form *form,
                          tg_error *error)
{
    tg_verifier verifier;
    TG_TRY(tg_verify(&verifier, transfer, target, error));
    if (target > TG_TARGET_SM_120) {
        return tg_refuse(&verifier, TG_RULE_feature_not_on_target, TG_NAMED("target", target),
                         TG_TARGET_SM_120, "%s has no PTX", tg_target_name(target));
    }
    TG_TRY(tg_result_check(form, TG_SIZE_THROUGH(tg_ptx_form, advice), "form", error));

    const tg_transfer *t = &verifier.transfer;
    *form = (tg_ptx_form){
        .struct_size = form->struct_size,
        .ptx_version =
            TG_MAX(first_ptx_version[target], route_of(t) == CTA_LOAD ? cta_load_ptx_version : 0),
        .coordinate_count = (uint32_t)tg_coordinate_count(t),
        .offset_count = (uint32_t)tg_offset_count(t),
    };
    spell_opcode(t, form);
    spell_operands(t, form);
    if (target == TG_TARGET_SM_120 && t->multicast_mask != 0) {
        snprintf(form->advice, sizeof form->advice,
                 "multicast assembles for sm_120, but ptxas advises against it there");
    }
    return TG_OK;
}
