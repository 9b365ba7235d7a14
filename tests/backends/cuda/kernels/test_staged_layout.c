/* Every panel that a kernel has keeps each byte once, and is written and read with no bank
 * conflict. */
#include "cuda/solvers/staged.h"
#include "support/testing.h"

enum { MOST_CHUNKS = 4096 };

static void for_each_panel(void (*check)(tg_panel panel, bool k_contiguous))
{
    const tg_staged_solver *const solvers[] = {&tg_cuda_mma_solver, &tg_cuda_skinny_solver,
                                               &tg_cuda_portable_solver};
    for (size_t i = 0; i < COUNT_OF(solvers); i++) {
        assert_true(solvers[i]->tiles->rows > 0);
        for (const tg_staged_tile *tile = solvers[i]->tiles; tile->rows > 0; tile++) {
            const tg_staged_panels panels = tg_staged_panels_of(tile, solvers[i]->warps(tile));
            check(panels.a, true);
            check(panels.a, false);
            check(panels.b, true);
            if (!tg_kind_has_weights(tile->kind)) {
                check(panels.b, false);
            }
        }
    }
}

/* Chunks that are served in one cycle may share banks only if they are the same chunk. */
static void assert_no_conflict(const uint32_t *offsets, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        assert_int_equal(offsets[i] % TG_CHUNK_BYTES, 0);
        for (uint32_t j = 0; j < i; j++) {
            assert_true(offsets[i] == offsets[j] ||
                        offsets[i] % TG_ALL_BANKS_BYTES != offsets[j] % TG_ALL_BANKS_BYTES);
        }
    }
}

/* Thread i copies chunk i, and eight threads are served together. */
static void check_copies(tg_panel panel, bool k_contiguous)
{
    const uint32_t row_bytes = tg_panel_row_bytes(panel, k_contiguous);
    const uint32_t chunks = tg_panel_bytes(panel, false) / TG_CHUNK_BYTES;
    assert_true(chunks > 0 && chunks <= MOST_CHUNKS);
    bool taken[MOST_CHUNKS] = {false};
    for (uint32_t first = 0; first < chunks; first += TG_BANK_GROUPS) {
        uint32_t offsets[TG_BANK_GROUPS];
        for (uint32_t i = 0; i < TG_BANK_GROUPS; i++) {
            const uint32_t row = (first + i) * TG_CHUNK_BYTES / row_bytes;
            const uint32_t byte = (first + i) * TG_CHUNK_BYTES % row_bytes;
            offsets[i] = tg_panel_offset(panel, k_contiguous, row, byte);
            assert_int_equal(offsets[i], tg_panel_offset(panel, k_contiguous, row, 0) ^ byte);
            assert_true(offsets[i] / TG_CHUNK_BYTES < chunks);
            assert_false(taken[offsets[i] / TG_CHUNK_BYTES]);
            taken[offsets[i] / TG_CHUNK_BYTES] = true;
        }
        assert_no_conflict(offsets, TG_BANK_GROUPS);
    }
}

/* ldmatrix is served a matrix at a time. */
static void check_matrices(tg_panel panel, bool k_contiguous)
{
    const uint32_t slice = TG_SLICE_BYTES / panel.element_bytes;
    const bool has_fragments =
        panel.is_tf32 ? k_contiguous : panel.element_bytes < 4 && !panel.meets_weights;
    for (uint32_t line = 0; line < panel.lines && has_fragments; line += 16) {
        for (uint32_t k = 0; k < panel.depth; k += slice) {
            for (uint32_t matrix = 0; matrix < 4; matrix++) {
                uint32_t offsets[8];
                for (uint32_t row = 0; row < 8; row++) {
                    offsets[row] =
                        tg_element_offset(panel, k_contiguous, line, k) ^
                        tg_matrix_row_offset(panel, k_contiguous, matrix % 2, matrix / 2, row);
                }
                assert_no_conflict(offsets, 8);
            }
        }
    }
}

/* Lanes that read 128 bytes between them are served together. */
static void check_span_pieces(tg_panel panel, uint32_t bits, uint32_t line, uint32_t k)
{
    const uint32_t pairs = 16 / bits;
    const uint32_t bytes = pairs * sizeof(uint32_t);
    const uint32_t together = TG_ALL_BANKS_BYTES / bytes;
    for (uint32_t pair = 0; pair < 4; pair += pairs) {
        for (uint32_t first = 0; first < TG_WARP_THREADS; first += together) {
            uint32_t banks = 0;
            for (uint32_t lane = first; lane < first + together; lane++) {
                const uint32_t offset = tg_element_offset(panel, true, line + (lane / 4),
                                                          k + tg_span_k(bits, lane % 4, pair));
                banks |= 1U << (offset % TG_ALL_BANKS_BYTES / bytes);
            }
            assert_int_equal(banks, (1U << together) - 1);
        }
    }
}

