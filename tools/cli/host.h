/* What the tools ask of the machine that they run on, apart from its files. Each operating system
 * has one source file, for this header and host_files.h. */
#ifndef TILEGEMM_CLI_HOST_H
#define TILEGEMM_CLI_HOST_H

#include <stdbool.h>
#include <stdlib.h>

/* The files of NVIDIA's driver and of the peers, newest first. */
#ifdef _WIN32
#define HOST_CUDA_DRIVER "nvcuda.dll"
#define HOST_CUBLASLT_NAMES "cublasLt64_13.dll", "cublasLt64_12.dll"
#define HOST_GGML_NAMES "ggml-vulkan.dll"
#else
#define HOST_CUDA_DRIVER "libcuda.so.1"
#define HOST_CUBLASLT_NAMES "libcublasLt.so.13", "libcublasLt.so.12"
#define HOST_GGML_NAMES "libggml-vulkan.so"
#endif

/* Returns `memory`, or ends the program if it is NULL. This is for a tool's own bookkeeping; memory
 * whose size the user chose deserves a refusal that names what needed it. */
void *host_require(void *memory);

/* Under that rule: zeroed memory, and more room for an array. Release them with free. */
void *host_allocate(size_t count, size_t size);
void *host_resize(void *array, size_t count, size_t size);

/* Room for one more element, in an array of `count` that only this has ever made or grown. */
void *host_grow(void *array, size_t count, size_t size);

/* Puts Jansson under that rule too, so that no document is quietly left incomplete. Each program
 * calls it first. */
void host_require_json_memory(void);

/* Has the standard streams pass bytes unchanged, and the console show UTF-8 and send its
 * interruptions here. The command calls it first. */
void host_prepare_streams(void);
bool host_messages_reach_terminal(void);

double host_memory_bytes(void);

/* Of the environment. NULL removes it. */
void host_set_variable(const char *name, const char *value);

/* Runs `work` to its end, on a core only while nothing else wants that. False if it cannot. */
bool host_run_when_idle(void (*work)(void *), void *argument);

/* Opens a shared library for the rest of the process's life. On failure returns NULL, and points
 * `reason` at text that lasts until the next call. */
void *host_open_library(const char *path, const char **reason);
/* Looks in the library and in those that it needs, and stores the address, or NULL. */
bool host_find_function(void *library, const char *name, void *function_pointer);

/* By a monotonic clock. */
double host_seconds(void);

/* Has SIGINT, SIGTERM and SIGHUP noted, unless they are ignored. With `only_once`, a second one
 * ends the process. */
void host_catch_interruptions(bool only_once);

/* The signal that was last noted, or 0. */
int host_interruption(void);
/* Ends the process as that signal would have, had it not been caught only once. */
void host_end_as_interrupted(void);

/* Interruptions that arrive between the two calls take effect at the second. They do not nest. */
void host_hold_interruptions(void);
void host_release_interruptions(void);

#endif
