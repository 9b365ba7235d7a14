#include "cli/options.h"

#include "cli/kinds.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_OPTIONS = 64,
    FIRST_CODE = 256, /* getopt's code for row 0; beyond every letter. */
    OPERAND_CODE = 1, /* What getopt returns for an argument that is not an option. */
    HELP_COLUMN = 30
};

static char letter_of(const cli_option *option)
{
    return (char)(option->traits & ~CLI_REPEATABLE);
}

static bool is_repeatable(const cli_option *option)
{
    return (option->traits & CLI_REPEATABLE) != 0;
}

static void print_help(const cli_syntax *syntax)
{
    printf("Usage: tilegemm %s\n\n%s\n\nOptions:\n", syntax->usage, syntax->description);
    for (const cli_option *option = syntax->options; option->name != NULL; option++) {
        int width = letter_of(option) ? printf("  -%c, ", letter_of(option)) : printf("  ");
        width += printf("--%s %s", option->name, option->value ? option->value : "");
        if (width >= HELP_COLUMN) {
            putchar('\n');
            width = 0;
        }
        printf("%*s%s%s\n", HELP_COLUMN - width, "", option->help,
               is_repeatable(option) ? "; may be repeated" : "");
    }
}

typedef struct getopt_tables {
    struct option names[MAX_OPTIONS + 2];
    char letters[(2 * MAX_OPTIONS) + 4];
} getopt_tables;

static void fill_tables(const cli_option *options, getopt_tables *tables)
{
    /* "-" returns operands in place, and ":" tells a missing value from an unknown option. */
    *tables = (getopt_tables){.names = {{"help", no_argument, NULL, 'h'}}, .letters = "-:h"};
    char *letter = tables->letters + strlen(tables->letters);
    for (int row = 0; row < MAX_OPTIONS && options[row].name != NULL; row++) {
        const cli_option *option = &options[row];
        tables->names[row + 1] = (struct option){
            option->name, option->value ? required_argument : no_argument, NULL, FIRST_CODE + row};
        if (letter_of(option)) {
            *letter++ = letter_of(option);
            if (option->value) {
                *letter++ = ':';
            }
        }
    }
}

static const cli_option *find_option(const cli_option *options, int code)
{
    for (int row = 0; options[row].name != NULL; row++) {
        if (code == FIRST_CODE + row || code == letter_of(&options[row])) {
            return &options[row];
        }
    }
    return NULL;
}

/* getopt takes any unique prefix of a name, which a later option would make ambiguous. */
static cli_exit check_spelling(char **argv, const cli_option *option)
{
    const char *typed = argv[optind - (optarg == argv[optind - 1] ? 2 : 1)];
    const size_t length = strcspn(typed, "=");
    return length == strlen("--") + strlen(option->name)
               ? CLI_SUCCESS
               : CLI_REFUSE("unknown option %.*s; did you mean --%s?", (int)length, typed,
                            option->name);
}

/* An option that is not repeatable would keep just its last value. */
static cli_exit take_value(const cli_option *option, const char *text, const char **earlier)
{
    CLI_TRY(option->parse(option->name, text, option->target));
    if (*earlier != NULL && strcmp(*earlier, text) != 0 && !is_repeatable(option)) {
        return CLI_REFUSE("--%s may be given only once, but is both '%s' and '%s'", option->name,
                          *earlier, text);
    }
    *earlier = option->value != NULL ? text : NULL;
    return CLI_SUCCESS;
}

static cli_exit add_operand(const cli_syntax *syntax, const char *text, const char **operands,
                            int most, int *count)
{
    if (*count == most) {
        return CLI_REFUSE("unexpected argument '%s'; usage: tilegemm %s", text, syntax->usage);
    }
    operands[(*count)++] = text;
    return CLI_SUCCESS;
}

static cli_exit parse(const cli_syntax *syntax, int argc, char **argv, const char **operands,
                      int most, int *count)
{
    getopt_tables tables;
    fill_tables(syntax->options, &tables);
    const char *values[MAX_OPTIONS] = {NULL};
    *count = 0;
    for (int code; (code = getopt_long(argc, argv, tables.letters, tables.names, NULL)) != -1;) {
        const cli_option *option = find_option(syntax->options, code);
        if (option != NULL) {
            CLI_TRY(code >= FIRST_CODE ? check_spelling(argv, option) : CLI_SUCCESS);
            CLI_TRY(take_value(option, optarg, &values[option - syntax->options]));
        } else if (code == OPERAND_CODE) {
            CLI_TRY(add_operand(syntax, optarg, operands, most, count));
        } else if (code == 'h') {
            print_help(syntax);
            exit(CLI_SUCCESS);
        } else if (code == ':') {
            return CLI_REFUSE("%s needs a value", argv[optind - 1]);
        } else if (optopt > 0 && optopt < FIRST_CODE) {
            return CLI_REFUSE("unknown option -%c; see 'tilegemm %s --help'", optopt, argv[0]);
        } else {
            return CLI_REFUSE("unknown option %s; see 'tilegemm %s --help'", argv[optind - 1],
                              argv[0]);
        }
    }
    for (int i = optind; i < argc; i++) { /* Those after "--". */
        CLI_TRY(add_operand(syntax, argv[i], operands, most, count));
    }
    if (*count < syntax->operand_count) {
        return CLI_REFUSE("too few arguments; usage: tilegemm %s", syntax->usage);
    }
    return CLI_SUCCESS;
}

