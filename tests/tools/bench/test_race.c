/* Rounds, verification and results, with contenders that compute on the host. */
#include "bench/results.h"
#include "inspect/profile.h"
#include "tools/bench/host_product.h"
#include "tools/files/fixtures.h"

enum { M = 40, N = 5, K = 7 };

/* They all share one D, as our kernels do. */
static float shared_d[M * N];
static workload work;
static char turns[64];

typedef struct fake {
    contender base;
    const double *seconds; /* Of one whole product, for each round. */
    int round;
    bool loses_a_term;
    bool idle; /* It writes nothing. */
    cli_exit outcome;
} fake;

static cli_exit run(contender *base, uint32_t repeats, double *seconds)
{
    fake *self = (fake *)base;
    strncat(turns, base->name, 1);
    if (!self->idle) {
        host_product(base->work, 0, M, base->work->shape.k - self->loses_a_term, shared_d);
    }
    *seconds = base->work->known ? 0 : self->seconds[self->round++] * repeats;
    return self->outcome;
}

static cli_exit write_operand(contender *base, tg_operand operand, const void *bytes)
{
    (void)base;
    if (operand == TG_OPERAND_D) {
        memcpy(shared_d, bytes, sizeof shared_d);
    }
    return CLI_SUCCESS;
}

static cli_exit read_d(contender *base, void *d)
{
    (void)base;
    memcpy(d, shared_d, sizeof shared_d);
    return CLI_SUCCESS;
}

static const contender_functions with_clock = {run, write_operand, read_d, NULL, true};
static const contender_functions without_clock = {run, write_operand, read_d, NULL, false};

static const double one_second[] = {1, 1, 1};

static fake fake_of(const char *name, const double *seconds)
{
    return (fake){.base = {.functions = &with_clock,
                           .work = &work,
                           .name = name,
                           .detail = "auto",
                           .repeats = 1},
                  .seconds = seconds};
}

static race race_of(fake *fakes, size_t count)
{
    race event = {.rounds = 3};
    for (size_t i = 0; i < count; i++) {
        contender_append(&event.contenders, &fakes[i].base);
    }
    turns[0] = '\0';
    return event;
}

static void rounds_interleave_and_give_the_time_of_one_product(void **state)
{
    (void)state;
    fake fakes[] = {fake_of("a", (double[]){9, 1, 2}), fake_of("b", (double[]){5, 10, 40})};
    fakes[0].base.repeats = 4;
    race event = race_of(fakes, COUNT_OF(fakes));
    assert_int_equal(race_run(&event), CLI_SUCCESS);

    assert_string_equal(turns, "abababab"); /* The last is on the twin, and not timed. */
    assert_memory_equal(&fakes[0].base.seconds, (&(timing){2, 1, 9}), sizeof(timing));
    assert_memory_equal(&fakes[1].base.seconds, (&(timing){10, 5, 40}), sizeof(timing));
    assert_true(fakes[0].base.verified && fakes[1].base.verified && !event.host_clock);
}

static void a_result_left_by_another_contender_does_not_pass(void **state)
{
    (void)state;
    fake fakes[] = {fake_of("honest", one_second), fake_of("idle", one_second)};
    fakes[1].idle = true;
    race event = race_of(fakes, COUNT_OF(fakes));
    begin_capture();
    const cli_exit status = race_run(&event);
    const char *message = end_capture();
    assert_int_equal(status, CLI_SUCCESS);
    assert_contains(message, "wrong result from kernel idle");
    assert_true(fakes[0].base.verified);
    assert_false(fakes[1].base.verified);
}

