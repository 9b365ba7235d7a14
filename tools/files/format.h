/* What a file is, by its first bytes. A name proves nothing, least of all a link's. */
#ifndef TILEGEMM_FILES_FORMAT_H
#define TILEGEMM_FILES_FORMAT_H

#include "files/text.h"

typedef enum file_format {
    FORMAT_OTHER,
    FORMAT_NPY,
    FORMAT_SAFETENSORS,
    FORMAT_JSON,
    FORMAT_GGUF,
    /* These hold tensors, or stand for some, and cannot be read. */
    FORMAT_ZIP,
    FORMAT_PICKLE,
    FORMAT_HDF5,
    FORMAT_TFLITE,
    FORMAT_ONNX,
    FORMAT_MESSAGEPACK,
    FORMAT_LFS_POINTER
} file_format;

file_format format_of(text contents);

/* To follow "is", as in "a .npy file". */
const char *format_name(file_format format);

#endif
