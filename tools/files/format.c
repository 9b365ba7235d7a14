#include "files/format.h"

#include "files/npy.h"

#include <string.h>

#define JSON_BLANKS " \t\r\n"

static const struct {
    const char *name;
    const char *pattern; /* Of the first bytes: ? is any, and [ ] holds bytes and ranges. */
} formats[] = {
    [FORMAT_OTHER] = {"in no known format", NULL},
    [FORMAT_NPY] = {"a .npy file", NPY_MAGIC ""},
    [FORMAT_SAFETENSORS] = {"a safetensors file", NULL},
    [FORMAT_JSON] = {"JSON, as saved results, tunings and checkpoints' indexes are", NULL},
    [FORMAT_ZIP] = {"a zip archive, as .npz and PyTorch files are", "PK\3\4"},
    /* From protocol 2 on, it starts by naming its protocol. */
    [FORMAT_PICKLE] = {"a pickle, as old PyTorch files are", "\x80[\2-\5]"},
    [FORMAT_GGUF] = {"a GGUF file", "GGUF"},
    [FORMAT_HDF5] = {"an HDF5 file", "\x89HDF"},
    [FORMAT_TFLITE] = {"a TensorFlow Lite model", "????TFL3"},
    /* Protobuf: the IR version, and then the tag of the producer, graph or operator sets. */
    [FORMAT_ONNX] = {"an ONNX model", "\x08?[\x12\x3A\x42]?"},
    /* A map of under 16 entries, whose first key is a string of under 32 bytes. */
    [FORMAT_MESSAGEPACK] = {"MessagePack, as Flax's checkpoints are", "[\x80-\x8F][\xA0-\xBF]??"},
    [FORMAT_LFS_POINTER] = {"a Git LFS pointer", "version https://git-lfs"},
};

static bool opens_object(text contents)
{
    text_skip(&contents, JSON_BLANKS);
    return text_take(&contents, "{");
}

/* It has no magic, but starts with a modest 64-bit length and then a JSON object. */
static bool is_safetensors(text contents)
{
    uint64_t length = 0;
    return text_take_little_endian(&contents, sizeof length, &length) && length <= UINT32_MAX &&
           opens_object(contents);
}

/* Whether a set, which starts after its bracket, has that byte. */
static bool has_byte(const unsigned char *set, unsigned char byte)
{
    for (; *set != ']'; set++) {
        if (*set == '-' ? set[-1] <= byte && byte <= set[1] : *set == byte) {
            return true;
        }
    }
    return false;
}

static bool starts_with(text contents, const char *pattern)
{
    for (const char *at = contents.begin; *pattern != '\0'; at++, pattern++) {
        if (at == contents.end) {
            return false;
        }
        if (*pattern == '[') {
            if (!has_byte((const unsigned char *)pattern + 1, (unsigned char)*at)) {
                return false;
            }
            pattern = strchr(pattern, ']');
        } else if (*pattern != '?' && *pattern != *at) {
            return false;
        }
    }
    return true;
}

file_format format_of(text contents)
{
    if (is_safetensors(contents)) { /* First, because its length may spell a short magic. */
        return FORMAT_SAFETENSORS;
    }
    const text whole = contents;
    text_take(&contents, BYTE_ORDER_MARK);
    if (opens_object(contents)) {
        return FORMAT_JSON;
    }
    for (file_format format = 0; format < sizeof formats / sizeof *formats; format++) {
        if (formats[format].pattern != NULL && starts_with(whole, formats[format].pattern)) {
            return format;
        }
    }
    return FORMAT_OTHER;
}

const char *format_name(file_format format)
{
    return formats[format].name;
}
