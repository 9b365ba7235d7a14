#include "tools/files/fixtures.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { TEXT_SIZE = 8192 };

static char scratch_folder[32];
static FILE *captured;
static int real_stderr;

int enter_scratch_folder(void **state)
{
    (void)state;
    snprintf(scratch_folder, sizeof scratch_folder, "scratch-XXXXXX");
    return mkdtemp(scratch_folder) != NULL ? chdir(scratch_folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

int leave_scratch_folder(void **state)
{
    (void)state;
    return chdir("..") == 0 ? nftw(scratch_folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS) : -1;
}

size_t count_scratch_files(void)
{
    struct dirent **entries = NULL;
    const int count = scandir(".", &entries, NULL, NULL);
    assert_true(count >= 2);
    for (int i = 0; i < count; i++) {
        free(entries[i]);
    }
    free(entries);
    return (size_t)count - 2; /* All but "." and "..". */
}

void write_file(const char *path, const void *bytes, size_t size)
{
    const int file = creat(path, 0666);
    assert_true(file >= 0 && write(file, bytes, size) == (ssize_t)size && close(file) == 0);
}

static const char *read_start(int file, char contents[TEXT_SIZE])
{
    memset(contents, 0, TEXT_SIZE);
    assert_true(file >= 0 && pread(file, contents, TEXT_SIZE - 1, 0) >= 0);
    return contents;
}

const char *read_file(const char *path)
{
    static char contents[TEXT_SIZE];
    const int file = open(path, O_RDONLY);
    read_start(file, contents);
    assert_true(file >= 0 && close(file) == 0);
    return contents;
}

char *exact_copy(const void *bytes, size_t size)
{
    char *copy = malloc(size != 0 ? size : 1);
    if (copy == NULL) {
        abort();
    }
    return memcpy(copy, bytes, size);
}

static text join(text magic, size_t length_size, const char *header, const void *data, size_t size)
{
    static char contents[1 << 17];
    const size_t header_size = strlen(header);
    assert_true(text_size(magic) + length_size + header_size + size < sizeof contents);
    memset(contents, 0, sizeof contents);
    memcpy(contents, magic.begin, text_size(magic));
    char *next = contents + text_size(magic);
    for (size_t i = 0; i < length_size; i++) {
        *next++ = (char)(header_size >> (8 * i));
    }
    next = stpcpy(next, header);
    if (data != NULL) {
        memcpy(next, data, size);
    }
    return (text){contents, next + size};
}

text npy_contents(int version, const char *header, const void *data, size_t size)
{
    char magic[] = "\x93NUMPY?";
    magic[6] = (char)version;
    return join((text){magic, magic + sizeof magic}, version == 1 ? 2 : 4, header, data, size);
}

text safetensors_contents(const char *header, const void *data, size_t size)
{
    return join(text_of(""), 8, header, data, size);
}

void write_contents(const char *path, text contents)
{
    write_file(path, contents.begin, text_size(contents));
}

void write_npy(const char *path, const char *descr, char order, const char *shape, const void *data,
               size_t size)
{
    char header[128];
    snprintf(header, sizeof header, "{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", descr,
             order == 'F' ? "True" : "False", shape);
    write_contents(path, npy_contents(1, header, data, size));
}

void begin_capture(void)
{
    captured = tmpfile();
    real_stderr = dup(STDERR_FILENO);
    assert_true(captured != NULL && dup2(fileno(captured), STDERR_FILENO) >= 0);
}

const char *end_capture(void)
{
    static char contents[TEXT_SIZE];
    assert_true(dup2(real_stderr, STDERR_FILENO) >= 0 && close(real_stderr) == 0);
    read_start(fileno(captured), contents);
    fclose(captured);
    return contents;
}
