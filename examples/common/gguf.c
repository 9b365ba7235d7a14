/* A file has a header, its metadata, a description of each tensor, padding, and the tensors. */
#include "gguf.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_SIZE = 256, MAX_ENTRIES = 1 << 16, MAX_SIDE = 1 << 20, USUAL_ALIGNMENT = 32 };
enum { VALUE_U32 = 4, VALUE_F32 = 6, VALUE_STRING = 8, VALUE_ARRAY = 9 };

/* An item of metadata, or a tensor. */
typedef struct entry {
    char name[NAME_SIZE];
    double number;
    uint64_t type, offset, rank, sides[2]; /* K, then N. */
} entry;

struct gguf_file {
    const char *path;
    FILE *stream; /* While the header is read. */
    entry *entries;
    uint64_t count, data_start;
};

/* By GGUF's number: those that tg_weights_import takes. */
static const struct {
    const char *name;
    uint32_t codes, bytes; /* In a block. */
} types[] = {
    [0] = {"f32", 1, 4},       [1] = {"f16", 1, 2},         [2] = {"q4_0", 32, 18},
    [3] = {"q4_1", 32, 20},    [6] = {"q5_0", 32, 22},      [7] = {"q5_1", 32, 24},
    [8] = {"q8_0", 32, 34},    [10] = {"q2_k", 256, 84},    [11] = {"q3_k", 256, 110},
    [12] = {"q4_k", 256, 144}, [13] = {"q5_k", 256, 176},   [14] = {"q6_k", 256, 210},
    [20] = {"iq4_nl", 32, 18}, [23] = {"iq4_xs", 256, 136}, [30] = {"bf16", 1, 2},
    [39] = {"mxfp4", 32, 17},  [40] = {"nvfp4", 64, 36},
};

static void take(const gguf_file *file, void *to, size_t size)
{
    if (fread(to, 1, size, file->stream) != size) {
        fail("%s is cut short", file->path);
    }
}

static uint64_t take_number(const gguf_file *file, size_t size)
{
    uint64_t number = 0; /* Little-endian, like every GPU's host. */
    take(file, &number, size);
    return number;
}

/* Keeps as much as fits. */
static void take_string(const gguf_file *file, char to[NAME_SIZE])
{
    const uint64_t length = take_number(file, sizeof(uint64_t));
    memset(to, 0, NAME_SIZE);
    take(file, to, length < NAME_SIZE ? length : NAME_SIZE - 1);
    for (uint64_t i = NAME_SIZE - 1; i < length; i++) {
        take_number(file, 1);
    }
}

static void take_metadata(const gguf_file *file, entry *item)
{
    static const uint8_t sizes[] = {1, 1, 2, 2, 4, 4, 4, 1, [10] = 8, 8, 8};
    uint64_t type = take_number(file, sizeof(uint32_t));
    uint64_t count = 1;
    if (type == VALUE_ARRAY) {
        type = take_number(file, sizeof(uint32_t));
        count = take_number(file, sizeof(uint64_t));
    }
    if (type >= sizeof sizes || type == VALUE_ARRAY) {
        fail("%s has a type of metadata that this example does not read", file->path);
    }
    for (uint64_t i = 0; i < count; i++) {
        if (type == VALUE_STRING) {
            take_string(file, (char[NAME_SIZE]){""});
            continue;
        }
        const union {
            uint32_t bits;
            float real;
        } value = {(uint32_t)take_number(file, sizes[type])};
        if (count == 1 && (type == VALUE_U32 || type == VALUE_F32)) {
            item->number = type == VALUE_U32 ? (double)value.bits : value.real;
        }
    }
}

static void take_description(const gguf_file *file, entry *tensor)
{
    tensor->rank = take_number(file, sizeof(uint32_t));
    tensor->sides[1] = 1;
    for (uint64_t axis = 0; axis < tensor->rank; axis++) {
        tensor->sides[axis > 0] = take_number(file, sizeof(uint64_t));
    }
    tensor->type = take_number(file, sizeof(uint32_t));
    tensor->offset = take_number(file, sizeof(uint64_t));
}

gguf_file *gguf_open(const char *path)
{
    gguf_file *file = allocate(1, sizeof *file);
    *file = (gguf_file){.path = path, .stream = fopen(path, "rb")};
    if (file->stream == NULL) {
        fail("cannot open %s", path);
    }
    char start[8];
    take(file, start, sizeof start);
    const uint64_t tensors = take_number(file, sizeof(uint64_t));
    const uint64_t items = take_number(file, sizeof(uint64_t));
    if (memcmp(start, "GGUF\3\0\0\0", sizeof start) != 0 || tensors > MAX_ENTRIES ||
        items > MAX_ENTRIES) {
        fail("%s is not a little-endian GGUF file of version 3", path);
    }
    file->count = items + tensors;
    file->entries = allocate(file->count, sizeof(entry));
    for (uint64_t i = 0; i < file->count; i++) {
        take_string(file, file->entries[i].name);
        file->entries[i].number = NAN;
        (i < items ? take_metadata : take_description)(file, &file->entries[i]);
    }
    const double alignment = gguf_number(file, "general.alignment", USUAL_ALIGNMENT);
    if (alignment < 1 || alignment > MAX_SIDE) {
        fail("%s has an alignment of %g", path, alignment);
    }
    file->data_start = (uint64_t)(ceil((double)ftell(file->stream) / alignment) * alignment);
    fclose(file->stream);
    return file;
}

void gguf_close(gguf_file *file)
{
    free(file->entries);
    free(file);
}

static const entry *find(const gguf_file *file, const char *name)
{
    for (uint64_t i = 0; i < file->count; i++) {
        if (strcmp(file->entries[i].name, name) == 0) {
            return &file->entries[i];
        }
    }
    return NULL;
}

bool gguf_has(const gguf_file *file, const char *name)
{
    return find(file, name) != NULL;
}

double gguf_number(const gguf_file *file, const char *name, double otherwise)
{
    const entry *item = find(file, name);
    const double number = item != NULL ? item->number : otherwise;
    if (isnan(number)) {
        fail("%s has no number named %s", file->path, name);
    }
    return number;
}

tg_weights_source gguf_read(const gguf_file *file, const char *name)
{
    const entry *tensor = find(file, name);
    if (tensor == NULL) {
        fail("%s has no tensor named %s", file->path, name);
    }
    const uint64_t k = tensor->sides[0];
    const uint64_t n = tensor->sides[1];
    if (tensor->rank > 2 || k < 1 || k > MAX_SIDE || n < 1 || n > MAX_SIDE) {
        fail("%s must have rank 1 or 2, and sides from 1 to %d", name, MAX_SIDE);
    }
    if (tensor->type >= sizeof types / sizeof *types || types[tensor->type].name == NULL) {
        fail("%s has GGUF's type %u, which cannot be imported", name, (unsigned)tensor->type);
    }
    size_t size = n * (k / types[tensor->type].codes) * types[tensor->type].bytes;
    tg_weights_source source = TG_WEIGHTS_SOURCE_INIT;
    source.format = types[tensor->type].name;
    source.k = (int64_t)k;
    source.n = (int64_t)n;
    source.codes.start = read_file(file->path, file->data_start + tensor->offset, &size);
    source.codes.size = size;
    return source;
}
