/* Judges every byte that comes back from a run. */
#include "conformance/execution.h"
#include "conformance/reference.h"
#include "inspect/profile.h"

#include <inttypes.h>
#include <string.h>

/* ---- The result ---------------------------------------------------------------------------- */

static const void *sent_operand(const execution *run, tg_operand operand)
{
    const operand_image *image = &run->images[operand];
    return image->size ? image->sent + image->offset : NULL;
}

/* Where a row of D starts in its image. Rows are counted on through the batches. */
static uint64_t row_start(const execution *run, int64_t line)
{
    return run->images[TG_OPERAND_D].offset + operand_line_start(&run->d, line);
}

/* Whether a row of D is the product with B's matrix `index`, of the batches or of the groups. */
static bool row_matches(execution *run, const reference_product *product, int64_t line,
                        int64_t index)
{
    const unsigned char *elements = run->images[TG_OPERAND_D].fetched + row_start(run, line);
    const int64_t row = line % run->d.lines;
    for (int64_t column = 0; column < run->d.length; column++) {
        const reference_value expected = reference_element(product, index, row, column);
        const double actual = reference_load(run->d.type, elements, column);
        if (!reference_accepts(expected, actual)) {
            const bool has_offsets = subcase_operand(run->subcase, TG_OPERAND_GROUP_OFFSETS).bytes;
            return FOUND(run->finding,
                         "%s %" PRId64 ", row %" PRId64 ", column %" PRId64
                         " of D is %.10g, but must be from %.10g to %.10g",
                         has_offsets ? "group" : "batch", index, row, column, actual,
                         expected.least, expected.most);
        }
    }
    return true;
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
    const operand_image *image = &run->images[TG_OPERAND_D];
    const uint64_t at = row_start(run, row);
    run->is_written[row] = memcmp(image->fetched + at, image->sent + at, run->d.line_bytes) != 0;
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
    for (int64_t row = 0; passed && row < run->d.batches * run->d.lines; row++) {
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
    const reference_product product = {
        &run->subcase->problem,
        &run->dispatch,
        sent_operand(run, TG_OPERAND_A),
        sent_operand(run, TG_OPERAND_B),
        sent_operand(run, run->subcase->in_place ? TG_OPERAND_D : TG_OPERAND_C),
        sent_operand(run, TG_OPERAND_BIAS),
        sent_operand(run, TG_OPERAND_A_SCALES),
        sent_operand(run, TG_OPERAND_B_SCALES),
        sent_operand(run, TG_OPERAND_B_ZEROS),
        precision_of(run),
        sent_operand(run, TG_OPERAND_A_ZEROS),
        sent_operand(run, TG_OPERAND_B_OFFSETS),
        sent_operand(run, TG_OPERAND_EXPERT_IDS),
        sent_operand(run, TG_OPERAND_EXPERT_WEIGHTS)};
    if (product.problem->experts_per_token > 0) {
        return routed_rows_match(run, &product);
    }
    const int32_t *offsets = sent_operand(run, TG_OPERAND_GROUP_OFFSETS);
    const int64_t groups = run->d.bytes > 0 ? product.problem->group_count : 0;
    const bool is_sound = groups == 0 || are_sound(offsets, groups, run->dispatch.m);
    bool passed = true;
    for (int64_t line = 0; passed && line < run->d.batches * run->d.lines; line++) {
        const int64_t index = groups ? group_of(offsets, groups, line) : line / run->d.lines;
        run->is_written[line] = index >= 0;
        passed = is_sound ? index < 0 || row_matches(run, &product, line, index)
                          : row_takes_one_matrix_or_none(run, &product, line);
    }
    return passed;
}

/* ---- Every other byte ---------------------------------------------------------------------- */

/* Copies D's written rows, and not its padding, from one copy of its image to another. */
static void copy_result(const execution *run, const unsigned char *from, unsigned char *to)
{
    for (int64_t line = 0; line < run->d.batches * run->d.lines; line++) {
        if (run->is_written[line]) {
            const uint64_t at = row_start(run, line);
            memcpy(to + at, from + at, run->d.line_bytes);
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
    copy_result(run, run->images[TG_OPERAND_D].fetched, run->images[TG_OPERAND_D].sent);
    bool passed = true;
    for (tg_operand operand = 0; passed && operand < TG_OPERAND_COUNT; operand++) {
        passed = is_unchanged(run, operand, "a stray write");
    }
    return passed;
}

/* ---- The same bits ------------------------------------------------------------------------- */

bool repeats_first_result(execution *run)
{
    copy_result(run, run->first_result, run->images[TG_OPERAND_D].sent);
    return is_unchanged(run, TG_OPERAND_D, "a second run gave other bits");
}

bool repeats_rows(execution *run, const unsigned char *known)
{
    const int64_t rows = rows_for_token(&run->subcase->problem, TG_OPERAND_D);
    for (int64_t line = 0; line < run->d.batches * run->d.lines; line++) {
        const int64_t token = line % run->d.lines / rows;
        const int64_t kind = (run->subcase->first_row + token) % ROW_KINDS * rows;
        const unsigned char *row = run->images[TG_OPERAND_D].fetched + row_start(run, line);
        for (int64_t column = 0; run->is_written[line] && column < run->d.length; column++) {
            const size_t size = (size_t)run->d.element_bytes;
            uint32_t actual = 0;
            uint32_t expected = 0;
            memcpy(&actual, row + column * run->d.element_bytes, size);
            memcpy(&expected, known + (kind * run->d.length + column) * run->d.element_bytes, size);
            if (actual != expected) {
                return FOUND(run->finding,
                             "batch %" PRId64 ", row %" PRId64 ", column %" PRId64
                             " of D has the bits %#" PRIx32 " from %s, but %#" PRIx32
                             " as row %" PRId64 " of the baseline",
                             line / run->d.lines, line % run->d.lines, column, actual, run->kernel,
                             expected, kind);
            }
        }
    }
    return true;
}
