/* Reads one tensor of a safetensors file: a 64-bit length, that much JSON, and then the data. */
#ifndef FEED_FORWARD_SAFETENSORS_H
#define FEED_FORWARD_SAFETENSORS_H

#include <stddef.h>

/* Returns the tensor PREFIX.NAME as f32, for free(), and its `rank` sides in `shape`. */
float *safetensors_read(const char *path, const char *prefix, const char *name, size_t rank,
                        size_t *shape);

#endif
