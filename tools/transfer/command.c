/* tilegemm transfer: verifies one tile transfer, and prints its lowering. */
#include "cli/commands.h"
#include "transfer/describe.h"
#include "transfer/image.h"
#include "transfer/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An option that takes one of a few words. A word's place among them is its enum's value. */
typedef struct choice {
    const char *words; /* Joined by '|'. */
    uint32_t *value;
} choice;

#define CHOICE(name, words, help, value)                                                           \
    {name, words, help, parse_choice, &(choice){words, value}, 0}
#define NOT_GIVEN UINT32_MAX /* Where the default depends on other options. */

typedef struct request {
    tg_target target;
    tg_transfer transfer;
    uint32_t to_cluster;
    bool store, cache_hint, early_timeout, nested_strides;
    bool image, list_rules, json;
} request;

static cli_exit parse_choice(const char *option, const char *text, void *target)
{
    const choice *chosen = target;
    const char *word = chosen->words;
    for (uint32_t index = 0; *word != '\0'; index++) {
        const size_t length = strcspn(word, "|");
        const bool zero_for_none = strcmp(text, "0") == 0 && strncmp(word, "none", length) == 0;
        if (zero_for_none || (strlen(text) == length && strncmp(word, text, length) == 0)) {
            *chosen->value = index;
            return CLI_SUCCESS;
        }
        word += length + (word[length] == '|');
    }
    return CLI_REFUSE("--%s is '%s', but must be one of %s", option, text, chosen->words);
}

static cli_exit parse_target(const char *option, const char *text, void *target)
{
    *(tg_target *)target = tg_target_from_name(text);
    if (*(tg_target *)target == TG_TARGET_NONE) {
        return CLI_REFUSE("--%s is '%s', but must be sm_90a, sm_100a, sm_120 or gfx1250", option,
                          text);
    }
    return CLI_SUCCESS;
}

static cli_exit parse_element(const char *option, const char *text, void *target)
{
    *(tg_element *)target = tg_element_from_name(text);
    if (*(tg_element *)target == TG_TYPE_NONE) {
        return CLI_REFUSE("--%s is '%s', but must be u8, f16, bf16, f32, f64, s4, s8, s32, s64, "
                          "e4m3, e5m2, tf32, tf32-ftz, f32-ftz, u4-padded, u6-padded, or u and a "
                          "number of bits",
                          option, text);
    }
    return CLI_SUCCESS;
}

static cli_exit parse_barrier(const char *option, const char *text, void *target)
{
    tg_transfer *transfer = target;
    transfer->barrier_space = TG_MEMORY_SHARED;
    return transfer_parse_bits(option, text, &transfer->barrier_address);
}

static cli_exit parse_request(request *r, int argc, char **argv)
{
    tg_transfer *t = &r->transfer;
    r->to_cluster = t->swizzle = NOT_GIVEN;

    /* clang-format off */
    const cli_option options[] = {
        {"target", "TARGET", "sm_90a, sm_100a, sm_120 or gfx1250", parse_target, &r->target, 0},
        {"type", "TYPE", "u8, f16 (the default), bf16, f32, f64 and others", parse_element, &t->element, 0},
        {"sizes", "A,B", "the tensor's sizes", transfer_parse_list, &t->sizes, 0},
        {"strides", "A,B", "the tensor's strides; the last is 1", transfer_parse_list, &t->strides, 0},
        {"tile", "A,B", "the tile; PIXELS,CHANNELS for im2col; 1,COLUMNS for gather4", transfer_parse_list, &t->tile, 0},
        {"address", "N", "the tensor's byte address", transfer_parse_bits, &t->address, 0},
        {"shared-address", "N", "the buffer's byte address", transfer_parse_bits, &t->shared_address, 0},
        {"multicast", "MASK", "the blocks that receive the tile", transfer_parse_bits, &t->multicast_mask, 0},
        {"barrier", "ADDRESS", "the barrier's byte address in shared memory", parse_barrier, t, 0},
        {"store", NULL, "move the tile from the buffer to the tensor", cli_parse_flag, &r->store, 0},
        {"buffer-type", "TYPE", "check the buffer's element type", parse_element, &t->buffer_element, 0},
        {"buffer-shape", "A,B", "check the buffer's shape", transfer_parse_list, &t->buffer_shape, 0},
        {"nested-strides", NULL, "check that each stride spans the dimension inside it", cli_parse_flag, &r->nested_strides, 0},
        CHOICE("mode", "tile|im2col|im2col_w|im2col_w_128|tile_gather4", "NVIDIA: which elements make up the tile", &t->mode),
        CHOICE("destination", "cta|cluster", "NVIDIA: cta, unless a mask or a CTA group needs cluster", &r->to_cluster),
        {"cta-group", "1|2", "NVIDIA: the instruction's CTA group", parse_choice, &(choice){"none|1|2", &t->cta_group}, 0},
        {"cache-hint", NULL, "NVIDIA: the instruction takes an L2 cache policy", cli_parse_flag, &r->cache_hint, 0},
        CHOICE("swizzle", "none|32|64|128|128-atom-32|128-atom-32-flip-8|128-atom-64", "NVIDIA: none, or 128 in the wide modes, which need one", &t->swizzle),
        CHOICE("interleave", "none|16|32", "NVIDIA: bytes in a slice of channels", &t->interleave),
        CHOICE("fill", "zero|nan", "NVIDIA: what a load gives outside the tensor", &t->fill),
        CHOICE("l2-promotion", "none|64|128|256", "NVIDIA: bytes that L2 fetches at a time", &t->l2_promotion),
        {"steps", "A,B", "NVIDIA: take every nth element", transfer_parse_list, &t->steps, 0},
        {"lower-corner", "H,W", "NVIDIA im2col: -padding", transfer_parse_list, &t->lower_corner, 0},
        {"upper-corner", "H,W", "NVIDIA im2col: padding - (filter - 1) * dilation", transfer_parse_list, &t->upper_corner, 0},
        {"offsets", "H,W", "NVIDIA im2col: the filter tap; HALO,OFFSET in the wide modes", transfer_parse_list, &t->offsets, 0},
        {"coordinates", "A,B", "NVIDIA: where the tile starts; four rows and a column for gather4", transfer_parse_list, &t->coordinates, 0},
        {"pad", "INTERVAL,AMOUNT", "AMD: skip AMOUNT dwords of the buffer after every INTERVAL", transfer_parse_padding, &t->padding, 0},
        {"early-timeout", NULL, "AMD: a multicast does not wait for late workgroups", cli_parse_flag, &r->early_timeout, 0},
        {"iterate", "GLOBAL,SHARED,COUNT", "AMD: COUNT tiles, so many elements apart in each memory", transfer_parse_iteration, &t->iteration, 0},
        {"image", NULL, "show which element of the tensor a load puts where", cli_parse_flag, &r->image, 0},
        {"list-rules", NULL, "list the verifier's rules instead", cli_parse_flag, &r->list_rules, 0},
        CLI_JSON_OPTION(&r->json),
        {0},
    };
    /* clang-format on */
    const cli_syntax syntax = {
        "transfer --target TARGET --type TYPE --sizes A,B --strides A,B --tile A,B [OPTIONS]",
        "Verifies a tile transfer without a GPU, and lowers it to NVIDIA's TMA or AMD's TDM.\n"
        "Lists are in elements, outermost first. Numbers may be hexadecimal.",
        options, 0};
    return cli_parse(&syntax, argc, argv, NULL);
}

