#include "matmul/groups.h"

#include <string.h>

static cli_exit resolve_offsets(const file_array *groups, const file_array *b,
                                product_geometry *geometry)
{
    const matrix_view view = view_of(groups, false);
    const int64_t count = (int64_t)shape_bytes(&groups->shape, 1) - 1;
    if (count < 1 || (view.columns.size != count + 1 && view.rows.size != count + 1)) {
        return CLI_REFUSE("%s: has shape %s, but the offsets of G groups are a vector of G + 1",
                          groups->name, shape_to_text(&groups->shape).string);
    }
    if (count != geometry->group_count) {
        return CLI_REFUSE("%s: its %" PRId64 " offsets make %" PRId64
                          " groups, but %s has shape %s, "
                          "and needs a matrix for each",
                          groups->name, count + 1, count, b->name, shape_to_text(&b->shape).string);
    }
    geometry->views[TG_OPERAND_GROUP_OFFSETS] = view;
    return CLI_SUCCESS;
}

static cli_exit resolve_weights(const file_array *weights, const file_array *ids,
                                product_geometry *geometry)
{
    if (weights->shape.rank != 2 ||
        memcmp(weights->shape.sizes, ids->shape.sizes, 2 * sizeof(int64_t)) != 0) {
        return CLI_REFUSE("%s: has shape %s, but needs a weight for each id of %s, in its shape %s",
                          weights->name, shape_to_text(&weights->shape).string, ids->name,
                          shape_to_text(&ids->shape).string);
    }
    geometry->views[TG_OPERAND_EXPERT_WEIGHTS] = view_of(weights, false);
    geometry->result = (array_shape){2, {geometry->shape.m, geometry->shape.n}};
    return CLI_SUCCESS;
}

static cli_exit resolve_experts(const file_array *const arrays[TG_OPERAND_COUNT],
                                product_geometry *geometry)
{
    const file_array *a = arrays[TG_OPERAND_A];
    const file_array *ids = arrays[TG_OPERAND_EXPERT_IDS];
    const matrix_view *rows = &geometry->views[TG_OPERAND_A];
    const int64_t m = ids->shape.sizes[0];
    const int64_t t = ids->shape.sizes[1];
    if (ids->shape.rank != 2 || t < 1 || t > TG_MAX_GROUP_COUNT) {
        return CLI_REFUSE("%s: has shape %s, but the experts' ids are M x T, with T from 1 to %d",
                          ids->name, shape_to_text(&ids->shape).string, TG_MAX_GROUP_COUNT);
    }
    const bool fits = a->shape.rank == 2 ? rows->rows.size == m
                                         : a->shape.rank == 3 && rows->batch.size == m &&
                                               (rows->rows.size == t || rows->rows.size == 1);
    if (!fits) {
        return CLI_REFUSE(
            "%s: has shape %s, but must be M x K or M x T x K, and %s has M = %" PRId64
            " and T = %" PRId64,
            a->name, shape_to_text(&a->shape).string, ids->name, m, t);
    }
    geometry->shape.m = m;
    geometry->choices = t;
    geometry->has_row_per_choice = a->shape.rank == 3 && rows->rows.size > 1;
    geometry->is_folded = a->shape.rank == 3;
    geometry->views[TG_OPERAND_EXPERT_IDS] = view_of(ids, false);
    geometry->result = (array_shape){3, {m, t, geometry->shape.n}};
    const file_array *weights = arrays[TG_OPERAND_EXPERT_WEIGHTS];
    return weights != NULL ? resolve_weights(weights, ids, geometry) : CLI_SUCCESS;
}

cli_exit groups_resolve(const file_array *const arrays[TG_OPERAND_COUNT],
                        product_geometry *geometry)
{
    const file_array *b = arrays[TG_OPERAND_B];
    const file_array *offsets = arrays[TG_OPERAND_GROUP_OFFSETS];
    if (offsets == NULL && arrays[TG_OPERAND_EXPERT_IDS] == NULL) {
        return CLI_SUCCESS;
    }
    const matrix_view *matrices = &geometry->views[TG_OPERAND_B];
    if (matrices->outer.size != 1 || matrices->batch.size < 1 ||
        matrices->batch.size > TG_MAX_GROUP_COUNT || (offsets == NULL && b->shape.rank < 2)) {
        return CLI_REFUSE("%s: has shape %s, but %s take a B of G matrices, with G from 1 to %d",
                          b->name, shape_to_text(&b->shape).string,
                          offsets != NULL ? "groups" : "experts", TG_MAX_GROUP_COUNT);
    }
    geometry->group_count = matrices->batch.size;
    geometry->views[TG_OPERAND_A].layout = TG_ROW_MAJOR; /* The library takes whole rows. */
    return offsets != NULL ? resolve_offsets(offsets, b, geometry)
                           : resolve_experts(arrays, geometry);
}

static cli_exit check_offsets(const file_array *offsets, int64_t m)
{
    const element_span *elements = &offsets->elements;
    CLI_TRY(elements_check_whole(offsets->name, elements, (value_range){0, (double)m},
                                 "offsets into the rows of A"));
    for (size_t i = 1; i < elements->count; i++) {
        if (element_at(elements, i) < element_at(elements, i - 1)) {
            return CLI_REFUSE("%s: element %zu is %.0f, after %.0f, but offsets must ascend; they "
                              "are the running sum of the groups' sizes",
                              offsets->name, i, element_at(elements, i),
                              element_at(elements, i - 1));
        }
    }
    const int64_t rows =
        (int64_t)(element_at(elements, elements->count - 1) - element_at(elements, 0));
    if (rows < m) {
        cli_say("note: %s: %" PRId64 " of %" PRId64 " rows are in no group, and are zeros in D",
                offsets->name, m - rows, m);
    }
    return CLI_SUCCESS;
}

cli_exit groups_check_values(const file_array *const arrays[TG_OPERAND_COUNT],
                             const product_geometry *geometry)
{
    const file_array *ids = arrays[TG_OPERAND_EXPERT_IDS];
    const file_array *offsets = arrays[TG_OPERAND_GROUP_OFFSETS];
    if (ids != NULL) {
        return elements_check_whole(ids->name, &ids->elements,
                                    (value_range){0, (double)geometry->group_count - 1},
                                    "ids of B's experts");
    }
    return offsets != NULL ? check_offsets(offsets, geometry->shape.m) : CLI_SUCCESS;
}
