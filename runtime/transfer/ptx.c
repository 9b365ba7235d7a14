/* How cp.async.bulk.tensor is spelled. */
#include "base/sized_struct.h"
#include "transfer/verify.h"

#include <stdio.h>

static const struct {
    const char *load, *store; /* NULL where no target stores. */
} modes[] = {
    [TG_MODE_TILE] = {"tile", "tile"},
    [TG_MODE_IM2COL] = {"im2col", "im2col_no_offs"},
    [TG_MODE_IM2COL_W] = {"im2col::w", NULL},
    [TG_MODE_IM2COL_W_128] = {"im2col::w::128", NULL},
    [TG_MODE_TILE_GATHER4] = {"tile::gather4", "tile::scatter4"},
};

static const uint32_t first_ptx_version[] = {
    [TG_TARGET_SM_90A] = 80, [TG_TARGET_SM_100A] = 86, [TG_TARGET_SM_120] = 87};
static const uint32_t cta_load_ptx_version = 86;

static void spell(const tg_transfer *t, tg_ptx_form *form)
{
    static const char *const cta_groups[] = {"", ".cta_group::1", ".cta_group::2"};
    static const char *const coordinates[] = {
        "", "%c0", "%c0, %c1", "%c0, %c1, %c2", "%c0, %c1, %c2, %c3", "%c0, %c1, %c2, %c3, %c4"};
    static const char *const offsets[] = {"", ", {%o0}", ", {%o0, %o1}", ", {%o0, %o1, %o2}"};
    const char *hint = t->flags & TG_TRANSFER_CACHE_HINT ? ".L2::cache_hint" : "";
    const char *policy = t->flags & TG_TRANSFER_CACHE_HINT ? ", %policy" : "";
    const int rank = (int)t->sizes.count;
    if (tg_transfer_stores(t)) {
        snprintf(form->opcode, sizeof form->opcode,
                 "cp.async.bulk.tensor.%dd.global.shared::cta.%s.bulk_group%s", rank,
                 modes[t->mode].store, hint);
        snprintf(form->operands, sizeof form->operands, "[%%map, {%s}], [%%buffer]%s",
                 coordinates[form->coordinate_count], policy);
        return;
    }
    snprintf(form->opcode, sizeof form->opcode,
             "cp.async.bulk.tensor.%dd.shared::%s.global.%s.mbarrier::complete_tx::bytes%s%s%s",
             rank, t->buffer_space == TG_MEMORY_CLUSTER ? "cluster" : "cta", modes[t->mode].load,
             t->multicast_mask != 0 ? ".multicast::cluster" : "", hint, cta_groups[t->cta_group]);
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
        tg_refuse(&verifier, TG_RULE_feature_not_on_target, TG_NAMED("target", target),
                  TG_TARGET_SM_120, "%s has no PTX", tg_target_name(target));
        return verifier.status;
    }
    TG_TRY(tg_sized_struct_fits(form, TG_SIZE_THROUGH(tg_ptx_form, advice), "form", error));

    const tg_transfer *t = &verifier.transfer;
    const bool is_cta_load = !tg_transfer_stores(t) && t->buffer_space == TG_MEMORY_SHARED;
    *form = (tg_ptx_form){
        .struct_size = form->struct_size,
        .ptx_version = TG_MAX(first_ptx_version[target], is_cta_load ? cta_load_ptx_version : 0),
        .coordinate_count = (uint32_t)tg_coordinate_count(t),
        .offset_count = (uint32_t)tg_offset_count(t),
    };
    spell(t, form);
    if (target == TG_TARGET_SM_120 && t->multicast_mask != 0) {
        snprintf(form->advice, sizeof form->advice,
                 "multicast assembles for sm_120, but ptxas advises against it there");
    }
    return TG_OK;
}
