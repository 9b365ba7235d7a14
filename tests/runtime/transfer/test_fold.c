/* Folding and then binding equals lowering, for sound transfers and for broken ones. */
#include "cli/random.h"
#include "rule_cases.h"
#include "support/testing.h"
#include "transfer/fold.h"

static int allocation_count;
static bool allocations_fail;

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
/* NOLINTBEGIN(misc-use-internal-linkage): the linker calls them. */
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *memory, size_t size);
/* NOLINTEND(misc-use-internal-linkage) */

void *__wrap_malloc(size_t size)
{
    allocation_count++;
    return allocations_fail ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    allocation_count++;
    return __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size)
{
    allocation_count++;
    return __real_realloc(memory, size);
}

/* Every field that may be open, in a transfer and in the values bound to it. */
typedef struct field_pairs {
    int64_t *in_transfer[TG_SLOT_COUNT], *in_values[TG_SLOT_COUNT];
    int count;
} field_pairs;

static void add_pair(field_pairs *pairs, void *in_transfer, void *in_values)
{
    pairs->in_transfer[pairs->count] = in_transfer;
    pairs->in_values[pairs->count++] = in_values;
}

static field_pairs pair_fields(tg_transfer *t, tg_transfer_values *values)
{
    field_pairs pairs = {0};
    for (int i = 0; i < t->sizes.count; i++) {
        add_pair(&pairs, &t->sizes.values[i], &values->sizes[i]);
        add_pair(&pairs, &t->strides.values[i], &values->strides[i]);
    }
    for (int i = 0; i < t->tile.count; i++) {
        add_pair(&pairs, &t->tile.values[i], &values->tile[i]);
    }
    add_pair(&pairs, &t->address, &values->address);
    add_pair(&pairs, &t->shared_address, &values->shared_address);
    add_pair(&pairs, &t->barrier_address, &values->barrier_address);
    return pairs;
}

/* Limits and alignments are powers of two, so values near those find the edges. */
static int64_t disturb(random_source *random, int64_t value)
{
    const int64_t power = INT64_C(1) << random_between(random, 0, 62);
    const int64_t small_power = INT64_C(1) << random_between(random, 0, 10);
    switch (random_between(random, 0, 4)) {
    case 0: return power - random_between(random, 0, 1);
    case 1: return power - small_power;
    case 2: return small_power * random_between(random, 1, 3);
    case 3: return (value % power) + random_between(random, -2, 2);
    default: return random_between(random, 0, 20);
    }
}

typedef enum verdict { LOWERED, REFUSED_BY_FOLD, REFUSED_BY_BIND, VERDICT_COUNT } verdict;

static verdict compare_paths(const tg_transfer *whole, const tg_transfer *partial,
                             const tg_transfer_values *values, tg_target target)
{
    tg_lowering expected = TG_LOWERING_INIT;
    tg_error expected_error = TG_ERROR_INIT;
    const tg_status expected_status = tg_transfer_lower(whole, target, &expected, &expected_error);

    tg_folded_transfer *folded = NULL;
    if (tg_transfer_fold(partial, target, &folded, NULL) != TG_OK) {
        assert_null(folded);
        assert_int_not_equal(expected_status, TG_OK);
        return REFUSED_BY_FOLD;
    }
    tg_lowering bound = TG_LOWERING_INIT;
    tg_error error = TG_ERROR_INIT;
    const int allocations_before = allocation_count;
    const tg_status status = tg_transfer_bind(folded, values, &bound, &error);
    assert_int_equal(allocation_count, allocations_before);
    tg_folded_transfer_destroy(folded);

    assert_string_equal(error.message, expected_error.message);
    assert_int_equal(status, expected_status);
    assert_memory_equal(&error, &expected_error, sizeof error);
    assert_memory_equal(&bound, &expected, sizeof bound);
    return status == TG_OK ? LOWERED : REFUSED_BY_BIND;
}

static void fold_then_bind_equals_lowering(void **state)
{
    (void)state;
    enum { TRIALS = 40000 };
    random_source random = {1250};
    int verdicts[VERDICT_COUNT] = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        const sample *base = rule_cases[random_bits(&random) % TG_COUNT_OF(rule_cases)].base;
        tg_transfer transfer = base->transfer;
        if (random_between(&random, 0, 3) == 0) {
            transfer.flags |= TG_TRANSFER_NESTED_STRIDES;
        }
        tg_transfer_values values = TG_TRANSFER_VALUES_INIT;
        const field_pairs pairs = pair_fields(&transfer, &values);
        for (int64_t left = random_between(&random, 0, 2); left > 0; left--) {
            int64_t *field = pairs.in_transfer[random_between(&random, 0, pairs.count - 1)];
            *field = disturb(&random, *field);
        }

        const tg_transfer whole = transfer;
        const int64_t openness = random_between(&random, 0, 4);
        for (int i = 0; i < pairs.count; i++) {
            const bool is_open = random_between(&random, 0, 3) < openness;
            *pairs.in_values[i] = is_open ? *pairs.in_transfer[i] : (int64_t)random_bits(&random);
            *pairs.in_transfer[i] = is_open ? TG_OPEN : *pairs.in_transfer[i];
        }
        verdicts[compare_paths(&whole, &transfer, &values, base->target)]++;
    }
    for (int i = 0; i < VERDICT_COUNT; i++) {
        assert_true(verdicts[i] > TRIALS / 10);
    }
}

