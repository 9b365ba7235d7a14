/* Reads the numbers and the matrices of a little-endian GGUF file. */
#ifndef EXAMPLES_GGUF_H
#define EXAMPLES_GGUF_H

#include "support.h"

#include <stdbool.h>

typedef struct gguf_file gguf_file;

/* Reads only the header. The file keeps `path`. */
gguf_file *gguf_open(const char *path);
void gguf_close(gguf_file *file);

/* Whether a tensor or an item of metadata has that name. */
bool gguf_has(const gguf_file *file, const char *name);

/* An item of metadata that is a uint32 or an f32. If there is none, `otherwise` must not be NaN. */
double gguf_number(const gguf_file *file, const char *name, double otherwise);

/* A tensor of N rows of K, where a vector is one row. The caller frees its codes. */
tg_weights_source gguf_read(const gguf_file *file, const char *name);

#endif
