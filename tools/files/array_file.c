#include "files/array_file.h"

#include "files/npy.h"
#include "files/output.h"
#include "files/safetensors.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SAFETENSORS_SUFFIX ".safetensors"

static bool has_suffix(const char *path, const char *suffix)
{
    return strlen(path) >= strlen(suffix) &&
           strcasecmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

/* The path is the longest part of the operand, up to a colon or its end, that names a file. Returns
 * the tensor's name, or NULL where there is none. */
static const char *split_operand(const char *operand, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s", operand);
    for (struct stat status; stat(path, &status) != 0 || S_ISDIR(status.st_mode);) {
        char *colon = strrchr(path, ':');
        if (colon == NULL) { /* There is no such file. Report the likeliest spelling of it. */
            const char *suffix = strstr(operand, SAFETENSORS_SUFFIX ":");
            const size_t size = suffix != NULL
                                    ? (size_t)(suffix - operand) + strlen(SAFETENSORS_SUFFIX)
                                    : strlen(operand);
            snprintf(path, PATH_MAX, "%.*s", (int)size, operand);
            return NULL;
        }
        *colon = '\0';
    }
    const char *rest = operand + strlen(path);
    return *rest == ':' ? rest + 1 : NULL;
}

static cli_exit map_descriptor(const char *path, int descriptor, array_file *file)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0) {
        return CLI_REFUSE("%s: %s", path, strerror(errno));
    }
    if (!S_ISREG(status.st_mode)) {
        return CLI_REFUSE("%s: is a %s, not a file", path,
                          S_ISDIR(status.st_mode) ? "folder" : "pipe or device");
    }
    if (status.st_size == 0) {
        return CLI_REFUSE("%s: truncated: the file is empty", path);
    }
    void *mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (mapping == MAP_FAILED) {
        return CLI_REFUSE("%s: cannot be mapped: %s", path, strerror(errno));
    }
    file->mapping = mapping;
    file->mapping_size = (size_t)status.st_size;
    return CLI_SUCCESS;
}

static cli_exit map_file(const char *path, array_file *file)
{
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK); /* A pipe must not make us wait. */
    if (descriptor < 0) {
        return CLI_REFUSE("%s: %s", path, strerror(errno));
    }
    const cli_exit status = map_descriptor(path, descriptor, file);
    close(descriptor);
    return status;
}

static bool starts_with(text contents, const char *prefix)
{
    return text_take(&contents, prefix);
}

cli_exit array_file_open(const char *operand, array_file *file)
{
    *file = (array_file){.array.name = operand};
    char path[PATH_MAX];
    const char *tensor = split_operand(operand, path);
    CLI_TRY(map_file(path, file));
    const text contents = {file->mapping, (const char *)file->mapping + file->mapping_size};

    if (starts_with(contents, "version https://git-lfs")) {
        return CLI_REFUSE("%s: is a Git LFS pointer; 'git lfs pull' fetches the data", path);
    }
    if (starts_with(contents, "PK\3\4")) {
        return CLI_REFUSE("%s: is a zip archive, as .npz and PyTorch files are; save the array as "
                          ".npy or safetensors",
                          path);
    }
    const bool is_npy = starts_with(contents, NPY_MAGIC);
    if (is_npy && tensor != NULL) {
        return CLI_REFUSE("%s: a .npy file has no named tensors; leave out ':%s'", path, tensor);
    }
    if (!is_npy && (tensor != NULL || has_suffix(path, SAFETENSORS_SUFFIX))) {
        return safetensors_parse(operand, contents, tensor, &file->array);
    }
    return npy_parse(operand, contents, &file->array);
}

void array_file_close(array_file *file)
{
    if (file->mapping != NULL) {
        munmap(file->mapping, file->mapping_size);
    }
    *file = (array_file){.mapping = NULL};
}

cli_exit array_file_check_output(const char *path, tg_type type)
{
    if (has_suffix(path, SAFETENSORS_SUFFIX)) {
        return output_check(path);
    }
    if (strstr(base_name(path), SAFETENSORS_SUFFIX ":") != NULL) {
        return CLI_REFUSE(
            "%s: an output takes no tensor name; it is a whole file, whose one tensor "
            "is '" SAFETENSORS_OUTPUT_TENSOR "'",
            path);
    }
    if (element_type_of(type)->npy_name == NULL) {
        return CLI_REFUSE("%s: .npy cannot hold %s; write to FILE.safetensors", path,
                          tg_type_name(type));
    }
    CLI_TRY(output_check(path));
    if (!has_suffix(path, ".npy") && !output_is_stream(path)) {
        cli_say("note: %s is written in .npy format", path);
    }
    return CLI_SUCCESS;
}

cli_exit array_file_write(const char *path, tg_type type, const array_shape *shape,
                          const void *elements)
{
    const element_type *element = element_type_of(type);
    char npy[NPY_HEADER_SIZE];
    char safetensors[SAFETENSORS_HEADER_SIZE];
    text header = {npy, npy + sizeof npy};
    if (has_suffix(path, SAFETENSORS_SUFFIX)) {
        CLI_TRY(safetensors_format_header(element, shape, safetensors));
        header = (text){safetensors, safetensors + sizeof safetensors};
    } else {
        npy_format_header(element, shape, npy);
    }
    const text pieces[] = {header,
                           {elements, (const char *)elements + shape_bytes(shape, element->size)}};
    return output_write(path, pieces, 2);
}
