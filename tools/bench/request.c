#include "bench/request.h"

#include "files/output.h"

#include <string.h>

static const shape_row cpu_shapes[] = {
    {.shape = {512, 512, 512}},
    {.shape = {1024, 1024, 1024}},
    {.shape = {1, 4096, 4096}},
    {.shape = {8, 4096, 4096}},
};

static const shape_row gpu_shapes[] = {
    {.shape = {1024, 1024, 1024}}, {.shape = {2048, 2048, 2048}}, {.shape = {4096, 4096, 4096}},
    {.shape = {4000, 4000, 4000}}, {.shape = {1, 16384, 4096}},   {.shape = {8, 16384, 4096}},
    {.shape = {128, 16384, 4096}},
};

static cli_exit peer_parse(const char *option, const char *name, void *target)
{
    static const peer *const peers[] = {&cublaslt_peer, &ggml_peer};
    for (size_t i = 0; i < sizeof peers / sizeof peers[0]; i++) {
        if (strcmp(name, peers[i]->name) == 0) {
            *(const peer **)target = peers[i];
            return CLI_SUCCESS;
        }
    }
    return CLI_REFUSE("--%s is '%s', but must be cublaslt or ggml", option, name);
}

static cli_exit parse_kernel(const char *option, const char *word, void *target)
{
    request *asked = target;
    if (asked->kernel_count == REQUEST_MAX_KERNELS) {
        return CLI_REFUSE("--%s may be given at most %d times", option, REQUEST_MAX_KERNELS);
    }
    return cli_parse_text(option, word, (void *)&asked->kernels[asked->kernel_count++]);
}

static cli_exit parse_in_type(const char *option, const char *word, void *target)
{
    request *asked = target;
    tg_type type = TG_TYPE_NONE;
    CLI_TRY(cli_parse_type(option, word, &type));
    for (size_t i = 0; i < asked->type_count; i++) {
        if (asked->in_types[i] == type) {
            return CLI_SUCCESS;
        }
    }
    asked->in_types[asked->type_count++] = type;
    return CLI_SUCCESS;
}

static cli_exit parse_rounds(const char *option, const char *word, void *target)
{
    CLI_TRY(cli_parse_size(option, word, target));
    const int64_t rounds = *(int64_t *)target;
    return rounds >= 1 && rounds <= CONTENDER_MAX_ROUNDS
               ? CLI_SUCCESS
               : CLI_REFUSE("--%s is %s, but must be from 1 to %d", option, word,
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
        recipe->experts_per_token = 0;
        recipe->has_expert_weights = recipe->has_row_per_choice = false;
        return asked->recipe.group_count > 0
                   ? CLI_SUCCESS
                   : CLI_REFUSE("--baseline dense needs groups; use --groups 8");
    }
    if (strcmp(asked->baseline, "non-invariant") == 0) {
        recipe->batch_invariant = false;
        return asked->recipe.batch_invariant
                   ? CLI_SUCCESS
                   : CLI_REFUSE("--baseline non-invariant needs --batch-invariant");
    }
    if (strcmp(asked->baseline, "layers") == 0) {
        asked->times_layers_singly = true;
        return recipe->layers.layer_count > 0 ? CLI_SUCCESS
                                              : CLI_REFUSE("--baseline layers needs --mlp");
    }
    if (strcmp(asked->baseline, "plain") == 0) {
        recipe->layers = (layer_recipe){0};
        return asked->recipe.layers.x[0] > 0 ? CLI_SUCCESS
                                             : CLI_REFUSE("--baseline plain needs --conv");
    }
    if (type != TG_TYPE_F16 && type != TG_TYPE_BF16 && type != TG_TYPE_F32) {
        return CLI_REFUSE("--baseline is '%s', but must be f16, bf16, f32, dense, non-invariant, "
                          "layers, plain or none",
                          asked->baseline);
    }
    *recipe = (product_recipe){.in_type = type,
                               .out_type =
                                   recipe->out_type != TG_TYPE_S32 ? recipe->out_type : TG_TYPE_F32,
                               .batch_invariant = recipe->batch_invariant,
                               .speed_flags = recipe->speed_flags & TG_CONSTANT_WEIGHTS,
                               .group_count = recipe->group_count,
                               .group_sizes = recipe->group_sizes,
                               .is_gated = recipe->is_gated,
                               .experts_per_token = recipe->experts_per_token,
                               .has_expert_weights = recipe->has_expert_weights,
                               .has_row_per_choice = recipe->has_row_per_choice,
                               .layers = recipe->layers};
    return CLI_SUCCESS;
}

