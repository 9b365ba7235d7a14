/* The bytes go to a draft in the same folder, which is renamed once they are on the disk. */
#include "files/output.h"

#include "cli/host.h"
#include "cli/host_files.h"
#include "files/input.h"

#include <errno.h>
#include <string.h>

/* These return 0 or an errno value. */
static int write_pieces(FILE *stream, const text *pieces, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        fwrite(pieces[i].begin, 1, text_size(pieces[i]), stream);
    }
    return !ferror(stream) && fflush(stream) == 0 ? 0 : errno;
}

static int write_stream(const char *path, const text *pieces, size_t count)
{
    /* Opened again, a file that stdout appends to would be written from its start. */
    if (output_is_stdout(path)) {
        return write_pieces(stdout, pieces, count);
    }
    FILE *stream = host_open(path, "wb");
    if (stream == NULL) {
        return errno;
    }
    const int error = write_pieces(stream, pieces, count);
    return fclose(stream) == 0 || error != 0 ? error : errno;
}

/* With no pieces, this only tries out the folder. */
static int write_draft(const char *path, const text *pieces, size_t count)
{
    host_draft draft;
    int error = host_start_draft(path, &draft);
    if (error == 0) {
        const int of_writing = write_pieces(draft.stream, pieces, count);
        error = host_finish_draft(&draft, of_writing == 0 && count > 0);
        error = of_writing != 0 ? of_writing : error;
    }
    return error;
}

/* Interruptions wait while a draft exists, so that even an interrupted command leaves none. */
static int replace_file(const char *path, const text *pieces, size_t count)
{
    const host_file_kind kind = host_file_at(path).kind;
    if (kind != HOST_ABSENT && kind != HOST_REGULAR) {
        return kind == HOST_FOLDER ? EISDIR : ENOTSUP;
    }
    /* A rename would replace a read-only file, which its owner meant to keep. */
    int error = kind == HOST_REGULAR ? host_check_writing(path) : 0;
    if (error == 0) {
        host_hold_interruptions();
        error = write_draft(path, pieces, count);
        host_release_interruptions();
    }
    return error;
}

static bool names_file(const char *path, host_file file)
{
    return path != NULL && host_is_same_file(host_file_at(path), file);
}

static bool names_stream(const char *path, FILE *stream)
{
    const host_file file = host_file_of(stream);
    return names_file(path, file) && !names_file("/dev/null", file);
}

bool output_is_stdout(const char *path)
{
    return names_stream(path, stdout);
}

bool output_is_stream(const char *path)
{
    return output_is_stdout(path) || host_file_at(path).kind == HOST_STREAM;
}

static cli_exit check_contents(const char *path, output_replaces *replaces)
{
    const host_file file = host_file_at(path);
    if (file.kind != HOST_REGULAR || file.size == 0) {
        return CLI_SUCCESS;
    }
    text contents = {NULL, NULL};
    CLI_TRY(input_map(path, &contents));
    const file_format format = format_of(contents);
    const bool may_go = format == FORMAT_OTHER || (replaces != NULL && replaces(format, contents));
    input_unmap(&contents);
    return may_go ? CLI_SUCCESS
                  : CLI_REFUSE("%s: is %s, and %s would be lost; write to another file", path,
                               format_name(format),
                               format == FORMAT_JSON ? "what it holds" : "the tensors in it");
}

cli_exit output_check(const char *path, output_replaces *replaces)
{
    if (!output_is_stdout(path)) {
        if (names_stream(path, stderr)) {
            return CLI_REFUSE("%s: is where messages go; write to another file", path);
        }
        const int error =
            output_is_stream(path) ? host_check_writing(path) : replace_file(path, NULL, 0);
        if (error != 0) {
            return CLI_REFUSE("%s: cannot be written: %s", path, strerror(error));
        }
    }
    return check_contents(path, replaces);
}

cli_exit output_check_apart(const char *path, const char *input)
{
    const host_file file = input != NULL ? host_file_at(input) : (host_file){0};
    if (file.kind == HOST_REGULAR && names_file(path, file)) {
        return CLI_REFUSE("%s: is also the input %s, which would be lost; write to another file",
                          path, input);
    }
    return CLI_SUCCESS;
}

cli_exit output_write(const char *path, const text *pieces, size_t count)
{
    const int error = output_is_stream(path) ? write_stream(path, pieces, count)
                                             : replace_file(path, pieces, count);
    if (error != 0) {
        return CLI_FAIL("%s: writing failed: %s", path, strerror(error));
    }
    return CLI_SUCCESS;
}

void output_write_if_possible(const char *path, text contents)
{
    (void)replace_file(path, &contents, 1);
}
