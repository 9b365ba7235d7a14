#include "tools/conformance/saboteur.h"

static vulkan_app app;

typedef struct saboteur {
    guarded_harness guarded;
    mistake *before, *after;
    misreading *misread;
    const tg_problem *problem;
} saboteur;

void sabotage_start(void)
{
    app_start(&app);
    app_open_extended(&app);
}

int sabotage_stop(int failures)
{
    return app_stop(&app, failures);
}

static tg_status run_mistakenly(device_harness *harness, const tg_plan *plan,
                                const tg_dispatch *dispatch, tg_error *error)
{
    const saboteur *spoiler = (saboteur *)harness;
    const guarded_memory *images = spoiler->guarded.images;
    unsigned char *operands[TG_OPERAND_COUNT];
    unsigned char *saved[TG_OPERAND_COUNT];
    for (tg_operand role = 0; role < TG_OPERAND_COUNT; role++) {
        operands[role] = images[role].bytes;
        saved[role] = test_malloc(images[role].span.size);
        if (operands[role] != NULL) {
            memcpy(saved[role], operands[role], images[role].span.size);
        }
    }
    if (spoiler->before != NULL) {
        spoiler->before(operands);
    }
    tg_dispatch given = *dispatch;
    if (spoiler->misread != NULL) {
        spoiler->misread(&given);
    }
    const tg_status status = app_run(&app, plan, &given, error);
    for (tg_operand role = 0; role < TG_OPERAND_COUNT; role++) {
        if (operands[role] != NULL && operand_is_input(role) &&
            !operand_is_result(spoiler->problem, role)) {
            memcpy(operands[role], saved[role], images[role].span.size);
        }
        test_free(saved[role]);
    }
    if (spoiler->after != NULL && dispatch->m != ROW_KINDS) { /* A baseline is left alone. */
        spoiler->after(operands);
    }
    return status;
}

/* What the checker finds; NULL if the subcase passes. */
static const char *finding_of(const product_subcase *subcase, saboteur spoiler)
{
    spoiler.guarded = guarded_harness_create(&app);
    spoiler.guarded.base.run = run_mistakenly;
    spoiler.problem = &subcase->problem;
    static subcase_finding finding;
    const bool passed = subcase_run(&spoiler.guarded.base, subcase, &finding);
    guarded_harness_destroy(&spoiler.guarded);
    if (finding.status != TG_OK) {
        fail_msg("%s", finding.text);
    }
    return passed ? NULL : finding.text;
}

static void assert_found(const product_subcase *subcase, saboteur spoiler, const char *expected)
{
    const char *finding = finding_of(subcase, (saboteur){.before = NULL});
    if (finding != NULL) {
        fail_msg("with no mistake: %s", finding);
    }
    finding = finding_of(subcase, spoiler);
    assert_contains(finding != NULL ? finding : "nothing was found", expected);
}

void assert_finds(product_subcase subcase, mistake *before, mistake *after, const char *expected)
{
    assert_found(&subcase, (saboteur){.before = before, .after = after}, expected);
}

void assert_finds_misread(product_subcase subcase, misreading *misread, const char *expected)
{
    assert_found(&subcase, (saboteur){.misread = misread}, expected);
}
