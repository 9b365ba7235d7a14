/* Assembles every form that the verifier accepts, with its own operands and under its own PTX
 * version. Forms that share a target and a version share one kernel. Nothing is run. */
#include "command.h"
#include "forms.h"

#include <stdlib.h>
#include <unistd.h>

enum { MOST_FORMS = 256 };

typedef struct form_list {
    tg_ptx_form forms[MOST_FORMS];
    int count;
} form_list;

static const char *ptxas;

static void add_if_accepted(form_list *list, const tg_transfer *transfer, tg_target target)
{
    tg_ptx_form form = TG_PTX_FORM_INIT;
    if (tg_transfer_ptx(transfer, target, &form, NULL) == TG_OK && list->count < MOST_FORMS) {
        list->forms[list->count++] = form;
    }
}

static void write_kernel(FILE *file, const form_list *list, tg_target target, uint32_t version)
{
    fprintf(file,
            ".version %u.%u\n.target %s\n.address_size 64\n"
            ".visible .entry forms(.param .u64 map)\n{\n"
            ".reg .b64 %%map, %%policy;\n"
            ".reg .b32 %%buffer, %%barrier, %%c<5>;\n"
            ".reg .b16 %%mask, %%o<3>;\n"
            "ld.param.u64 %%map, [map];\n",
            version / 10, version % 10, tg_target_name(target));
    for (int i = 0; i < list->count; i++) {
        if (list->forms[i].ptx_version == version) {
            fprintf(file, "%s %s;\n", list->forms[i].opcode, list->forms[i].operands);
        }
    }
    fputs("ret;\n}\n", file);
}

static process_result assemble(const form_list *list, tg_target target, uint32_t version)
{
    char source[] = "forms-XXXXXX";
    const int descriptor = mkstemp(source);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    assert_non_null(file);
    write_kernel(file, list, target, version);
    assert_int_equal(fclose(file), 0);

    char cubin[sizeof source + 8];
    snprintf(cubin, sizeof cubin, "%s.cubin", source);
    const char *argv[] = {ptxas, "-arch", tg_target_name(target), "-o", cubin, source, NULL};
    const process_result result = run_program(argv);
    unlink(source);
    unlink(cubin);
    return result;
}

static void check_target(tg_target target, int load_count, int store_count)
{
    static form_list list;
    list.count = 0;
    table row;
    for (table_open(&row, "tma-load-forms.tsv"); table_next(&row);) {
        const tg_transfer load = form_of_row(&row);
        add_if_accepted(&list, &load, target);
    }
    assert_int_equal(list.count, load_count);

    for (tg_transfer_mode mode = TG_MODE_TILE; mode <= TG_MODE_TILE_GATHER4; mode++) {
        for (int rank = 1; rank <= TG_MAX_RANK; rank++) {
            tg_transfer store = form_transfer(mode, rank);
            store.direction = TG_DIRECTION_STORE;
            add_if_accepted(&list, &store, target);
            store.flags = TG_TRANSFER_CACHE_HINT;
            add_if_accepted(&list, &store, target);
        }
    }
    assert_int_equal(list.count, load_count + store_count);

    bool assembled[100] = {false}; /* By version. */
    for (int i = 0; i < list.count; i++) {
        const uint32_t version = list.forms[i].ptx_version;
        assert_true(version < sizeof assembled);
        if (!assembled[version]) {
            assembled[version] = true;
            const process_result result = assemble(&list, target, version);
            if (result.status != 0) {
                fail_msg("ptxas failed: %s", result.err);
            }
        }
    }
}

static void sm_90a_forms_assemble(void **state)
{
    (void)state;
    check_target(TG_TARGET_SM_90A, 48, 16);
}

static void sm_100a_forms_assemble(void **state)
{
    (void)state;
    check_target(TG_TARGET_SM_100A, 210, 18);
}

static void sm_120_forms_assemble(void **state)
{
    (void)state;
    check_target(TG_TARGET_SM_120, 56, 16);
}

static void a_form_of_another_target_does_not(void **state)
{
    (void)state;
    static form_list list;
    const tg_transfer gather = form_transfer(TG_MODE_TILE_GATHER4, 2);
    add_if_accepted(&list, &gather, TG_TARGET_SM_100A);
    const process_result result = assemble(&list, TG_TARGET_SM_90A, list.forms[0].ptx_version);
    assert_int_not_equal(result.status, 0);
    assert_contains(result.err, "gather4");
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        puts("Skipped: no ptxas was found when the build was configured.");
        return EXIT_SKIPPED;
    }
    ptxas = argv[1];
    if (strstr(run_program((const char *[]){ptxas, "--help", NULL}).out, "sm_120") == NULL) {
        puts("Skipped: this ptxas predates Blackwell; CUDA 12.8 or later is needed.");
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sm_90a_forms_assemble),
        cmocka_unit_test(sm_100a_forms_assemble),
        cmocka_unit_test(sm_120_forms_assemble),
        cmocka_unit_test(a_form_of_another_target_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
