/* Judges every byte that comes back from a run. */
#include "conformance/execution.h"
#include "conformance/reference.h"
#include "inspect/profile.h"

#include <inttypes.h>
#include <string.h>

/* ---- Rows ---------------------------------------------------------------------------------- */

result_rows rows_of_result(const product_subcase *subcase, tg_operand operand)
{
    const operand_shape shape = subcase_operand(subcase, operand);
    const bool is_transposed =
        operand != TG_OPERAND_BIAS_GRADIENT && subcase->problem.d_layout == TG_COLUMN_MAJOR;
    const int64_t rows = is_transposed ? shape.length : shape.lines;
    const int64_t batches = operand_is_result(&subcase->problem, operand) ? shape.batches : 0;
    return (result_rows){operand,        shape, is_transposed,
                         batches * rows, rows,  is_transposed ? shape.lines : shape.length};
}

/* Where a row lies in its image, in bytes. */
typedef struct row_place {
    uint64_t start, step;
} row_place;

static row_place place_of_row(const execution *run, const result_rows *result, int64_t line)
{
    const operand_shape *shape = &result->shape;
    const uint64_t offset = run->images[result->operand].offset;
    const uint64_t size = (uint64_t)shape->element_bytes;
    if (!result->is_transposed) {
        return (row_place){offset + operand_line_start(shape, line), size};
    }
    const uint64_t matrix = operand_line_start(shape, line / result->in_batch * shape->lines);
    return (row_place){offset + matrix + (uint64_t)(line % result->in_batch) * size,
                       (uint64_t)shape->line_stride * size};
}

/* ---- The result ---------------------------------------------------------------------------- */

static const void *sent_operand(const execution *run, tg_operand operand)
{
    const bool lies_in_d = operand == subcase_in_place_of_d(run->subcase);
    const operand_image *image = &run->images[lies_in_d ? TG_OPERAND_D : operand];
    return image->size ? image->sent + image->offset : NULL;
}

/* Whether a row of a result is that of B's matrix `index`, of the batches or of the groups. */
static bool result_row_matches(execution *run, const reference_product *product,
                               const result_rows *result, int64_t line, int64_t index)
{
    const unsigned char *image = run->images[result->operand].fetched;
    const row_place place = place_of_row(run, result, line);
    const int64_t row = line % result->in_batch;
    reference_row(product, result->operand, index, row, result->columns, run->expected);
    for (int64_t column = 0; column < result->columns; column++) {
        const reference_value expected = run->expected[column];
        const double actual = reference_load(
            result->shape.type, image + place.start + (uint64_t)column * place.step, 0);
        if (!reference_accepts(expected, actual)) {
            const bool has_offsets = subcase_operand(run->subcase, TG_OPERAND_GROUP_OFFSETS).bytes;
            return FOUND(run->finding,
                         "%s %" PRId64 ", row %" PRId64 ", column %" PRId64
                         " of %s is %.10g, but must be from %.10g to %.10g",
                         has_offsets ? "group" : "batch", index, row, column,
                         operand_in_words(result->operand), actual, expected.least, expected.most);
        }
    }
    return true;
}

/* Of D, and of any pre-activation that is kept. */
static bool row_matches(execution *run, const reference_product *product, int64_t line,
                        int64_t index)
{
    return result_row_matches(run, product, &run->d, line, index) &&
           (run->kept.count == 0 || result_row_matches(run, product, &run->kept, line, index));
}

static bool row_has_changed(const execution *run, const result_rows *result, int64_t line)
{
    const operand_image *image = &run->images[result->operand];
    const row_place place = place_of_row(run, result, line);
    bool has_changed = false;
    for (uint64_t column = 0; column < (uint64_t)result->columns; column++) {
        const uint64_t at = place.start + column * place.step;
        has_changed |=
            memcmp(image->fetched + at, image->sent + at, (size_t)result->shape.element_bytes) != 0;
    }
    return has_changed;
}

