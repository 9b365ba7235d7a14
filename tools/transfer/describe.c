#include "transfer/describe.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

/* The driver's names for its functions and enumerators, by value. */
static const char *const functions[] = {
    [TG_ENCODING_TILED] = "cuTensorMapEncodeTiled",
    [TG_ENCODING_IM2COL] = "cuTensorMapEncodeIm2col",
    [TG_ENCODING_IM2COL_WIDE] = "cuTensorMapEncodeIm2colWide",
};
static const char *const data_types[] = {
    "UINT8",        "UINT16",       "UINT32",        "INT32",        "UINT64",      "INT64",
    "FLOAT16",      "FLOAT32",      "FLOAT64",       "BFLOAT16",     "FLOAT32_FTZ", "TFLOAT32",
    "TFLOAT32_FTZ", "16U4_ALIGN8B", "16U4_ALIGN16B", "16U6_ALIGN16B"};
static const char *const interleaves[] = {"NONE", "16B", "32B"};
static const char *const wide_modes[] = {"W", "W128"};
static const char *const swizzles[] = {
    "NONE", "32B", "64B", "128B", "128B_ATOM_32B", "128B_ATOM_32B_FLIP_8B", "128B_ATOM_64B"};
static const char *const promotions[] = {"NONE", "L2_64B", "L2_128B", "L2_256B"};
static const char *const fills[] = {"NONE", "NAN_REQUEST_ZERO_FMA"};

static json_t *enumerator(const char *group, const char *name)
{
    return json_sprintf("CU_TENSOR_MAP_%s_%s", group, name);
}

#define SET_NUMBERS(object, key, values, count)                                                    \
    do {                                                                                           \
        json_t *numbers = json_array();                                                            \
        for (uint32_t i = 0; i < (count); i++) {                                                   \
            json_array_append_new(numbers, json_integer((json_int_t)(values)[i]));                 \
        }                                                                                          \
        json_object_set_new(object, key, numbers);                                                 \
    } while (0)

/* The parameters of the encoding function, under cuda.h's names and in its order. */
static json_t *tensor_map_json(const tg_lowering *lowering)
{
    const tg_tensor_map_arguments *map = &lowering->tensor_map;
    json_t *json = json_object();
    json_object_set_new(json, "tensorDataType",
                        enumerator("DATA_TYPE", data_types[map->data_type]));
    json_object_set_new(json, "tensorRank", json_integer(map->rank));
    json_object_set_new(json, "globalAddress", json_integer((json_int_t)map->global_address));
    SET_NUMBERS(json, "globalDim", map->global_dim, map->rank);
    SET_NUMBERS(json, "globalStrides", map->global_strides, map->rank - 1);
    if (lowering->encoding == TG_ENCODING_TILED) {
        SET_NUMBERS(json, "boxDim", map->box_dim, map->rank);
    } else if (lowering->encoding == TG_ENCODING_IM2COL) {
        const uint32_t corner_count = map->rank > 2 ? map->rank - 2 : 0;
        SET_NUMBERS(json, "pixelBoxLowerCorner", map->lower_corner, corner_count);
        SET_NUMBERS(json, "pixelBoxUpperCorner", map->upper_corner, corner_count);
    } else {
        json_object_set_new(json, "pixelBoxLowerCornerWidth", json_integer(map->lower_corner[0]));
        json_object_set_new(json, "pixelBoxUpperCornerWidth", json_integer(map->upper_corner[0]));
    }
    if (lowering->encoding != TG_ENCODING_TILED) {
        json_object_set_new(json, "channelsPerPixel", json_integer(map->channels_per_pixel));
        json_object_set_new(json, "pixelsPerColumn", json_integer(map->pixels_per_column));
    }
    SET_NUMBERS(json, "elementStrides", map->element_strides, map->rank);
    json_object_set_new(json, "interleave", enumerator("INTERLEAVE", interleaves[map->interleave]));
    if (lowering->encoding == TG_ENCODING_IM2COL_WIDE) {
        json_object_set_new(json, "mode",
                            enumerator("IM2COL_WIDE_MODE", wide_modes[map->wide_mode]));
    }
    json_object_set_new(json, "swizzle", enumerator("SWIZZLE", swizzles[map->swizzle]));
    json_object_set_new(json, "l2Promotion",
                        enumerator("L2_PROMOTION", promotions[map->l2_promotion]));
    json_object_set_new(json, "oobFill", enumerator("FLOAT_OOB_FILL", fills[map->oob_fill]));
    return json;
}

/* 0 stands for a count that is not known, and the largest have saturated. */
static bool is_exact(uint64_t bytes)
{
    return bytes != 0 && bytes <= INT64_MAX;
}