cli_exit cli_parse(const cli_syntax *syntax, int argc, char **argv, const char **operands)
{
    return parse(syntax, argc, argv, operands, syntax->operand_count, &(int){0});
}

cli_exit cli_parse_many(const cli_syntax *syntax, int argc, char **argv, const char **operands,
                        int *count)
{
    return parse(syntax, argc, argv, operands, argc, count);
}

cli_exit cli_parse_flag(const char *option, const char *text, void *target)
{
    (void)option;
    (void)text;
    *(bool *)target = true;
    return CLI_SUCCESS;
}

cli_exit cli_parse_text(const char *option, const char *text, void *target)
{
    if (text[0] == '\0') {
        return CLI_REFUSE("--%s needs a value", option);
    }
    *(const char **)target = text;
    return CLI_SUCCESS;
}

const char *cli_read_size(const char *text, int64_t *size)
{
    if (!isdigit((unsigned char)*text)) {
        return NULL;
    }
    char *end = NULL;
    *size = strtoll(text, &end, 10);
    return *size <= TG_MAX_SIZE ? end : NULL;
}

const char *cli_read_sizes(const char *text, int count, int64_t *sizes)
{
    const char *rest = cli_read_size(text, sizes);
    for (int i = 1; i < count && rest != NULL; i++) {
        rest = tolower((unsigned char)*rest) == 'x' ? cli_read_size(rest + 1, &sizes[i]) : NULL;
    }
    return rest;
}

bool cli_take_size(const char **rest, int64_t *size)
{
    const char *end = cli_read_size(*rest, size);
    if (end == NULL || (*end != '\0' && (*end != ',' || end[1] == '\0'))) {
        return false;
    }
    *rest = end + (*end == ',');
    return true;
}

cli_exit cli_parse_size(const char *option, const char *text, void *target)
{
    const char *end = cli_read_size(text, target);
    if (end == NULL || *end != '\0') {
        return CLI_REFUSE("--%s is '%s', but must be a whole number from 0 to %d", option, text,
                          TG_MAX_SIZE);
    }
    return CLI_SUCCESS;
}

cli_exit cli_parse_shape(const char *option, const char *text, void *target)
{
    int64_t sizes[3] = {0};
    const char *rest = cli_read_sizes(text, 3, sizes);
    if (rest == NULL || *rest != '\0') {
        return CLI_REFUSE("--%s is '%s', but must be MxNxK with each from 0 to %d", option, text,
                          TG_MAX_SIZE);
    }
    *(cli_shape *)target = (cli_shape){sizes[0], sizes[1], sizes[2]};
    return CLI_SUCCESS;
}

static cli_exit parse_sides(const char *option, const char *text, int least, uint32_t sides[2])
{
    int64_t sizes[2] = {0};
    const int count = strpbrk(text, "xX") != NULL ? 2 : 1;
    const char *rest = cli_read_sizes(text, count, sizes);
    if (rest == NULL || *rest != '\0' || sizes[0] < least || sizes[count - 1] < least) {
        return CLI_REFUSE("--%s is '%s', but must be a whole number from %d, or a height and a "
                          "width such as 2x1",
                          option, text, least);
    }
    sides[0] = (uint32_t)sizes[0];
    sides[1] = (uint32_t)sizes[count - 1];
    return CLI_SUCCESS;
}

cli_exit cli_parse_steps(const char *option, const char *text, void *target)
{
    return parse_sides(option, text, 1, target);
}

cli_exit cli_parse_margins(const char *option, const char *text, void *target)
{
    return parse_sides(option, text, 0, target);
}

cli_exit cli_parse_float(const char *option, const char *text, void *target)
{
    char *end = NULL;
    errno = 0;
    const float value = strtof(text, &end);
    if (errno == ERANGE) {
        return CLI_REFUSE("--%s is '%s', which is too %s for f32", option, text,
                          isfinite(value) ? "small" : "large");
    }
    if (end == text || *end != '\0' || !isfinite(value)) {
        return CLI_REFUSE("--%s is '%s', but must be a finite f32 number such as 0.5", option,
                          text);
    }
    *(float *)target = value;
    return CLI_SUCCESS;
}

