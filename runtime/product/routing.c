#include "product/routing.h"

#include "product/operands.h"

/* Those that have a row for each choice in the workspace. D is the last. */
static const tg_operand moved[] = {TG_OPERAND_A, TG_OPERAND_A_SCALES, TG_OPERAND_A_ZEROS,
                                   TG_OPERAND_D};

static bool is_moved(const tg_product *product, tg_operand operand)
{
    return product->formats[operand].block[TG_AXIS_M] == 1;
}

tg_product tg_callers_view(const tg_product *product)
{
    tg_product view = *product;
    if (!tg_is_routed(product)) {
        return view;
    }
    const tg_routing *routing = &product->routing;
    const bool sums = routing->weight_type != TG_TYPE_NONE;
    for (size_t i = 0; i + 1 < TG_COUNT_OF(moved); i++) {
        view.formats[moved[i]].block[TG_AXIS_M] *= routing->choices_in_row;
    }
    view.d.type = routing->d_type;
    view.d.block[TG_AXIS_M] = sums ? routing->choices : 1;
    view.group_offsets = (tg_format){0};
    view.expert_ids = (tg_format){TG_TYPE_S32, TG_AXIS_M, TG_AXIS_N, {1}, .grain = 1};
    if (sums) {
        view.expert_weights = view.expert_ids;
        view.expert_weights.type = routing->weight_type;
    }
    return view;
}

/* ---- The workspace ------------------------------------------------------------------------- */

/* From the start of the workspace, in bytes. */
typedef struct layout {
    uint64_t group_offsets, positions;
    tg_rows rows[TG_COUNT_OF(moved)];
    uint64_t size;
} layout;

static uint64_t reserve(layout *places, uint64_t bytes)
{
    const uint64_t start = places->size;
    const uint64_t padding = -bytes % TG_WORKSPACE_ALIGNMENT;
    places->size = tg_saturating_add(start, tg_saturating_add(bytes, padding));
    return start;
}

/* The rows of A and D are padded, so that they get the fast loads and stores. */
static layout layout_of(const tg_product *product, const uint32_t *sizes)
{
    layout places = {0};
    places.group_offsets = reserve(&places, product->group_offsets.fixed_length * sizeof(int32_t));
    places.positions = reserve(&places, sizes[TG_AXIS_M] * sizeof(uint32_t));
    for (size_t i = 0; i < TG_COUNT_OF(moved); i++) {
        if (is_moved(product, moved[i])) {
            const tg_format *format = &product->formats[moved[i]];
            const tg_extent extent = tg_extent_at(product, moved[i], sizes);
            const uint64_t grain =
                tg_takes_strides(moved[i]) ? TG_FAST_ALIGNMENT / tg_type_bytes(format->type) : 1;
            const uint64_t width = tg_round_up(extent.width, grain);
            places.rows[i] = (tg_rows){reserve(&places, tg_bytes_of(format, extent.lines * width)),
                                       (uint32_t)width};
        }
    }
    return places;
}

uint64_t tg_routing_workspace(const tg_product *product, int64_t m, int64_t n, int64_t k)
{
    const uint32_t sizes[] = {(uint32_t)m, (uint32_t)n, (uint32_t)k, 1};
    return tg_is_routed(product) && m > 0 && n > 0 ? layout_of(product, sizes).size : 0;
}

void tg_route(tg_launch *launch, uint64_t workspace)
{
    const tg_product *product = launch->product;
    const layout places = layout_of(product, launch->sizes);
    tg_routes *routes = &launch->routes;
    tg_rows *const callers[] = {&routes->a, &routes->a_scales, &routes->a_zeros, &routes->d};
    for (size_t i = 0; i < TG_COUNT_OF(moved); i++) {
        tg_placement *place = &launch->placements[moved[i]];
        if (is_moved(product, moved[i]) && place->address != 0) {
            *callers[i] = (tg_rows){place->address, place->leading_dimension};
            *place = (tg_placement){workspace + places.rows[i].address,
                                    .leading_dimension = places.rows[i].leading_dimension};
        }
    }
    launch->group_offsets.address = workspace + places.group_offsets;
    routes->positions = workspace + places.positions;
}

/* ---- The passes ---------------------------------------------------------------------------- */

uint32_t tg_routing_passes(const tg_launch *launch, tg_routing_pass passes[TG_MOST_ROUTING_PASSES])
{
    const tg_product *product = launch->product;
    const tg_routing *routing = &product->routing;
    const tg_routes *routes = &launch->routes;
    if (!tg_is_routed(product)) {
        return 0;
    }
    passes[0] = (tg_routing_pass){.ids = launch->expert_ids.address,
                                  .weights = launch->expert_weights.address,
                                  .positions = routes->positions,
                                  .group_offsets = launch->group_offsets.address,
                                  .action = TG_ROUTE_SORT,
                                  .experts = (uint32_t)product->group_count,
                                  .choices = launch->m,
                                  .d_type = routing->d_type,
                                  .weight_type = routing->weight_type,
                                  .rows = (uint32_t)product->group_count,
                                  .across = 1};
    uint32_t count = 1;
    const tg_rows callers[] = {routes->a, routes->a_scales, routes->a_zeros, routes->d};
    for (size_t i = 0; i < TG_COUNT_OF(moved); i++) {
        if (callers[i].address == 0) {
            continue;
        }
        const tg_extent extent = tg_extent_at(product, moved[i], launch->sizes);
        tg_routing_pass *pass = &passes[count++];
        *pass = passes[0];
        pass->action = TG_ROUTE_GATHER;
        pass->callers = callers[i].address;
        pass->callers_leading_dimension = callers[i].leading_dimension;
        pass->grouped = launch->placements[moved[i]].address;
        pass->grouped_leading_dimension = launch->placements[moved[i]].leading_dimension;
        pass->choices_in_row = routing->choices_in_row;
        pass->columns = (uint32_t)extent.width;
        pass->element_bytes = tg_type_bytes(product->formats[moved[i]].type);
        pass->rows = launch->m;
    }
    tg_routing_pass *last = &passes[count - 1];
    const bool sums = routing->weight_type != TG_TYPE_NONE;
    last->action = sums ? TG_ROUTE_SUM : TG_ROUTE_SCATTER;
    last->choices_in_row = sums ? routing->choices : 1;
    last->element_bytes = tg_type_bytes(routing->d_type);
    last->rows /= last->choices_in_row;
    last->across = sums ? tg_tiles_over(last->columns, TG_ROUTE_THREADS) : 1;
    return count;
}
