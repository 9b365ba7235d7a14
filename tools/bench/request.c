#include "bench/request.h"

#include <string.h>

static cli_exit parse_kernel(const char *option, const char *text, void *target)
{
    request *asked = target;
    if (asked->kernel_count == REQUEST_MAX_KERNELS) {
        return CLI_REFUSE("--%s may be given at most %d times", option, REQUEST_MAX_KERNELS);
    }
    return cli_parse_text(option, text, (void *)&asked->kernels[asked->kernel_count++]);
}

static cli_exit parse_rounds(const char *option, const char *text, void *target)
{
    CLI_TRY(cli_parse_size(option, text, target));
    const int64_t rounds = *(int64_t *)target;
    return rounds >= 1 && rounds <= CONTENDER_MAX_ROUNDS
               ? CLI_SUCCESS
               : CLI_REFUSE("--%s is %s, but must be from 1 to %d", option, text,
                            CONTENDER_MAX_ROUNDS);
}

/* The product without the one thing whose cost or gain is in question. */
static cli_exit derive_baseline(request *asked)
{
    product_recipe *recipe = &asked->baseline_recipe;
    const tg_type type = tg_type_from_name(asked->baseline);
    *recipe = asked->recipe;
    if (strcmp(asked->baseline, "dense") == 0) {
        recipe->group_count = 0;
        recipe->group_sizes = NULL;
        return asked->recipe.group_count > 0 ? CLI_SUCCESS
                                             : CLI_REFUSE("--baseline dense needs --groups");
    }
    if (strcmp(asked->baseline, "non-invariant") == 0) {
        recipe->batch_invariant = false;
        return asked->recipe.batch_invariant
                   ? CLI_SUCCESS
                   : CLI_REFUSE("--baseline non-invariant needs --batch-invariant");
    }
    if (type != TG_TYPE_F16 && type != TG_TYPE_BF16 && type != TG_TYPE_F32) {
        return CLI_REFUSE("--baseline is '%s', but must be f16, bf16, f32, dense or non-invariant",
                          asked->baseline);
    }
    *recipe = (product_recipe){.in_type = type,
                               .out_type =
                                   recipe->out_type != TG_TYPE_S32 ? recipe->out_type : TG_TYPE_F32,
                               .batch_invariant = recipe->batch_invariant,
                               .group_count = recipe->group_count,
                               .group_sizes = recipe->group_sizes};
    return CLI_SUCCESS;
}

cli_exit request_parse(int argc, char **argv, request *asked)
{
    *asked = (request){0};
    const cli_option options[] = {
        SHAPE_LIST_OPTIONS(&asked->shapes),
        {"kernel", "auto|FAMILY[:KEY=VALUE,...]",
         "the planner's choice, or a forced kernel; may be repeated", parse_kernel, asked, 0},
        CLI_TUNING_OPTION((void *)&asked->tuning),
        RECIPE_OPTIONS(&asked->recipe),
        {"baseline", "TYPE|dense|non-invariant",
         "also time it unquantised, or without groups or --batch-invariant", cli_parse_text,
         (void *)&asked->baseline, 0},
        {"peer", "cublaslt|ggml", "time another library in the same rounds", peer_parse,
         (void *)&asked->peer, 0},
        {"peer-path", "DIR", "the folder of its libraries (default: the system's search path)",
         cli_parse_text, (void *)&asked->peer_folder, 0},
        {"rounds", "N", "timed rounds (default 9, and down to 3 for slow products)", parse_rounds,
         &asked->rounds, 0},
        {"cached", NULL, "repeat on one copy of the inputs, which a cache may then hold",
         cli_parse_flag, &asked->cached, 0},
        {"submission-limit", "SECONDS", "longest submission (default 0.25; 4 on a CPU)",
         cli_parse_seconds, &asked->limit_seconds, 0},
        {"no-ceilings", NULL, "do not measure the device's own limits first", cli_parse_flag,
         &asked->no_ceilings, 0},
        {"report", "FILE.html", "also write the results as a page", cli_parse_text,
         (void *)&asked->report, 0},
        {"list", NULL, "print the shapes, and time nothing", cli_parse_flag, &asked->list, 0},
        CLI_DEVICE_OPTION((void *)&asked->device),
        CLI_JSON_OPTION(&asked->json),
        {0},
    };
    const cli_syntax syntax = {
        "bench [--shape MxNxK]... [--shapes FILE] [--suite NAME]... [OPTIONS]",
        "Times products of random matrices, and verifies what was timed. With no shapes, it shows\n"
        "the planner's choice beside the coopmat kernel on a few that suit the device.",
        options, 0};
    CLI_TRY(cli_parse(&syntax, argc, argv, NULL));

    if (asked->peer_folder != NULL && asked->peer == NULL) {
        return CLI_REFUSE("--peer-path needs --peer");
    }
    asked->cached |= asked->peer != NULL && !asked->peer->rotates;
    if (asked->list && asked->json) {
        return CLI_REFUSE("--list prints lines, so it does not go with --json");
    }
    CLI_TRY(asked->baseline ? derive_baseline(asked) : CLI_SUCCESS);
    return shape_list_finish(&asked->shapes);
}

void request_release(request *asked)
{
    shape_list_release(&asked->shapes);
}
