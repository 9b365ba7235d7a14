/* The transfer cases of `tilegemm check`. The simulator and the library's host reference share no
 * code, so each checks the other. */
#include "backends/cuda/cuda_app.h"
#include "conformance/transfer_cases.h"
#include "support/process.h"

#include <jansson.h>
#include <stdio.h>

static tg_device *device;
static char description[DESCRIPTION_SIZE];
static subcase_finding finding;

static struct {
    char text[TRANSFER_FORMS][sizeof((tg_ptx_form *)NULL)->opcode];
    int count;
} opcodes;

static char *note_opcode(char *ptx)
{
    const char *start = strstr(ptx, "cp.async.bulk.tensor");
    char opcode[sizeof opcodes.text[0]];
    snprintf(opcode, sizeof opcode, "%.*s", (int)strcspn(start, " "), start);
    int i = 0;
    while (i < opcodes.count && strcmp(opcodes.text[i], opcode) != 0) {
        i++;
    }
    if (i == opcodes.count && i < TRANSFER_FORMS) {
        memcpy(opcodes.text[opcodes.count++], opcode, sizeof opcode);
    }
    return ptx;
}

static void all_48_loads_and_16_stores_match_the_reference(void **state)
{
    (void)state;
    tg_simulator_set_hooks((tg_simulator_hooks){.on_ptx = note_opcode});
    for (int form = 0; form < TRANSFER_FORMS; form++) {
        for (int i = 0; i < TRANSFER_SUBCASES; i++) {
            use_simulator_seed((unsigned)(form + i));
            if (!transfer_subcase_run(device, form, 2, i, description, &finding)) {
                fail_msg("form %d: %s; %s", form, finding.text, description);
            }
        }
        assert_int_equal(opcodes.count, form + 1);
        const tg_simulator_counters counters = tg_simulator_last_counters();
        assert_int_equal(counters.bulk_loads, form < TRANSFER_LOAD_FORMS);
        assert_int_equal(counters.bulk_stores, form >= TRANSFER_LOAD_FORMS);
    }
    assert_int_equal(opcodes.count, 48 + 16);
}

static char *swap_two_coordinates(char *ptx)
{
    char *pair = strstr(ptx, "%c1, %c2");
    pair[strlen("%c")] = '2';
    pair[strlen("%c1, %c")] = '1';
    return ptx;
}

static void a_misplaced_tile_is_noticed(void **state)
{
    (void)state;
    enum { TILED_RANK_3 = 4 };
    tg_simulator_set_hooks((tg_simulator_hooks){.on_ptx = swap_two_coordinates});
    const int forms[] = {TILED_RANK_3, TRANSFER_LOAD_FORMS + TILED_RANK_3};
    const char *const places[] = {"of block 0's shared memory is", "of the tensor is"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        int subcase = 0;
        while (transfer_subcase_run(device, forms[i], 1, subcase, description, &finding)) {
            assert_true(++subcase < TRANSFER_SUBCASES);
        }
        assert_contains(finding.text, places[i]);
    }
}

static process_result check(const char *option, const char *value, const char *last)
{
    return run_program(
        (const char *[]){COMMAND_PATH, "check", "--device", "cuda", option, value, last, NULL});
}

static void the_command_runs_them_on_hopper_alone(void **state)
{
    (void)state;
    process_result result = check("--kernel", "transfer", "--json");
    assert_int_equal(result.status, 0);
    json_t *report = json_loads(result.out, 0, NULL);
    assert_int_equal(json_integer_value(json_object_get(report, "cases")), TRANSFER_FORMS);
    assert_true(json_is_true(json_object_get(report, "passed")));
    json_decref(report);

    result = check("--list", NULL, NULL);
    assert_contains(result.out, "\ntma-multistage:");
    assert_contains(result.out, "\ntransfer\n");

    result = run_program((const char *[]){COMMAND_PATH, "check", "--device", "cuda:1", "--kernel",
                                          "transfer", NULL});
    assert_int_equal(result.status, 2);
    assert_contains(result.err, "sm_90");
}

static int open_device(void **state)
{
    (void)state;
    return tg_device_open("cuda:0", &device, NULL) == TG_OK ? 0 : -1;
}

static int close_device(void **state)
{
    (void)state;
    tg_device_destroy(device);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_48_loads_and_16_stores_match_the_reference),
        cmocka_unit_test(a_misplaced_tile_is_noticed),
        cmocka_unit_test(the_command_runs_them_on_hopper_alone),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