static void check_span_matrices(tg_panel panel, uint32_t bits, uint32_t line, uint32_t k)
{
    for (uint32_t matrix = 0; matrix < 4; matrix++) {
        uint32_t offsets[8];
        for (uint32_t row = 0; row < 8; row++) {
            offsets[row] =
                tg_element_offset(panel, false, line, k + tg_span_matrix_k(bits, matrix, row));
        }
        assert_no_conflict(offsets, 8);
    }
}

/* An f32 A meets weights only with K contiguous. A lane reads a chunk of each slice. */
static void check_slices(tg_panel panel)
{
    for (uint32_t line = 0; line < panel.lines; line += 2) {
        for (uint32_t k = 0; k < panel.depth; k += TG_LEAST_BLOCK_DEPTH) {
            uint32_t offsets[TG_BANK_GROUPS];
            for (uint32_t lane = 0; lane < TG_BANK_GROUPS; lane++) {
                offsets[lane] =
                    tg_element_offset(panel, true, line + (lane / 4), k + (lane % 4 * 4));
            }
            assert_no_conflict(offsets, TG_BANK_GROUPS);
        }
    }
}

static void check_spans(tg_panel panel, bool k_contiguous)
{
    if (panel.meets_weights && panel.element_bytes == sizeof(float)) {
        check_slices(panel);
        return;
    }
    for (uint32_t line = 0; line < panel.lines && panel.meets_weights; line += 8) {
        for (uint32_t k = 0; k < panel.depth; k += TG_SPAN_DEPTH) {
            (k_contiguous ? check_span_pieces : check_span_matrices)(panel, 4, line, k);
            (k_contiguous ? check_span_pieces : check_span_matrices)(panel, 8, line, k);
        }
    }
}

static void check_quads_from(tg_panel panel, bool k_contiguous, uint32_t (*line_of)(uint32_t),
                             uint32_t line, uint32_t k)
{
    enum { HALF_WARP = TG_WARP_THREADS / 2 };
    for (uint32_t first = 0; first < TG_WARP_THREADS; first += HALF_WARP) {
        uint32_t offsets[HALF_WARP];
        for (uint32_t i = 0; i < HALF_WARP; i++) {
            offsets[i] = tg_element_offset(panel, k_contiguous, line_of(first + i) + line, k);
        }
        assert_no_conflict(offsets, HALF_WARP);
    }
}

static void check_quads(tg_panel panel, bool k_contiguous)
{
    for (uint32_t k = 0;
         k < panel.depth && panel.element_bytes == 4 && !panel.is_tf32 && !panel.meets_weights;
         k++) {
        /* The four loads of a quad take its lines, or its k, one at a time. */
        const uint32_t line = k_contiguous ? k % TG_QUAD_LINES : 0;
        check_quads_from(panel, k_contiguous, tg_quad_row, line, k - line);
        check_quads_from(panel, k_contiguous, tg_quad_column, line, k - line);
    }
}

static void check_tf32_elements(tg_panel panel, bool k_contiguous)
{
    for (uint32_t line = 0; line < panel.lines && panel.is_tf32 && !k_contiguous; line += 8) {
        for (uint32_t k = 0; k < panel.depth; k += 4) {
            uint32_t banks = 0;
            for (uint32_t lane = 0; lane < TG_WARP_THREADS; lane++) {
                const uint32_t offset = tg_element_offset(panel, false, line, k) ^
                                        tg_matrix_element_offset(panel, lane);
                banks |= 1U << (offset % TG_ALL_BANKS_BYTES / sizeof(float));
            }
            assert_int_equal(banks, UINT32_MAX);
        }
    }
}

static void copies_fill_every_chunk_once_without_conflicts(void **state)
{
    (void)state;
    for_each_panel(check_copies);
}

static void matrices_are_read_without_conflicts(void **state)
{
    (void)state;
    for_each_panel(check_matrices);
    for_each_panel(check_tf32_elements);
}

static void rows_that_meet_weights_are_read_without_conflicts(void **state)
{
    (void)state;
    for_each_panel(check_spans);
}

static void f32_quads_are_read_without_conflicts(void **state)
{
    (void)state;
    for_each_panel(check_quads);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_fill_every_chunk_once_without_conflicts),
        cmocka_unit_test(matrices_are_read_without_conflicts),
        cmocka_unit_test(rows_that_meet_weights_are_read_without_conflicts),
        cmocka_unit_test(f32_quads_are_read_without_conflicts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
