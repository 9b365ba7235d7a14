#include "bench/request.h"

#include "files/output.h"
#include "inspect/each_device.h"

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

static cli_exit add_type(const char *option, const char *name, type_names *list)
{
    CLI_TRY(strcmp(option, "in-type") == 0
                ? cli_parse_type(option, name, &(tg_type){0})
                : recipe_parse_b_type(option, name, &(product_recipe){0}));
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->names[i], name) == 0) {
            return CLI_SUCCESS;
        }
    }
    if (list->count == REQUEST_MAX_TYPES) {
        return CLI_REFUSE("--%s may name at most %d types", option, REQUEST_MAX_TYPES);
    }
    CLI_APPEND(list->names[list->count], "%s", name);
    list->count++;
    return CLI_SUCCESS;
}

/* With commas between them. */
static cli_exit parse_types(const char *option, const char *word, void *target)
{
    for (;; word++) {
        const size_t length = strcspn(word, ",");
        CLI_TRY(add_type(option, cli_format("%.*s", (int)length, word).string, target));
        word += length;
        if (*word == '\0') {
            return CLI_SUCCESS;
        }
    }
}

static cli_exit parse_beta(const char *option, const char *word, void *target)
{
    CLI_TRY(cli_parse_float(option, word, target));
    return *(float *)target != 0
               ? CLI_SUCCESS
               : CLI_REFUSE("--%s is 0, so C would not be read; leave out both", option);
}

static cli_exit parse_batches(const char *option, const char *word, void *target)
{
    CLI_TRY(cli_parse_size(option, word, target));
    return *(int64_t *)target > 0 ? CLI_SUCCESS
                                  : CLI_REFUSE("--%s is 0, so there is nothing to time", option);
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
        recipe->has_expert_weights = recipe->has_row_per_choice = recipe->has_bias_per_group =
            false;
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
    recipe->in_type = type;
    recipe->b_type = recipe->scale_type = TG_TYPE_NONE;
    recipe->a_block = recipe->b_block = (block_option){0};
    recipe->format = NULL;
    recipe->bits = recipe->scale_block = 0;
    recipe->has_zeros = recipe->has_a_zeros = recipe->has_offsets = false;
    recipe->speed_flags &= TG_CONSTANT_WEIGHTS;
    tg_type *const sums[] = {&recipe->out_type, &recipe->c_type, &recipe->bias_type};
    for (size_t i = 0; i < sizeof sums / sizeof *sums; i++) {
        *sums[i] = *sums[i] != TG_TYPE_S32 ? *sums[i] : TG_TYPE_F32;
    }
    return CLI_SUCCESS;
}

static cli_exit check_combinations(const request *asked)
{
    const product_recipe *recipe = &asked->recipe;
    if (asked->peer_folder != NULL && asked->peer == NULL) {
        return CLI_REFUSE("--peer-path needs --peer");
    }
    if (asked->peer != NULL && each_device_is_asked(asked->device)) {
        return CLI_REFUSE("--peer opens one device, so it does not go with --device all");
    }
    if (recipe->batch_count > 1 && (recipe->group_count > 0 || layers_are_given(&recipe->layers))) {
        return CLI_REFUSE("--batches does not go with --groups, --mlp or --conv");
    }
    if (recipe->has_bias_gradient ||
        (recipe->pre_activation_type != TG_TYPE_NONE && !recipe->has_activation_gradient)) {
        return CLI_REFUSE("bench verifies only D, so it does not time a product that also writes a "
                          "%s; 'tilegemm tune' does",
                          recipe->has_bias_gradient ? "bias gradient" : "pre-activation");
    }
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
        {"in-type", "TYPE,...", "type of A and B: f16, bf16, f32, e4m3, e5m2, s8 or u8",
         parse_types, &asked->in_types, CLI_REPEATABLE},
        {"b-type", "TYPE|FORMAT,...", RECIPE_B_TYPE_HELP, parse_types, &asked->b_types,
         CLI_REPEATABLE},
        RECIPE_OPTIONS_BUT_INPUT_TYPES(&asked->recipe),
        EPILOGUE_OPTIONS(&asked->recipe),
        {"beta", "X", "add a C times this, of D's type by default (default 1 with --c-type)",
         parse_beta, &asked->recipe.beta, 0},
        {"batches", "N", "multiply so many pairs of A and B in one dispatch", parse_batches,
         &asked->recipe.batch_count, 0},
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
        EACH_DEVICE_OPTION((void *)&asked->device),
        CLI_JSON_OPTION(&asked->json),
        {0},
    };
    const cli_syntax syntax = {
        "bench [--shape MxNxK]... [--shapes FILE] [--suite NAME]... [OPTIONS]",
        "Times products of random matrices, and verifies what was timed. With no shapes, it shows\n"
        "on one screen how near a few come to the device's limits. A network is timed beside the\n"
        "same layers run singly.",
        options, 0};
    CLI_TRY(cli_parse(&syntax, argc, argv, NULL));

    CLI_TRY(layers_check(&asked->recipe.layers));
    if (asked->baseline == NULL && asked->recipe.layers.layer_count > 0) {
        asked->baseline = "layers";
    } else if (asked->baseline != NULL && strcmp(asked->baseline, "none") == 0) {
        asked->baseline = NULL;
    }
    CLI_TRY(check_combinations(asked));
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
    asked->prints_table = !asked->json && !output_is_stdout(asked->report);
    CLI_TRY(asked->in_types.count == 0 ? add_type("in-type", "f16", &asked->in_types)
                                       : CLI_SUCCESS);
    CLI_TRY(request_narrow(asked, 0));
    return shape_list_finish(&asked->shapes);
}

void request_apply_defaults(request *asked, bool cpu)
{
    shape_list_add_layers(&asked->shapes, &asked->recipe.layers, cpu);
    asked->has_default_shapes = shape_list_is_empty(&asked->shapes);
    asked->is_overview = asked->has_default_shapes && asked->prints_table &&
                         asked->kernel_count == 0 && asked->shapes.layout_count == 0 &&
                         asked->peer == NULL && asked->baseline == NULL;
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

size_t request_form_count(const request *asked)
{
    return asked->in_types.count * (asked->b_types.count > 0 ? asked->b_types.count : 1);
}

cli_exit request_narrow(request *asked, size_t form)
{
    product_recipe *recipe = &asked->recipe;
    const size_t for_each_a = request_form_count(asked) / asked->in_types.count;
    CLI_TRY(cli_parse_type("in-type", asked->in_types.names[form / for_each_a], &recipe->in_type));
    recipe->b_type = TG_TYPE_NONE;
    recipe->format = NULL;
    if (asked->b_types.count > 0) {
        CLI_TRY(recipe_parse_b_type("b-type", asked->b_types.names[form % for_each_a], recipe));
    }
    return asked->baseline ? derive_baseline(asked) : CLI_SUCCESS;
}
