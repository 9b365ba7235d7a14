/* Finds the machine's devices, and makes the processes that run on them. */
#ifndef TILEGEMM_KIT_DEVICES_H
#define TILEGEMM_KIT_DEVICES_H

#include "kit/kit.h"

/* Each backend is asked with the other hidden, so that a broken driver takes only its own devices.
 * A target is added for one of each GPU, and for a CPU only if there is no GPU. */
void devices_list_cuda(kit_run *run);
void devices_list_vulkan(kit_run *run);

/* Another target for the same device, with a record of its own. NULL if there is no room. */
target *devices_add_variant(kit_run *run, const target *base, const char *variant);

/* The process for `tilegemm SUBCOMMAND` on that target. */
job job_on(const kit_run *run, const target *on, const char *subcommand);

/* Runs one process, and returns the JSON that its output starts with, or NULL. */
json_t *job_ask(const kit_run *run, job *question);

#endif