/* Reads an im2col tile that has the tensor's rank as a block of pixels by its last extent. One that
 * cannot be read so is left for the verifier to refuse. */
static void flatten_pixels(tg_transfer *t)
{
    if (t->tile.count != t->sizes.count || t->tile.count < 3 || t->tile.count > TG_MAX_RANK) {
        return;
    }
    int64_t pixels = 1;
    for (int i = 0; i < t->tile.count - 1; i++) {
        if (t->tile.values[i] < 1 || t->tile.values[i] > INT64_MAX / pixels) {
            return;
        }
        pixels *= t->tile.values[i];
    }
    t->tile = (tg_list){2, {pixels, t->tile.values[t->tile.count - 1]}};
}

static void apply_defaults(request *r)
{
    tg_transfer *t = &r->transfer;
    t->direction = r->store ? TG_DIRECTION_STORE : TG_DIRECTION_LOAD;
    t->flags = (r->cache_hint ? TG_TRANSFER_CACHE_HINT : 0U) |
               (r->early_timeout ? TG_TRANSFER_EARLY_TIMEOUT : 0U) |
               (r->nested_strides ? TG_TRANSFER_NESTED_STRIDES : 0U);

    const bool needs_cluster = r->target != TG_TARGET_GFX1250 && !r->store &&
                               (t->multicast_mask != 0 || t->cta_group != 0);
    if (r->to_cluster != NOT_GIVEN ? r->to_cluster : needs_cluster) {
        t->buffer_space = TG_MEMORY_CLUSTER;
    }
    const bool is_wide = t->mode == TG_MODE_IM2COL_W || t->mode == TG_MODE_IM2COL_W_128;
    if (t->swizzle == NOT_GIVEN) {
        t->swizzle = is_wide ? TG_SWIZZLE_128 : TG_SWIZZLE_NONE;
    }
    if (is_wide || t->mode == TG_MODE_IM2COL) {
        flatten_pixels(t);
    }
}

static cli_exit list_rules(bool as_json)
{
    json_auto_t *rules = json_array();
    const char *name = NULL;
    for (uint32_t i = 0; (name = tg_transfer_rule_name(i)) != NULL; i++) {
        const char *summary = tg_transfer_rule_summary(i);
        json_array_append_new(rules, json_pack("{s:s, s:s}", "name", name, "summary", summary));
        if (!as_json) {
            printf("%-32s%s\n", name, summary);
        }
    }
    return as_json ? cli_print_json(json_pack("{s:O}", "rules", rules)) : CLI_SUCCESS;
}

static cli_exit lower_and_print(const request *r, transfer_outcome *outcome)
{
    CLI_TRY_TG(tg_transfer_lower(&r->transfer, r->target, &outcome->lowering, &error));
    if (r->target != TG_TARGET_GFX1250) {
        CLI_TRY_TG(tg_transfer_ptx(&r->transfer, r->target, &outcome->form, &error));
    }
    if (r->image) {
        CLI_TRY(transfer_image_trace(&r->transfer, r->target, &outcome->lowering, &outcome->image));
    }
    if (outcome->form.advice[0] != '\0') {
        cli_say("warning: %s", outcome->form.advice);
    }
    if (r->json) {
        return cli_print_json(transfer_as_json(outcome));
    }
    transfer_print_text(outcome);
    return CLI_SUCCESS;
}

cli_exit transfer_command(int argc, char **argv)
{
    request r = {.transfer = TG_TRANSFER_INIT};
    CLI_TRY(parse_request(&r, argc, argv));
    if (r.list_rules) {
        return list_rules(r.json);
    }
    if (r.target == TG_TARGET_NONE) {
        return CLI_REFUSE("--target is missing; see 'tilegemm transfer --help'");
    }
    apply_defaults(&r);

    transfer_outcome outcome = {r.target, TG_LOWERING_INIT, TG_PTX_FORM_INIT, {0}};
    const cli_exit status = lower_and_print(&r, &outcome);
    free(outcome.image.cells);
    return status;
}