static json_t *byte_count_json(uint64_t bytes)
{
    return is_exact(bytes) ? json_integer((json_int_t)bytes) : json_null();
}

static json_t *image_json(const transfer_image *image)
{
    json_t *cells = json_array();
    for (size_t i = 0; i < image->cell_count; i++) {
        if (image->cells[i] >= 0) {
            json_array_append_new(cells, json_integer(image->cells[i]));
        } else {
            json_array_append_new(cells, image->cells[i] == IMAGE_FILL ? json_string("fill")
                                                                       : json_null());
        }
    }
    return json_pack("{s:i, s:o}", "cell_bytes", (int)image->cell_bytes, "cells", cells);
}

json_t *transfer_as_json(const transfer_outcome *outcome)
{
    const tg_lowering *lowering = &outcome->lowering;
    const tg_ptx_form *form = &outcome->form;
    json_t *json = json_pack("{s:s}", "target", tg_target_name(outcome->target));
    if (lowering->encoding == TG_ENCODING_TDM) {
        SET_NUMBERS(json, "dwords", lowering->dwords, TG_TDM_DWORDS);
    } else {
        json_object_set_new(json, "function", json_string(functions[lowering->encoding]));
        json_object_set_new(json, "tensor_map", tensor_map_json(lowering));
        json_object_set_new(json, "opcode", json_string(form->opcode));
        json_object_set_new(json, "operands", json_string(form->operands));
        json_object_set_new(json, "ptx_version",
                            json_sprintf("%u.%u", form->ptx_version / 10, form->ptx_version % 10));
    }
    json_object_set_new(json, "moved_bytes", byte_count_json(lowering->moved_bytes));
    json_object_set_new(json, "buffer_bytes", byte_count_json(lowering->buffer_bytes));
    if (outcome->image.cells != NULL) {
        json_object_set_new(json, "image", image_json(&outcome->image));
    }
    return json;
}

static void print_tma(const tg_lowering *lowering, const tg_ptx_form *form)
{
    json_auto_t *arguments = tensor_map_json(lowering);
    puts(functions[lowering->encoding]);
    FOR_EACH_KEY (name, arguments) {
        const json_t *value = json_object_get(arguments, name);
        printf("  %-26s", name);
        if (json_is_string(value)) {
            fputs(json_string_value(value), stdout);
        } else {
            json_dumpf(value, stdout, JSON_ENCODE_ANY);
        }
        putchar('\n');
    }
    printf("PTX %u.%u or later\n  %s\n      %s;\n", form->ptx_version / 10, form->ptx_version % 10,
           form->opcode, form->operands);
}

static void print_tdm(const tg_lowering *lowering)
{
    static const int group_starts[] = {0, 4, 12, 16, TG_TDM_DWORDS};
    puts("TDM descriptor");
    for (int group = 0; group < 4; group++) {
        printf("  group %d ", group);
        for (int i = group_starts[group]; i < group_starts[group + 1]; i++) {
            printf(" %08" PRIx32, lowering->dwords[i]);
        }
        putchar('\n');
    }
}

static void print_image(const transfer_image *image)
{
    enum { CELLS_IN_A_LINE = 16 };
    int64_t largest = 0;
    for (size_t i = 0; i < image->cell_count; i++) {
        largest = image->cells[i] > largest ? image->cells[i] : largest;
    }
    const int width = snprintf(NULL, 0, "%" PRId64, largest);
    printf("Offset in the tensor of each %zu-byte cell (* is fill, . is untouched)",
           image->cell_bytes);
    for (size_t i = 0; i < image->cell_count; i++) {
        if (i % CELLS_IN_A_LINE == 0) {
            printf("\n  0x%05" PRIx64 " ", image->address + (i * image->cell_bytes));
        }
        if (image->cells[i] >= 0) {
            printf(" %*" PRId64, width, image->cells[i]);
        } else {
            printf(" %*s", width, image->cells[i] == IMAGE_FILL ? "*" : ".");
        }
    }
    putchar('\n');
}

void transfer_print_text(const transfer_outcome *outcome)
{
    const tg_lowering *lowering = &outcome->lowering;
    if (lowering->encoding == TG_ENCODING_TDM) {
        print_tdm(lowering);
    } else {
        print_tma(lowering, &outcome->form);
    }
    if (is_exact(lowering->moved_bytes) && is_exact(lowering->buffer_bytes)) {
        printf("Moves %" PRIu64 " bytes, in a buffer of %" PRIu64 "\n", lowering->moved_bytes,
               lowering->buffer_bytes);
    }
    if (outcome->image.cells != NULL) {
        print_image(&outcome->image);
    }
}
