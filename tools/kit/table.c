#include "kit/table.h"

#include "bench/summary.h"
#include "cli/host.h"
#include "inspect/profile.h"
#include "kit/summary.h"

#include <ctype.h>
#include <string.h>

static const char start_marker[] = "<!-- scripts/adopt writes from here -->\n";
static const char end_marker[] = "<!-- to here -->";

static bool is_positive(const json_t *figure, const char *key)
{
    return member_number(figure, key) > 0;
}

void table_add_rows(measured_device *device, const json_t *record)
{
    FOR_EACH_IN (figure, record, "figures") {
        const char *request = member_text(figure, "request");
        const cli_text key =
            cli_format("%s %s %s %.*s %s", result_shape(figure, "x").string,
                       member_text(figure, "layout"), member_text(figure, "form"),
                       (int)strcspn(request, ":"), request, member_text(record, "variant"));
        if (member_flag(figure, "verified") && is_positive(figure, "gflops") &&
            is_positive(figure, "seconds") &&
            member_is(figure, "measured_on", device->measured_on)) {
            json_object_set(figure, "variant", json_object_get(record, "variant"));
            json_object_set(device->rows, key.string, figure);
        }
    }
}

/* A stranger's text stays text. */
static void write_text(FILE *to, const char *text)
{
    for (; *text != '\0'; text++) {
        const unsigned char byte = (unsigned char)*text;
        if (strchr("\\`*_[]<>|&#~$!@", byte) != NULL) {
            fputc('\\', to);
        }
        fputc(iscntrl(byte) ? ' ' : byte, to);
    }
}

/* Writes Markdown, with the next of the texts in the place of each '%'. */
static void write_filled(FILE *to, const char *markdown, const char *const *texts)
{
    for (; *markdown != '\0'; markdown++) {
        if (*markdown == '%') {
            write_text(to, *texts++);
        } else {
            fputc(*markdown, to);
        }
    }
}
#define WRITE(to, markdown, ...) write_filled(to, markdown, (const char *const[]){__VA_ARGS__})

static void write_ratio(FILE *to, const json_t *figure)
{
    const json_t *rival = result_rival(figure);
    const json_t *baseline = json_object_get(figure, "baseline");
    const json_t *other = rival ? rival : baseline;
    if (is_positive(other, "ratio")) {
        fprintf(to, "%.2f× %s", member_number(other, "ratio"), rival ? "" : "our ");
        write_text(to, member_text(other, rival ? "peer" : "name"));
    }
    if (rival != NULL) {
        WRITE(to, " %", member_text(json_object_get(figure, "peer"), "version"));
    }
}

static void write_row(FILE *to, const json_t *figure)
{
    const bool is_forced = strncmp(member_text(figure, "request"), "auto", strlen("auto")) != 0;
    const char *variant = member_text(figure, "variant");
    WRITE(to, "| % | %, % | %%%%", result_shape(figure, "×").string, member_text(figure, "form"),
          member_text(figure, "layout"), member_text(figure, "kernel"), is_forced ? ", forced" : "",
          variant[0] ? ", with " : "", variant);
    fprintf(to, " | %.4g | %.4g | ", member_number(figure, "seconds") * 1e3,
            member_number(figure, "gflops") * 1e-3);
    write_ratio(to, figure);
    fputs(" |\n", to);
}

void table_write(FILE *to, const measured_device *device)
{
    fputs("### ", to);
    if (strcmp(device->measured_on, MEASURED_ON_GPU) != 0) {
        WRITE(to, "Not a GPU, but a %: ", device->measured_on);
    }
    WRITE(to, "%, %\n\n", member_text(device->profile, "name"),
          member_is(device->profile, "backend", "cuda") ? "CUDA" : "Vulkan");
    WRITE(to, "From the GPU kit of version % on %, with the driver %.\n",
          member_text(device->run, "version"), member_text(device->run, "date"),
          member_text(device->profile, "driver"));
    FOR_EACH_KEY (key, device->left_out) {
        WRITE(to, "From the time that it failed (%), the kit left out %.\n",
              member_text(device->left_out, key), key);
    }
    fputs(
        "\n| M×N×K | Product | Kernel | Median ms | TFLOP/s | Speed |\n|---|---|---|---|---|---|\n",
        to);
    FOR_EACH_KEY (key, device->rows) {
        write_row(to, json_object_get(device->rows, key));
    }
    fputc('\n', to);
}

/* The first heading of a section that starts after `from`, or else `end`. */
static const char *next_section(const char *from, const char *end)
{
    const char *found = strstr(from, "\n### ");
    return found != NULL && found < end ? found + 1 : end;
}

cli_exit table_place(char **page, const measured_device *device)
{
    const char *start = strstr(*page, start_marker);
    const char *end = start ? strstr(start, end_marker) : NULL;
    if (end == NULL) {
        return CLI_REFUSE("docs/performance.md has lost the markers that the tables go between");
    }
    char *section = NULL;
    size_t size = 0;
    FILE *to = host_require(open_memstream(&section, &size));
    table_write(to, device);
    host_require(fclose(to) == 0 ? section : NULL);
    char *earlier = *page;
    to = host_require(open_memstream(page, &size));
    /* What comes before the first section says that there is none, and so goes. */
    fprintf(to, "%.*s%s\n", (int)(start - earlier), earlier, start_marker);
    const size_t heading = strcspn(section, "\n") + 1;
    for (const char *old = next_section(start, end); old < end; old = next_section(old, end)) {
        if (strncmp(old, section, heading) != 0) {
            fwrite(old, 1, (size_t)(next_section(old, end) - old), to);
        }
    }
    fprintf(to, "%s%s", section, end);
    free(section);
    free(earlier);
    return fclose(to) == 0 ? CLI_SUCCESS : CLI_FAIL("out of memory");
}
