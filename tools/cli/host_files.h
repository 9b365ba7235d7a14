/* What the tools ask of the machine's files, beyond ISO C. Paths are UTF-8, and on every system
 * /dev/stdin, /dev/stdout, /dev/stderr and /dev/null are what they are on Linux. A function that
 * returns an int gives 0 or an errno value. */
#ifndef TILEGEMM_CLI_HOST_FILES_H
#define TILEGEMM_CLI_HOST_FILES_H

#include "cli/report.h"

#include <stdbool.h>
#include <stdio.h>

typedef enum host_file_kind {
    HOST_ABSENT,
    HOST_REGULAR,
    HOST_FOLDER,
    HOST_STREAM, /* A pipe, a terminal or a device like them. */
    HOST_OTHER
} host_file_kind;

typedef struct host_file {
    host_file_kind kind;
    int error;               /* Why it is absent. */
    uint64_t size;           /* Bytes, of a regular file. */
    uint64_t volume, number; /* The same by any of its names. */
} host_file;

/* Follows links. */
host_file host_file_at(const char *path);
/* What stdout or stderr writes to. */
host_file host_file_of(FILE *stream);

static inline bool host_is_same_file(host_file a, host_file b)
{
    return a.kind != HOST_ABSENT && a.kind == b.kind && a.volume == b.volume &&
           a.number == b.number;
}

/* Where the last name of a path starts. */
const char *host_base_name(const char *path);

/* As fopen, for "rb" or "wb". */
FILE *host_open(const char *path, const char *mode);
/* Whether this user may write to what is there. */
int host_check_writing(const char *path);

/* Maps the first `size` bytes of a regular file. They must not be read once a draft replaces it. */
int host_map(const char *path, size_t size, const char **bytes);
void host_unmap(const char *bytes, size_t size);

/* A new file in the folder of another, whose place and permissions it is to take. */
typedef struct host_draft {
    FILE *stream;
    char path[CLI_PATH_SIZE + sizeof ".tilegemm-12345678"];
    char target[CLI_PATH_SIZE]; /* With links followed. */
} host_draft;

/* `path` is absent, or a regular file. Finish the draft if this succeeds. */
int host_start_draft(const char *path, host_draft *draft);
/* Closes the stream. With `keep`, puts its bytes on the disk and then in the target's place, in one
 * step. No draft remains either way. */
int host_finish_draft(host_draft *draft, bool keep);

/* As open_memstream and its fclose. The caller frees `*bytes`, whatever the outcome. */
FILE *host_open_memory(char **bytes, size_t *size);
int host_close_memory(FILE *stream, char **bytes, size_t *size);

int host_make_folder(const char *path, bool is_private);
/* Where this user's programs keep what they can make again, or "". It may not exist yet. */
cli_text host_cache_folder(void);

/* Waits until no other process has locked the folder of a file, where the system allows that. */
intptr_t host_lock_folder_of(const char *path);
void host_unlock_folder(intptr_t lock);

#endif
