/* One run of the GPU kit. It never opens a device itself: all that can fail is a process of the
 * command's. docs/gpu-kit.md describes it. */
#ifndef TILEGEMM_KIT_KIT_H
#define TILEGEMM_KIT_KIT_H

#include "kit/target.h"

#include <regex.h>

enum { MAX_TARGETS = 32, MAX_JOBS = 8 };

/* What scripts/kit/run found on the machine, and what the user asked for. */
typedef struct kit_setup {
    const char *results, *command, *version;
    bool is_mock, is_rebuilt, has_nvidia_driver;
    int64_t cores, seconds, patience;
    word_list vulkan_drivers;   /* Files to try if the loader finds no GPU. */
    word_list cublaslt_folders; /* Best first. */
    const char *ggml_folder, *sanitizer;
    const char *newer_library, *newer_ptxas; /* A folder with a libtilegemm, and what made it. */
    const char *ptx_library;                 /* One whose kernels are all compressed PTX. */
    const char *device_pattern, *kernel_pattern, *shapes, *options, *check_options;
} kit_setup;

typedef struct kit_run {
    kit_setup setup;
    regex_t wanted_devices, wanted_kernels;
    double deadline; /* Of the present step, or of the present device's share of it. */
    const char *step;

    target targets[MAX_TARGETS];
    int target_count;
    bool has_listed_vulkan;
    const char *vulkan_driver; /* The one of setup.vulkan_drivers that is used, or NULL. */

    json_t *summary; /* All of summary.json. */
    json_t *record;  /* This run's part of it. */
    FILE *notes, *benchmarks;
} kit_run;

static inline bool has_time(const kit_run *run)
{
    return jobs_clock() < run->deadline && !host_interruption();
}

#endif
