/* Command-line parsing. A command describes its options in one table, which also gives its help. */
#ifndef TILEGEMM_CLI_OPTIONS_H
#define TILEGEMM_CLI_OPTIONS_H

#include "cli/report.h"

#include <inttypes.h>
#include <stdbool.h>

/* Reads an option's text into `target`, or says what is wrong with it. `option` is its long name,
 * without the dashes; `text` is NULL for an option that takes no value. */
typedef cli_exit cli_parser(const char *option, const char *text, void *target);

/* Without it, an option that is given two different values is refused. */
enum { CLI_REPEATABLE = 1 << 8 };

typedef struct cli_option {
    const char *name;
    const char *value; /* How the help spells the value; NULL if the option takes none. */
    const char *help;
    cli_parser *parse;
    void *target;
    int traits; /* The letter of its short form, CLI_REPEATABLE, both, or 0. */
} cli_option;

typedef struct cli_syntax {
    const char *usage; /* What follows "tilegemm " on the help's first line. */
    const char *description;
    const cli_option *options; /* Ends with a row whose name is NULL. */
    int operand_count;         /* How many arguments that are not options the command needs. */
} cli_syntax;

/* Parses argv, whose first entry is the command's name. On --help it prints the help and exits.
 * `operands` may be NULL when the command takes none. */
cli_exit cli_parse(const cli_syntax *syntax, int argc, char **argv, const char **operands);

/* The same for a command that takes any number more. `operands` has room for `argc` of them. */
cli_exit cli_parse_many(const cli_syntax *syntax, int argc, char **argv, const char **operands,
                        int *count);

typedef struct cli_shape {
    int64_t m, n, k;
} cli_shape;

/* For printf, with M, N and K. */
#define SHAPE_FORMAT "%" PRId64 "x%" PRId64 "x%" PRId64

typedef struct cli_layout {
    tg_layout a, b;
} cli_layout;

#define CLI_CODE_NAMES "s4, u4, s5, u5, s6, u6, s8, u8, e2m1, iq4 or nf4"
#define CLI_SCALE_TYPE_NAMES "f16, bf16, f32, e4m3, ue4m3, e8m0 or s8-f16"

cli_parser cli_parse_flag;        /* bool */
cli_parser cli_parse_text;        /* const char * */
cli_parser cli_parse_size;        /* int64_t, from 0 to TG_MAX_SIZE */
cli_parser cli_parse_float;       /* float, finite */
cli_parser cli_parse_seconds;     /* float, above 0 */
cli_parser cli_parse_type;        /* tg_type */
cli_parser cli_parse_b_type;      /* tg_type, which may be a code of weights */
cli_parser cli_parse_scale_type;  /* tg_type, of scales or offsets */
cli_parser cli_parse_scale_block; /* uint32_t, above 0 */
cli_parser cli_parse_activation;  /* tg_activation */
cli_parser cli_parse_shape;       /* cli_shape, from MxNxK */
cli_parser cli_parse_layout;      /* cli_layout, from nn, nt, tn or tt */
cli_parser cli_parse_steps;       /* uint32_t[2], from N or HxW, above 0 */
cli_parser cli_parse_margins;     /* The same, which may be 0 */

/* Reads decimal digits up to TG_MAX_SIZE. Returns what follows them, or NULL. */
const char *cli_read_size(const char *text, int64_t *size);

/* Reads `count` of them, with an x between each two. */
const char *cli_read_sizes(const char *text, int count, int64_t *sizes);

/* Takes the next of some sizes with commas between them. False after the last, when `*rest` is
 * empty, or at anything else. */
bool cli_take_size(const char **rest, int64_t *size);

static inline cli_layout cli_layout_of(const tg_problem *problem)
{
    return (cli_layout){problem->a_layout, problem->b_layout};
}

const char *cli_layout_name(cli_layout layout);
const char *cli_activation_names(void); /* All of them, as a phrase. */

/* f32, or s32 for integer inputs without scales. */
tg_type cli_default_out_type(tg_type a_type, bool is_scaled);

/* Rows for the options that mean the same to every command. */
cli_parser cli_parse_shortcut, cli_parse_constant_weights;

#define FOR_EACH_SHORTCUT(flag, flags)                                                             \
    for (tg_flags flag = 1; (flag) != 0; (flag) <<= 1)                                             \
        if (((flags) & (flag)) && tg_shortcut_name(flag) != NULL)

/* As --allow and the library's JSON spell them. A name that is none gives 0. */
cli_text cli_shortcut_names(tg_flags flags, const char *between);
tg_flags cli_shortcut_named(const char *name);

/* clang-format off */
#define CLI_DEVICE_OPTION(target) \
    {"device", "DEVICE", "auto (the default), vulkan[:N] or cuda[:N]", cli_parse_text, target, 0}
#define CLI_KERNEL_OPTION(target) \
    {"kernel", "FAMILY[:KEY=VALUE,...]", \
     "force a kernel, as in coopmat:tile=128x128x32, or auto:without=FAMILY", \
     cli_parse_text, target, 0}
#define CLI_IN_TYPE_OPTION(target) \
    {"in-type", "TYPE", "type of A and B: f16, bf16, f32, e4m3, e5m2, s8 or u8", cli_parse_type, \
     target, 0}
#define CLI_B_TYPE_OPTION(target) \
    {"b-type", "TYPE", "type of B alone; codes such as s4 or s8 beside a float A are weights", \
     cli_parse_b_type, target, 0}
#define CLI_BATCH_INVARIANT_OPTION(target) \
    {"batch-invariant", NULL, "give each row the same bits, whatever is multiplied with it", \
     cli_parse_flag, target, 0}
/* These two add to one tg_flags. */
#define CLI_SPEED_OPTIONS(target) \
    {"allow", "SHORTCUT", "tf32, unpromoted-fp8, prescaled-weights, f16-sums or quantised-a", \
     cli_parse_shortcut, target, CLI_REPEATABLE}, \
    {"constant-weights", NULL, "promise that no earlier kernel writes B, so it can be fetched early", \
     cli_parse_constant_weights, target, 0}
#define CLI_OUT_TYPE_OPTION(target) \
    {"out-type", "TYPE", "type of D: f16, bf16, f32 (the default) or s32 (the default for integers)", \
     cli_parse_type, target, 0}
#define CLI_LAYOUT_OPTION(target) \
    {"layout", "nn|nt|tn|tt", "A and B: n is row-major, t is stored transposed", \
     cli_parse_layout, target, 0}
#define CLI_ACTIVATION_OPTION(target) \
    {"activation", "NAME", cli_activation_names(), cli_parse_activation, target, 0}
/* These three fill in one tg_convolution. */
#define CLI_WINDOW_OPTIONS(convolution) \
    {"stride", "S|HxW", "pixels from one window to the next (default 1)", cli_parse_steps, \
     (convolution)->stride, 0}, \
    {"padding", "P|HxW", "zeros on each side of an image (default 0)", cli_parse_margins, \
     (convolution)->padding, 0}, \
    {"dilation", "D|HxW", "pixels from one of a window's to the next (default 1)", \
     cli_parse_steps, (convolution)->dilation, 0}
#define CLI_TUNING_OPTION(target) \
    {"tuning", "FILE", "use the kernels that 'tilegemm tune' measured", cli_parse_text, target, 0}
#define CLI_JSON_OPTION(target) \
    {"json", NULL, "print one JSON document on stdout", cli_parse_flag, target, 0}
/* clang-format on */

#endif