static bool are_sound(const int32_t *offsets, int64_t groups, int64_t m)
{
    for (int64_t group = 0; group < groups; group++) {
        if (offsets[group] > offsets[group + 1]) {
            return false;
        }
    }
    return offsets[0] >= 0 && offsets[groups] <= m;
}

/* Under offsets that are not sound, a row may take any one matrix or none. */
static bool row_takes_one_matrix_or_none(execution *run, const reference_product *product,
                                         int64_t row)
{
    run->is_written[row] = row_has_changed(run, &run->d, row) ||
                           (run->kept.count > 0 && row_has_changed(run, &run->kept, row));
    bool passed = !run->is_written[row];
    for (int64_t group = 0; !passed && group < product->problem->group_count; group++) {
        passed = row_matches(run, product, row, group);
    }
    return passed ||
           FOUND(run->finding, "row %" PRId64 " of D was written, but is no group's product", row);
}

/* The group that sound offsets put a row in, or -1. */
static int64_t group_of(const int32_t *offsets, int64_t groups, int64_t row)
{
    int64_t group = -1;
    while (group < groups && offsets[group + 1] <= row) {
        group++;
    }
    return group < groups ? group : -1;
}

static bool routed_rows_match(execution *run, const reference_product *product)
{
    bool passed = true;
    for (int64_t row = 0; passed && row < run->d.count; row++) {
        run->is_written[row] = reference_writes_row(product, row);
        passed = !run->is_written[row] || row_matches(run, product, row, 0);
    }
    return passed;
}

/* As the library states it for the kernel that ran. Explaining a plan is slow, so only a product
 * that may be less than exact asks. */
static kernel_precision precision_of(const execution *run)
{
    const tg_problem *problem = &run->subcase->problem;
    json_auto_t *explanation = type_is_fp8(problem->a_type) || allowed_shortcuts(problem) != 0
                                   ? schedule_as_json(tg_plan_schedule(run->plan))
                                   : NULL;
    FOR_EACH_IN (interval, explanation, "intervals") {
        if (member_is(interval, "kernel", run->kernel)) {
            return precision_of_kernel(interval);
        }
    }
    return (kernel_precision){0};
}

bool matches_reference(execution *run)
{
    const reference_product product = {&run->subcase->problem,
                                       &run->dispatch,
                                       sent_operand(run, TG_OPERAND_A),
                                       sent_operand(run, TG_OPERAND_B),
                                       sent_operand(run, TG_OPERAND_C),
                                       sent_operand(run, TG_OPERAND_BIAS),
                                       sent_operand(run, TG_OPERAND_A_SCALES),
                                       sent_operand(run, TG_OPERAND_B_SCALES),
                                       sent_operand(run, TG_OPERAND_B_ZEROS),
                                       precision_of(run),
                                       sent_operand(run, TG_OPERAND_A_ZEROS),
                                       sent_operand(run, TG_OPERAND_B_OFFSETS),
                                       sent_operand(run, TG_OPERAND_EXPERT_IDS),
                                       sent_operand(run, TG_OPERAND_EXPERT_WEIGHTS),
                                       sent_operand(run, TG_OPERAND_PRE_ACTIVATION)};
    if (product.problem->experts_per_token > 0) {
        return routed_rows_match(run, &product);
    }
    const int32_t *offsets = sent_operand(run, TG_OPERAND_GROUP_OFFSETS);
    const int64_t groups = run->d.count > 0 ? product.problem->group_count : 0;
    const bool is_sound = groups == 0 || are_sound(offsets, groups, run->dispatch.m);
    bool passed = true;
    for (int64_t line = 0; passed && line < run->d.count; line++) {
        const int64_t index = groups ? group_of(offsets, groups, line) : line / run->d.in_batch;
        run->is_written[line] = index >= 0;
        passed = is_sound ? index < 0 || row_matches(run, &product, line, index)
                          : row_takes_one_matrix_or_none(run, &product, line);
    }
    for (int64_t batch = 0; passed && batch < run->sums.count; batch++) {
        passed = result_row_matches(run, &product, &run->sums, batch, batch);
    }
    return passed;
}

