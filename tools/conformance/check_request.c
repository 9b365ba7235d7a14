#include "conformance/check_request.h"

#include <string.h>

static cli_exit parse_numbers(const char *option, const char *text, void *target)
{
    const char *rest = text;
    while (cli_take_size(&rest, &(int64_t){0})) {
    }
    *(const char **)target = text;
    return rest != text && *rest == '\0'
               ? CLI_SUCCESS
               : CLI_REFUSE("--%s is '%s', but must be numbers with commas between them", option,
                            text);
}

static void add_word(cli_text *command, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyz0123456789-_:,=./";
    const char *quote = word[0] == '\0' || word[strspn(word, plain)] != '\0' ? "'" : "";
    CLI_APPEND(command->string, " %s", quote);
    for (; *word != '\0'; word++) {
        CLI_APPEND(command->string, *word == '\'' ? "'\\%c'" : "%c", *word);
    }
    CLI_APPEND(command->string, "%s", quote);
}

static cli_text rerun_of(int argc, char **argv)
{
    cli_text command = {"tilegemm check"};
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--case") == 0) {
            i++;
        } else if (strstr(argv[i], "--case=") != argv[i] && strcmp(argv[i], "--json") != 0 &&
                   strcmp(argv[i], "--progress") != 0) {
            add_word(&command, argv[i]);
        }
    }
    return command;
}

static cli_exit refuse_conflicts(const check_request *request)
{
    static const product_recipe no_recipe;
    if (request->progress && (request->list || request->json)) {
        return CLI_REFUSE(
            "--progress prints lines of its own, so it goes without --list and --json");
    }
    if (request->shape.m >= 0 && request->cases.features != 0) {
        return CLI_REFUSE("--shape checks one kernel, so it does not go with --feature");
    }
    if (request->shape.m >= 0) {
        return recipe_check(&request->recipe, request->shape.m);
    }
    const tg_problem given = recipe_problem(&request->recipe, (cli_shape){0}, request->layout);
    const tg_problem usual =
        recipe_problem(&no_recipe, (cli_shape){0}, (cli_layout){TG_ROW_MAJOR, TG_COLUMN_MAJOR});
    char texts[2][DESCRIPTION_SIZE] = {"", ""};
    problem_describe(&given, texts[0]);
    problem_describe(&usual, texts[1]);
    return strcmp(texts[0], texts[1]) == 0
               ? CLI_SUCCESS
               : CLI_REFUSE(
                     "types, scales, groups, flags and a layout describe the product of --shape, "
                     "which is missing");
}

cli_exit check_request_parse(int argc, char **argv, check_request *request)
{
    *request = (check_request){.device = "auto",
                               .seed = DEFAULT_SEED,
                               .shape.m = -1,
                               .layout = {TG_ROW_MAJOR, TG_COLUMN_MAJOR}};
    const cli_option options[] = {
        CLI_DEVICE_OPTION((void *)&request->device),
        {"kernel", "FAMILY[:KEY=VALUE,...]", "check only the kernels that match", cli_parse_text,
         (void *)&request->cases.kernel, 0},
        {"feature", "NAME",
         "plain, weights, scaled, groups, shortcuts, invariance, formats, zero-points, gated, "
         "routed, attention, networks, convolutions, training, tuned or assumptions",
         cli_parse_feature, &request->cases.features, CLI_REPEATABLE},
        {"tuning", "FILE", "also check the kernels that this tuning names for the device",
         cli_parse_text, (void *)&request->tuning_path, 0},
        {"seed", "N", "draw other sizes, strides and data (the default is 1)", cli_parse_size,
         &request->seed, 0},
        {"full", NULL, "pair every option with every kernel; several times slower", cli_parse_flag,
         &request->cases.full, 0},
        {"case", "N[,N...]", "run only these cases, in this order", parse_numbers,
         (void *)&request->numbers, 0},
        {"list", NULL, "only print the kernels, one a line; with --json, the cases", cli_parse_flag,
         &request->list, 0},
        {"progress", NULL, "print a line of JSON before each product and after each case",
         cli_parse_flag, &request->progress, 0},
        CLI_JSON_OPTION(&request->json),
        {"shape", "MxNxK", "check only the kernel that would run this product, whose form follows",
         cli_parse_shape, &request->shape, 0},
        CLI_LAYOUT_OPTION(&request->layout),
        RECIPE_OPTIONS(&request->recipe),
        {0}};
    const cli_syntax syntax = {
        "check [OPTIONS]",
        "Runs every kernel of a device on many sizes, strides and epilogues, and compares\n"
        "each result with an f64 reference. On Hopper it also tries every form of TMA transfer.\n"
        "Exits with 1 if any result is wrong.",
        options, 0};
    CLI_TRY(cli_parse(&syntax, argc, argv, NULL));
    request->rerun = rerun_of(argc, argv);
    return refuse_conflicts(request);
}