cli_exit cli_parse_seconds(const char *option, const char *text, void *target)
{
    CLI_TRY(cli_parse_float(option, text, target));
    return *(float *)target > 0 ? CLI_SUCCESS
                                : CLI_REFUSE("--%s is %s, but must be above 0", option, text);
}

cli_exit cli_parse_type(const char *option, const char *text, void *target)
{
    const tg_type type = tg_type_from_name(text);
    if (type == TG_TYPE_NONE || type > TG_TYPE_E5M2) {
        return CLI_REFUSE("--%s is '%s', but must be f16, bf16, f32, s8, u8, s32, e4m3 or e5m2",
                          option, text);
    }
    *(tg_type *)target = type;
    return CLI_SUCCESS;
}

cli_exit cli_parse_b_type(const char *option, const char *text, void *target)
{
    const tg_type type = tg_type_from_name(text);
    if (!type_is_code(type) && !type_is_fp8(type) && !type_is_wide_float(type)) {
        return CLI_REFUSE("--%s is '%s', but must be " CLI_CODE_NAMES
                          ", or a type that --in-type takes",
                          option, text);
    }
    *(tg_type *)target = type;
    return CLI_SUCCESS;
}

cli_exit cli_parse_scale_type(const char *option, const char *text, void *target)
{
    const tg_type type = tg_type_from_name(text);
    if (!type_is_wide_float(type) && type != TG_TYPE_E4M3 && type < TG_TYPE_E8M0) {
        return CLI_REFUSE("--%s is '%s', but must be " CLI_SCALE_TYPE_NAMES, option, text);
    }
    *(tg_type *)target = type;
    return CLI_SUCCESS;
}

cli_exit cli_parse_scale_block(const char *option, const char *text, void *target)
{
    int64_t side = 0;
    const char *end = cli_read_size(text, &side);
    if (end == NULL || *end != '\0' || side == 0) {
        return CLI_REFUSE("--%s is '%s', but must be a whole number above 0, such as 128", option,
                          text);
    }
    *(uint32_t *)target = (uint32_t)side;
    return CLI_SUCCESS;
}

const char *cli_activation_names(void)
{
    static char names[256];
    names[0] = '\0';
    for (tg_activation each = 0; each < TG_ACTIVATION_COUNT; each++) {
        const char *joint = each + 1 < TG_ACTIVATION_COUNT ? ", " : " or ";
        CLI_APPEND(names, "%s%s", each > 0 ? joint : "", tg_activation_name(each));
    }
    return names;
}

cli_exit cli_parse_activation(const char *option, const char *text, void *target)
{
    return tg_activation_from_name(text, target, NULL) == TG_OK
               ? CLI_SUCCESS
               : CLI_REFUSE("--%s is '%s', but must be %s", option, text, cli_activation_names());
}

cli_text cli_shortcut_names(tg_flags flags, const char *between)
{
    cli_text names = {""};
    FOR_EACH_SHORTCUT (flag, flags) {
        CLI_APPEND(names.string, "%s%s", names.string[0] ? between : "", tg_shortcut_name(flag));
    }
    return names;
}

tg_flags cli_shortcut_named(const char *name)
{
    FOR_EACH_SHORTCUT (flag, ~(tg_flags)0) {
        if (name != NULL && strcmp(tg_shortcut_name(flag), name) == 0) {
            return flag;
        }
    }
    return 0;
}

cli_exit cli_parse_shortcut(const char *option, const char *text, void *target)
{
    *(tg_flags *)target |= cli_shortcut_named(text);
    return cli_shortcut_named(text) != 0
               ? CLI_SUCCESS
               : CLI_REFUSE("--%s is '%s', but must be one of %s", option, text,
                            cli_shortcut_names(~(tg_flags)0, ", ").string);
}

cli_exit cli_parse_constant_weights(const char *option, const char *text, void *target)
{
    (void)option;
    (void)text;
    *(tg_flags *)target |= TG_CONSTANT_WEIGHTS;
    return CLI_SUCCESS;
}

const char *cli_layout_name(cli_layout layout)
{
    static const char *const names[2][2] = {{"nn", "nt"}, {"tn", "tt"}};
    return names[layout.a][layout.b];
}

cli_exit cli_parse_layout(const char *option, const char *text, void *target)
{
    for (uint32_t bits = 0; bits < 4; bits++) {
        const cli_layout layout = {bits / 2, bits % 2};
        if (strcmp(text, cli_layout_name(layout)) == 0) {
            *(cli_layout *)target = layout;
            return CLI_SUCCESS;
        }
    }
    return CLI_REFUSE("--%s is '%s', but must be nn, nt, tn or tt", option, text);
}

tg_type cli_default_out_type(tg_type a_type, bool is_scaled)
{
    return type_is_small_integer(a_type) && !is_scaled ? TG_TYPE_S32 : TG_TYPE_F32;
}
