#include "files/format.h"

#include "files/npy.h"

#define JSON_BLANKS " \t\r\n"

static const struct {
    const char *name;
    const char *magic;
} formats[] = {
    [FORMAT_OTHER] = {"in no known format", NULL},
    [FORMAT_NPY] = {"a .npy file", NPY_MAGIC},
    [FORMAT_SAFETENSORS] = {"a safetensors file", NULL},
    [FORMAT_JSON] = {"JSON, as saved results, tunings and checkpoints' indexes are", NULL},
    [FORMAT_ZIP] = {"a zip archive, as .npz and PyTorch files are", "PK\3\4"},
    [FORMAT_PICKLE] = {"a pickle, as old PyTorch files are", NULL},
    [FORMAT_GGUF] = {"a GGUF file", "GGUF"},
    [FORMAT_HDF5] = {"an HDF5 file", "\x89HDF"},
    [FORMAT_ONNX] = {"an ONNX model", NULL},
    [FORMAT_MESSAGEPACK] = {"MessagePack, as Flax's checkpoints are", NULL},
    [FORMAT_TFLITE] = {"a TensorFlow Lite model", NULL},
    [FORMAT_LFS_POINTER] = {"a Git LFS pointer", "version https://git-lfs"},
};

/* It has no magic, but starts with a modest 64-bit length and then a JSON object. */
static bool is_safetensors(text contents)
{
    uint64_t length = 0;
    if (!text_take_little_endian(&contents, sizeof length, &length) || length > UINT32_MAX) {
        return false;
    }
    text_skip(&contents, JSON_BLANKS);
    return text_take(&contents, "{");
}

/* From protocol 2 on, it starts by naming its protocol. */
static bool is_pickle(text contents)
{
    enum { FIRST_PROTOCOL = 2, LAST_PROTOCOL = 5 };
    return text_take(&contents, "\x80") && text_size(contents) != 0 &&
           *contents.begin >= FIRST_PROTOCOL && *contents.begin <= LAST_PROTOCOL;
}

/* These have no magic at their start, and are known by their first few bytes. */
static file_format model_format_of(text contents)
{
    enum {
        TFLITE_MAGIC_AT = 4,
        /* Protobuf's tags for a model's IR version, and for the fields that may come next. */
        IR_VERSION = 0x08,
        PRODUCER = 0x12,
        GRAPH = 0x3A,
        OPERATOR_SETS = 0x42,
        /* MessagePack's prefixes for a map of under 16 entries, and a string of under 32 bytes. */
        SHORT_MAP = 0x8,
        SHORT_STRING = 0x5
    };
    if (text_size(contents) < TFLITE_MAGIC_AT) {
        return FORMAT_OTHER;
    }
    const unsigned char *bytes = (const unsigned char *)contents.begin;
    if (text_take(&(text){contents.begin + TFLITE_MAGIC_AT, contents.end}, "TFL3")) {
        return FORMAT_TFLITE;
    }
    if (bytes[0] == IR_VERSION &&
        (bytes[2] == PRODUCER || bytes[2] == GRAPH || bytes[2] == OPERATOR_SETS)) {
        return FORMAT_ONNX;
    }
    return bytes[0] >> 4 == SHORT_MAP && bytes[1] >> 5 == SHORT_STRING ? FORMAT_MESSAGEPACK
                                                                       : FORMAT_OTHER;
}

file_format format_of(text contents)
{
    if (is_safetensors(contents)) { /* First, because its length may spell a short magic. */
        return FORMAT_SAFETENSORS;
    }
    if (is_pickle(contents)) {
        return FORMAT_PICKLE;
    }
    for (file_format format = 0; format < sizeof formats / sizeof *formats; format++) {
        if (formats[format].magic != NULL && text_take(&contents, formats[format].magic)) {
            return format;
        }
    }
    const file_format model = model_format_of(contents);
    text_take(&contents, BYTE_ORDER_MARK);
    text_skip(&contents, JSON_BLANKS);
    return text_take(&contents, "{") ? FORMAT_JSON : model;
}

const char *format_name(file_format format)
{
    return formats[format].name;
}