/* A domain that was too narrow would go unseen above: binding would fall back on lowering. */
static void sound_values_lie_in_their_domains(void **state)
{
    (void)state;
    for (size_t i = 0; i < TG_COUNT_OF(rule_cases); i++) {
        tg_transfer transfer = rule_cases[i].base->transfer;
        if (rule_cases[i].size == sizeof(int64_t)) {
            memcpy((char *)&transfer + rule_cases[i].offset, &rule_cases[i].good, sizeof(int64_t));
        }
        const tg_target target = rule_cases[i].base->target;
        tg_folded_transfer known;
        assert_int_equal(tg_folded_transfer_init(&known, &transfer, target, NULL), TG_OK);

        tg_transfer_values unused;
        const field_pairs pairs = pair_fields(&transfer, &unused);
        for (int j = 0; j < pairs.count; j++) {
            *pairs.in_transfer[j] = TG_OPEN;
        }
        tg_folded_transfer open;
        assert_int_equal(tg_folded_transfer_init(&open, &transfer, target, NULL), TG_OK);
        assert_int_equal(open.open_count, pairs.count);
        for (int j = 0; j < open.open_count; j++) {
            assert_true(tg_domain_holds(&open.open[j].domain, known.slots[open.open[j].slot]));
        }
    }
}

static void folding_refuses_what_no_value_could_mend(void **state)
{
    (void)state;
    tg_transfer t = buffered.transfer;
    t.tile.values[1] = TG_OPEN;
    t.buffer_shape.values[1] = 12; /* 24 bytes. */
    tg_folded_transfer *folded = NULL;
    tg_error error = TG_ERROR_INIT;
    assert_int_equal(tg_transfer_fold(&t, buffered.target, &folded, &error), TG_INVALID_ARGUMENT);
    assert_contains(error.message, "buffer_shape_mismatch: tile[1] is open, but would have to be a "
                                   "multiple of 8 from 12 to 12.");
}

static void an_open_stride_nests_at_its_least_aligned_value(void **state)
{
    (void)state;
    tg_transfer t = nested.transfer;
    t.sizes = (tg_list){3, {4, 8, 17}};
    t.strides = (tg_list){3, {256, TG_OPEN, 1}}; /* Rows of 17 bytes lie at least 32 apart. */
    assert_int_equal(tg_transfer_verify(&t, nested.target, NULL), TG_OK);

    t.strides.values[0] = 240;
    tg_error error = TG_ERROR_INIT;
    assert_int_equal(tg_transfer_verify(&t, nested.target, &error), TG_INVALID_ARGUMENT);
    assert_string_equal(error.rule, "strides_not_nested");
    assert_int_equal(error.limit, 256);
}

static void binding_refuses_missing_values_and_stray_bytes(void **state)
{
    (void)state;
    tg_transfer t = tiled.transfer;
    t.address = TG_OPEN_ADDRESS;
    tg_folded_transfer folded;
    assert_int_equal(tg_folded_transfer_init(&folded, &t, tiled.target, NULL), TG_OK);

    tg_transfer_values values = TG_TRANSFER_VALUES_INIT;
    tg_lowering lowering = TG_LOWERING_INIT;
    tg_error error = TG_ERROR_INIT;
    assert_int_equal(tg_transfer_bind(&folded, &values, &lowering, &error), TG_INVALID_ARGUMENT);
    assert_contains(error.message, "value_missing: address is still open");
    assert_int_equal(lowering.encoding, TG_ENCODING_NONE);

    values.address = 256;
    assert_int_equal(tg_transfer_bind(&folded, &values, NULL, NULL), TG_INVALID_ARGUMENT);
    assert_int_equal(tg_transfer_bind(&folded, NULL, &lowering, NULL), TG_INVALID_ARGUMENT);
    assert_int_equal(tg_transfer_bind(&folded, &values, &lowering, NULL), TG_OK);

    struct {
        tg_transfer_values values;
        uint64_t addition;
    } later = {values, 0};
    later.values.struct_size = sizeof later;
    later.values.address = 512;
    assert_int_equal(tg_transfer_bind(&folded, &later.values, &lowering, NULL), TG_OK);
    assert_int_equal(lowering.tensor_map.global_address, 512);
    later.addition = 1;
    assert_int_equal(tg_transfer_bind(&folded, &later.values, &lowering, NULL), TG_UNSUPPORTED);

    values.reserved = 1;
    assert_int_equal(tg_transfer_bind(&folded, &values, &lowering, NULL), TG_INVALID_ARGUMENT);
}

static void folding_reports_a_failed_allocation(void **state)
{
    (void)state;
    tg_folded_transfer *folded = NULL;
    allocations_fail = true;
    const tg_status status = tg_transfer_fold(&tiled.transfer, tiled.target, &folded, NULL);
    allocations_fail = false;
    assert_int_equal(status, TG_OUT_OF_HOST_MEMORY);
    assert_null(folded);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fold_then_bind_equals_lowering),
        cmocka_unit_test(sound_values_lie_in_their_domains),
        cmocka_unit_test(folding_refuses_what_no_value_could_mend),
        cmocka_unit_test(an_open_stride_nests_at_its_least_aligned_value),
        cmocka_unit_test(binding_refuses_missing_values_and_stray_bytes),
        cmocka_unit_test(folding_reports_a_failed_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
