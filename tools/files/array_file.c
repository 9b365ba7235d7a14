#include "files/array_file.h"

#include "cli/host_files.h"
#include "files/gguf.h"
#include "files/input.h"
#include "files/npy.h"
#include "files/output.h"
#include "files/safetensors.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define SAFETENSORS_SUFFIX ".safetensors"

static bool has_suffix(const char *path, const char *suffix)
{
    return strlen(path) >= strlen(suffix) &&
           strcasecmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

static bool is_file(const char *path)
{
    const host_file_kind kind = host_file_at(path).kind;
    return kind != HOST_ABSENT && kind != HOST_FOLDER;
}

/* The path is the longest part of the operand, up to a colon or its end, that names a file. Returns
 * the tensor's name, or NULL where there is none. */
static const char *split_operand(const char *operand, char path[CLI_PATH_SIZE])
{
    snprintf(path, CLI_PATH_SIZE, "%s", operand);
    while (!is_file(path)) {
        char *colon = strrchr(path, ':');
        if (colon == NULL) { /* There is no such file. Report the likeliest spelling of it. */
            const char *suffix = strstr(operand, SAFETENSORS_SUFFIX ":");
            suffix = suffix != NULL ? suffix : strstr(operand, ".gguf:");
            suffix = suffix != NULL ? suffix : strstr(operand, ".json:");
            const size_t size =
                suffix != NULL ? (size_t)(strchr(suffix, ':') - operand) : strlen(operand);
            snprintf(path, CLI_PATH_SIZE, "%.*s", (int)size, operand);
            return NULL;
        }
        *colon = '\0';
    }
    const char *rest = operand + strlen(path);
    return *rest == ':' ? rest + 1 : NULL;
}

/* Replaces an index's path with that of the shard beside it, and its mapping with the shard's. */
static cli_exit open_shard(char path[CLI_PATH_SIZE], const char *tensor, array_file *file)
{
    char *name = path + (host_base_name(path) - path);
    CLI_TRY(safetensors_find_shard(file->array.name, file->mapping, tensor, name,
                                   CLI_PATH_SIZE - (size_t)(name - path)));
    input_unmap(&file->mapping);
    return input_map(path, &file->mapping);
}

cli_exit array_file_open(const char *operand, array_file *file)
{
    *file = (array_file){.array.name = operand};
    char path[CLI_PATH_SIZE];
    const char *tensor = split_operand(operand, path);
    CLI_TRY(input_map(path, &file->mapping));
    const file_format first = format_of(file->mapping);
    if (first == FORMAT_JSON || (first == FORMAT_OTHER && has_suffix(path, ".json"))) {
        CLI_TRY(open_shard(path, tensor, file));
    }
    const file_format format = format_of(file->mapping);
    if (format >= FORMAT_ZIP) {
        return CLI_REFUSE("%s: is %s; %s", path, format_name(format),
                          format == FORMAT_LFS_POINTER ? "'git lfs pull' fetches the data"
                                                       : "save the array as .npy or safetensors");
    }
    if (format == FORMAT_NPY && tensor != NULL) {
        return CLI_REFUSE("%s: a .npy file has no named tensors; leave out ':%s'", path, tensor);
    }
    if (format == FORMAT_GGUF || (format == FORMAT_OTHER && has_suffix(path, ".gguf"))) {
        return gguf_parse(operand, file->mapping, tensor, &file->array);
    }
    const bool is_safetensors =
        format == FORMAT_SAFETENSORS ||
        (format != FORMAT_NPY && (tensor != NULL || has_suffix(path, SAFETENSORS_SUFFIX)));
    return is_safetensors ? safetensors_parse(operand, file->mapping, tensor, &file->array)
                          : npy_parse(operand, file->mapping, &file->array);
}

void array_file_close(array_file *file)
{
    input_unmap(&file->mapping);
}

static bool holds_one_result(file_format format, text contents)
{
    return (format == FORMAT_NPY && !npy_holds_several(contents)) ||
           (format == FORMAT_SAFETENSORS && safetensors_holds_only_output(contents));
}

cli_exit array_file_check_output(const char *path, tg_type type)
{
    const bool is_safetensors = has_suffix(path, SAFETENSORS_SUFFIX);
    if (!is_safetensors && strstr(host_base_name(path), SAFETENSORS_SUFFIX ":") != NULL) {
        return CLI_REFUSE(
            "%s: an output takes no tensor name; it is a whole file, whose one tensor "
            "is '" SAFETENSORS_OUTPUT_TENSOR "'",
            path);
    }
    if (!is_safetensors && element_type_of(type)->npy_name == NULL) {
        return CLI_REFUSE("%s: .npy cannot hold %s; write to FILE.safetensors", path,
                          tg_type_name(type));
    }
    CLI_TRY(output_check(path, holds_one_result));
    if (!is_safetensors && !has_suffix(path, ".npy") && !output_is_stream(path)) {
        cli_say("note: %s is written in .npy format", path);
    }
    return CLI_SUCCESS;
}

cli_exit array_file_write(const char *path, tg_type type, const array_shape *shape,
                          const void *elements)
{
    const element_type *element = element_type_of(type);
    const bool is_safetensors = has_suffix(path, SAFETENSORS_SUFFIX);
    char header[SAFETENSORS_HEADER_SIZE]; /* The longer of the two. */
    (is_safetensors ? safetensors_format_header : npy_format_header)(element, shape, header);
    const text pieces[] = {{header, header + (is_safetensors ? sizeof header : NPY_HEADER_SIZE)},
                           {elements, (const char *)elements + shape_bytes(shape, element->size)}};
    return output_write(path, pieces, 2);
}