/* The bound on the timed values is far wider than one term of so long a sum. */
static void a_term_lost_from_a_long_sum_does_not_pass(void **state)
{
    (void)state;
    workload long_sums = filled_workload(work.recipe, (cli_shape){M, N, 20000});
    fake fakes[] = {fake_of("honest", one_second), fake_of("lossy", one_second)};
    fakes[0].base.work = fakes[1].base.work = &long_sums;
    fakes[1].loses_a_term = true;
    race event = race_of(fakes, COUNT_OF(fakes));
    event.rounds = 1;
    begin_capture();
    const cli_exit status = race_run(&event);
    assert_contains(end_capture(), "wrong result from kernel lossy");
    assert_int_equal(status, CLI_SUCCESS);
    assert_string_equal(turns, "hlhl"); /* So only the twin showed it. */
    assert_true(fakes[0].base.verified && !fakes[1].base.verified);
    workload_release(&long_sums);
}

static void one_contender_without_a_clock_puts_all_on_the_hosts(void **state)
{
    (void)state;
    const double an_hour[] = {3600, 3600, 3600};
    fake fakes[] = {fake_of("a", an_hour), fake_of("b", an_hour)};
    fakes[1].base.functions = &without_clock;
    race event = race_of(fakes, COUNT_OF(fakes));
    assert_int_equal(race_run(&event), CLI_SUCCESS);
    assert_true(event.host_clock);
    assert_true(fakes[0].base.seconds.most < 3600);
}

static void a_lost_device_ends_the_race(void **state)
{
    (void)state;
    fake fakes[] = {fake_of("a", one_second), fake_of("b", one_second)};
    fakes[0].outcome = CLI_FAILED;
    race event = race_of(fakes, COUNT_OF(fakes));
    assert_int_equal(race_run(&event), CLI_FAILED);
    assert_string_equal(turns, "a");
}

static fake peer_of(const char *path, const char *variant, double seconds, bool verified)
{
    static const char peer[] = "other";
    fake entrant = fake_of(path, NULL);
    entrant.base.peer = peer;
    entrant.base.detail = variant;
    entrant.base.seconds = (timing){seconds, seconds, seconds};
    entrant.base.verified = verified;
    return entrant;
}

static void each_peer_path_counts_at_its_fastest_correct_variant(void **state)
{
    (void)state;
    fake fakes[] = {
        fake_of("ours", NULL),
        peer_of("first", "slow", 8, true),
        peer_of("first", "wrong", 1, false),
        peer_of("first", "fast", 6, true),
        peer_of("second", "wrong", 3, false),
    };
    fakes[0].base.seconds = (timing){2, 1, 4};
    fakes[0].base.verified = true;
    const race event = race_of(fakes, COUNT_OF(fakes));
    json_t *results = results_from_race(&event);

    assert_int_equal(json_array_size(results), 1);
    const json_t *peers = json_object_get(json_array_get(results, 0), "peers");
    assert_int_equal(json_array_size(peers), 2);
    assert_string_equal(member_text(json_array_get(peers, 0), "variant"), "fast");
    assert_true(member_number(json_array_get(peers, 0), "ratio") == 3);
    assert_false(member_flag(json_array_get(peers, 1), "verified"));
    assert_int_equal(json_typeof(json_object_get(json_array_get(peers, 1), "ratio")), JSON_NULL);
    json_decref(results);
}

static void an_even_count_has_its_median_between_the_middle_two(void **state)
{
    (void)state;
    assert_true(timing_of((double[]){8, 1, 2, 3}, 4).median == 2.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounds_interleave_and_give_the_time_of_one_product),
        cmocka_unit_test(a_result_left_by_another_contender_does_not_pass),
        cmocka_unit_test(a_term_lost_from_a_long_sum_does_not_pass),
        cmocka_unit_test(one_contender_without_a_clock_puts_all_on_the_hosts),
        cmocka_unit_test(a_lost_device_ends_the_race),
        cmocka_unit_test(each_peer_path_counts_at_its_fastest_correct_variant),
        cmocka_unit_test(an_even_count_has_its_median_between_the_middle_two),
    };
    static const product_recipe plain;
    work = filled_workload(&plain, (cli_shape){M, N, K});
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    workload_release(&work);
    return failures;
}
