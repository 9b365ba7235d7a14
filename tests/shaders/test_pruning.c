/* Which calls leave a module before a driver gets it. test_spirv.c judges the real modules. */
#include "spirv/module.h"
#include "spirv/opcodes.h"
#include "support/testing.h"

#include <stdlib.h>
#include <string.h>

extern const tg_embedded_file tg_pruning_modules[];

enum { OP_NAME = 5, CALLEE = 3 };

static int calls_of(const char *function, const uint32_t *words, size_t count)
{
    uint32_t id = 0;
    int calls = 0;
    for (const uint32_t *at = words + TG_SPIRV_HEADER_WORDS; at < words + count;
         at += tg_spirv_length(at)) {
        if (tg_spirv_opcode(at) == OP_NAME && strcmp((const char *)(at + 2), function) == 0) {
            id = at[1];
        }
        calls += tg_spirv_opcode(at) == OP_FUNCTION_CALL && at[CALLEE] == id;
    }
    return calls;
}

static void only_the_calls_that_are_never_made_go(void **state)
{
    (void)state;
    const tg_embedded_file *module = tg_pruning_modules;
    const size_t count_before = module->size / sizeof *module->words;
    assert_int_equal(calls_of("kept(", module->words, count_before), 13);
    assert_int_equal(calls_of("dropped(", module->words, count_before), 10);
    assert_int_equal(calls_of("dropped_value(", module->words, count_before), 3);

    uint32_t *words = NULL;
    size_t count = 0;
    assert_int_equal(
        tg_spirv_specialise(module, (uint32_t[]){true, false, 1}, &words, &count, NULL), TG_OK);
    assert_int_equal(calls_of("kept(", words, count), 13);
    assert_int_equal(calls_of("dropped(", words, count), 0);
    assert_int_equal(calls_of("dropped_value(", words, count), 0);
    free(words);
}

static void a_shift_with_no_defined_result_is_refused(void **state)
{
    (void)state;
    uint32_t *words = NULL;
    size_t count = 0;
    tg_error error = TG_ERROR_INIT;
    assert_int_equal(tg_spirv_specialise(tg_pruning_modules, (uint32_t[]){true, false, 32}, &words,
                                         &count, &error),
                     TG_UNSUPPORTED);
    assert_contains(error.message, "cannot fold");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_calls_that_are_never_made_go),
        cmocka_unit_test(a_shift_with_no_defined_result_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
