/* What the simulated libcuda.so.1 exports besides the CUDA driver API. See docs/simulator.md. */
#ifndef TG_SIMULATOR_H
#define TG_SIMULATOR_H

#include <stdint.h>

/* Why a module was refused or a kernel was stopped. */
typedef struct tg_simulator_report {
    const char *kind; /* Such as "deadlock"; NULL if nothing is wrong. */
    uint32_t line;    /* Of the PTX, from 1. */
    uint32_t block[3], thread[3];
    char message[512];
} tg_simulator_report;

typedef struct tg_simulator_counters {
    uint64_t blocks;
    uint64_t bulk_loads, multicast_loads, bulk_stores; /* Instructions, not receivers. */
    uint64_t mmas, wgmmas;
    uint64_t overlapped_wgmma_waits; /* Waits that left a group in flight. */
} tg_simulator_counters;

/* The report of the last module load or kernel run in this process. */
__attribute__((visibility("default"))) tg_simulator_report tg_simulator_last_report(void);

/* The counters of the last kernel run in this process. */
__attribute__((visibility("default"))) tg_simulator_counters tg_simulator_last_counters(void);

#endif
