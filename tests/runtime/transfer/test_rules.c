/* Every rule fires at its limit and says why. */
#include "rule_cases.h"
#include "support/testing.h"

#include <inttypes.h>

typedef tg_status operation(const tg_transfer *transfer, tg_target target, tg_error *error);

static tg_status lower(const tg_transfer *transfer, tg_target target, tg_error *error)
{
    tg_lowering lowering = TG_LOWERING_INIT;
    return tg_transfer_lower(transfer, target, &lowering, error);
}

static tg_status emulate(const tg_transfer *transfer, tg_target target, tg_error *error)
{
    static unsigned char from[MEMORY_BYTES];
    static unsigned char to[MEMORY_BYTES];
    return tg_transfer_emulate(transfer, target, from, sizeof from, to, sizeof to, error);
}

static tg_error attempt(operation *run, const rule_case *c, int64_t value)
{
    tg_transfer transfer = c->base->transfer;
    const uint32_t narrow = (uint32_t)value;
    memcpy((char *)&transfer + c->offset, c->size == sizeof narrow ? (const void *)&narrow : &value,
           c->size);
    tg_error error = TG_ERROR_INIT;
    const tg_status status = run(&transfer, c->base->target, &error);
    assert_int_equal(status, error.status);
    assert_int_equal(run(&transfer, c->base->target, NULL), status);
    return error;
}

static void check_case(operation *run, const rule_case *c)
{
    const tg_error passed = attempt(run, c, c->good);
    if (passed.status != TG_OK) {
        fail_msg("the sound half of a case of %s gave %s", c->rule, passed.message);
    }
    const tg_error error = attempt(run, c, c->bad);
    if (strcmp(error.rule, c->rule) != 0 || strcmp(error.field, c->field) != 0 ||
        error.value != c->value || error.limit != c->limit) {
        fail_msg("wanted %s of %s, %" PRId64 " against %" PRId64 "; got %" PRId64
                 " against %" PRId64 " in \"%s\"",
                 c->rule, c->field, c->value, c->limit, error.value, error.limit, error.message);
    }
    const bool is_lack = strstr(c->rule, "not_on_target") || strstr(c->rule, "not_documented");
    assert_int_equal(error.status, is_lack ? TG_UNSUPPORTED : TG_INVALID_ARGUMENT);
    assert_contains(error.message, c->rule);
    assert_contains(error.message, c->field);
}

static void rules_fire_at_their_limits(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rule_cases); i++) {
        check_case(lower, &rule_cases[i]);
    }
    for (size_t i = 0; i < COUNT_OF(reference_cases); i++) {
        check_case(emulate, &reference_cases[i]);
    }
}

static bool has_case(const char *rule, const rule_case *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(cases[i].rule, rule) == 0) {
            return true;
        }
    }
    return false;
}

static void every_rule_has_a_case(void **state)
{
    (void)state;
    for (uint32_t i = 0; tg_transfer_rule_name(i) != NULL; i++) {
        const char *rule = tg_transfer_rule_name(i);
        if (!has_case(rule, rule_cases, COUNT_OF(rule_cases)) &&
            !has_case(rule, reference_cases, COUNT_OF(reference_cases))) {
            fail_msg("nothing fires %s", rule);
        }
    }
}

/* Whatever a member holds, the answer is a lowering or a named rule. The sanitizers make this a
 * search for overflows and stray indices too. */
static void extreme_values_are_survived(void **state)
{
    (void)state;
    static const int64_t extremes[] = {
        INT64_MIN, INT64_MIN + 1, INT32_MIN,  -1,           0,        1, 6,
        65535,     INT32_MAX,     UINT32_MAX, BITS(48) - 1, INT64_MAX};
    for (size_t i = 0; i < COUNT_OF(rule_cases); i++) {
        rule_case c = rule_cases[i];
        if (i > 0 && c.base == rule_cases[i - 1].base) {
            continue;
        }
        c.size = sizeof(int64_t);
        for (c.offset = c.size; c.offset < sizeof(tg_transfer); c.offset += c.size) {
            for (size_t j = 0; j < COUNT_OF(extremes); j++) {
                const tg_error error = attempt(j % 2 == i % 2 ? lower : emulate, &c, extremes[j]);
                assert_int_equal(error.status == TG_OK, error.rule[0] == '\0');
            }
        }
    }
}

static void messages_give_the_value_and_the_limit(void **state)
{
    (void)state;
    const rule_case wide_tile = ITEM(tile_over_256, tiled, tile, 0, 256, 300, 256);
    assert_string_equal(attempt(lower, &wide_tile, 300).message,
                        "tile_over_256: tile[0] is 300, but must be at most 256. A TMA tile spans "
                        "at most 256 elements in each dimension.");
    const rule_case odd_address = SELF(global_addr_misaligned, tiled, address, 0, 0x1008, 16);
    assert_contains(attempt(lower, &odd_address, 0x1008).message,
                    "address is 0x1008, but must be a multiple of 16.");
}

static void every_rule_has_a_summary(void **state)
{
    (void)state;
    uint32_t count = 0;
    for (; tg_transfer_rule_name(count) != NULL; count++) {
        assert_true(strlen(tg_transfer_rule_summary(count)) > 0);
    }
    assert_true(count > 0);
    assert_null(tg_transfer_rule_summary(count));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_fire_at_their_limits),
        cmocka_unit_test(every_rule_has_a_case),
        cmocka_unit_test(extreme_values_are_survived),
        cmocka_unit_test(messages_give_the_value_and_the_limit),
        cmocka_unit_test(every_rule_has_a_summary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