cli_exit request_parse(int argc, char **argv, request *asked)
{
    *asked = (request){0};
    const cli_option options[] = {
        SHAPE_LIST_OPTIONS(&asked->shapes),
        LAYER_OPTIONS(&asked->recipe.layers),
        {"kernel", "auto|FAMILY[:KEY=VALUE,...]", "the planner's choice, or a forced kernel",
         parse_kernel, asked, CLI_REPEATABLE},
        CLI_TUNING_OPTION((void *)&asked->tuning),
        {"in-type", "TYPE", "type of A and B: f16, bf16, f32, e4m3, e5m2, s8 or u8", parse_in_type,
         asked, CLI_REPEATABLE},
        RECIPE_OPTIONS_BUT_IN_TYPE(&asked->recipe),
        MAX_M_OPTION(&asked->planning),
        WORKSPACE_LIMIT_OPTION(&asked->planning),
        {"baseline", "TYPE|dense|non-invariant|layers|plain|none",
         "also time it unquantised, or without groups, --batch-invariant, fusing or windows",
         cli_parse_text, (void *)&asked->baseline, 0},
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
        "the planner's choice beside the coopmat kernel on a few that suit the device. A network "
        "is\n"
        "timed beside the same layers run singly.",
        options, 0};
    CLI_TRY(cli_parse(&syntax, argc, argv, NULL));

    CLI_TRY(layers_check(&asked->recipe.layers));
    if (asked->baseline == NULL && asked->recipe.layers.layer_count > 0) {
        asked->baseline = "layers";
    } else if (asked->baseline != NULL && strcmp(asked->baseline, "none") == 0) {
        asked->baseline = NULL;
    }
    if (asked->peer_folder != NULL && asked->peer == NULL) {
        return CLI_REFUSE("--peer-path needs --peer");
    }
    asked->cached |= asked->peer != NULL && !asked->peer->rotates;
    if (asked->list && asked->json) {
        return CLI_REFUSE("--list prints lines, so it does not go with --json");
    }
    if (asked->json && output_is_stdout(asked->report)) {
        return CLI_REFUSE("%s: is stdout, where the JSON goes; write to another file",
                          asked->report);
    }
    CLI_TRY(output_check_apart(asked->report, asked->shapes.table));
    CLI_TRY(asked->report ? output_check(asked->report, NULL) : CLI_SUCCESS);
    if (asked->type_count == 0) {
        asked->in_types[asked->type_count++] = TG_TYPE_F16;
    }
    CLI_TRY(request_narrow(asked, asked->in_types[0]));
    return shape_list_finish(&asked->shapes);
}

void request_apply_defaults(request *asked, bool cpu)
{
    shape_list_add_layers(&asked->shapes, &asked->recipe.layers, cpu);
    asked->has_default_shapes = shape_list_is_empty(&asked->shapes);
    shape_list_add_suites(&asked->shapes, cpu);
    if (asked->has_default_shapes) {
        const size_t size = cpu ? sizeof cpu_shapes : sizeof gpu_shapes;
        shape_list_add(&asked->shapes, cpu ? cpu_shapes : gpu_shapes, size / sizeof(shape_row));
    }
    if (asked->limit_seconds == 0) {
        /* The strictest watchdogs allow about a second. A CPU has none. */
        asked->limit_seconds = cpu ? 4 : 0.25F;
    }
}

cli_exit request_narrow(request *asked, tg_type in_type)
{
    asked->recipe.in_type = in_type;
    return asked->baseline ? derive_baseline(asked) : CLI_SUCCESS;
}
