/* The argument of the kernel that performs one transfer. */
#ifndef TG_SIMULATOR_TRANSFER_JOB_H
#define TG_SIMULATOR_TRANSFER_JOB_H

#include <stdint.h>

enum { IMAGE_BYTES = 16384 };

typedef struct transfer_job {
    uint64_t images; /* Each block's shared memory, read before the transfer and written after. */
    uint32_t buffer_offset, expected_bytes;
    uint32_t receivers; /* A bit for each block that waits for a load. */
    uint32_t target;    /* The block whose buffer the instruction names. */
    int32_t coordinates[5];
    uint16_t offsets[3];
} transfer_job;

#endif