/* ---- Every other byte ---------------------------------------------------------------------- */

/* Copies a result's written rows, and not its padding, from another copy of its image to the one
 * that was sent. */
static void expect_result(const execution *run, const result_rows *result,
                          const unsigned char *from)
{
    unsigned char *to = run->images[result->operand].sent;
    for (int64_t line = 0; line < result->count; line++) {
        const bool is_written = result == &run->sums || run->is_written[line];
        const row_place place = place_of_row(run, result, line);
        for (uint64_t column = 0; is_written && column < (uint64_t)result->columns; column++) {
            const uint64_t at = place.start + column * place.step;
            memcpy(to + at, from + at, (size_t)result->shape.element_bytes);
        }
    }
}

/* Whether the fetched image is the sent one. */
static bool is_unchanged(execution *run, tg_operand operand, const char *complaint)
{
    const operand_image *image = &run->images[operand];
    if (image->size == 0 || memcmp(image->sent, image->fetched, image->size) == 0) {
        return true;
    }
    uint64_t at = 0;
    while (image->sent[at] == image->fetched[at]) {
        at++;
    }
    return FOUND(run->finding, "%s, at byte %" PRId64 " from the start of %s", complaint,
                 (int64_t)(at - image->offset), operand_in_words(operand));
}

bool wrote_only_its_outputs(execution *run)
{
    const operand_image *workspace = &run->images[TG_OPERAND_WORKSPACE];
    if (workspace->size > 0) {
        memcpy(workspace->sent + workspace->offset, workspace->fetched + workspace->offset,
               workspace->extent);
    }
    const result_rows *const results[] = {&run->d, &run->kept, &run->sums};
    for (size_t i = 0; i < sizeof results / sizeof results[0]; i++) {
        expect_result(run, results[i], run->images[results[i]->operand].fetched);
    }
    bool passed = true;
    for (tg_operand operand = 0; passed && operand < TG_OPERAND_COUNT; operand++) {
        passed = is_unchanged(run, operand, "a stray write");
    }
    return passed;
}

/* ---- The same bits ------------------------------------------------------------------------- */

bool repeats_first_result(execution *run)
{
    const result_rows *const results[] = {&run->d, &run->kept, &run->sums};
    bool passed = true;
    for (size_t i = 0; passed && i < sizeof results / sizeof results[0]; i++) {
        expect_result(run, results[i], run->images[results[i]->operand].first_result);
        passed = is_unchanged(run, results[i]->operand, "a second run gave other bits");
    }
    return passed;
}

bool repeats_rows(execution *run, const unsigned char *known)
{
    const result_rows *d = &run->d;
    const int64_t rows = rows_for_token(&run->subcase->problem, TG_OPERAND_D);
    const size_t size = (size_t)d->shape.element_bytes;
    for (int64_t line = 0; line < d->count; line++) {
        const int64_t token = line % d->in_batch / rows;
        const int64_t kind = (run->subcase->first_row + token) % ROW_KINDS * rows;
        const row_place place = place_of_row(run, d, line);
        const unsigned char *row = run->images[TG_OPERAND_D].fetched + place.start;
        for (int64_t column = 0; run->is_written[line] && column < d->columns; column++) {
            const int64_t in_baseline =
                d->is_transposed ? column * ROW_KINDS + kind : kind * d->columns + column;
            uint32_t actual = 0;
            uint32_t expected = 0;
            memcpy(&actual, row + (uint64_t)column * place.step, size);
            memcpy(&expected, known + (size_t)in_baseline * size, size);
            if (actual != expected) {
                return FOUND(run->finding,
                             "batch %" PRId64 ", row %" PRId64 ", column %" PRId64
                             " of D has the bits %#" PRIx32 " from %s, but %#" PRIx32
                             " as row %" PRId64 " of the baseline",
                             line / d->in_batch, line % d->in_batch, column, actual, run->kernel,
                             expected, kind);
            }
        }
    }
    return true;
}
