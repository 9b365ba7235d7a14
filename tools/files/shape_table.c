#include "files/shape_table.h"

#include "files/cells.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define ABSENT SIZE_MAX

enum { FIELD_M, FIELD_N, FIELD_K, FIELD_TRANS_A, FIELD_TRANS_B, FIELD_COUNT };
enum { MAX_LINES_ABOVE_HEADER = 200 };

static const struct {
    const char *name;
    const char *words[2];
} fields[FIELD_COUNT] = {
    {"m", {"m"}},
    {"n", {"n"}},
    {"k", {"k"}},
    {"trans_a", {"transa", "transposea"}},
    {"trans_b", {"transb", "transposeb"}},
};

typedef struct header {
    size_t column_of[FIELD_COUNT];
    size_t width;
    const char *repeated; /* A field that heads two columns, or NULL. */
} header;

typedef struct table_parser {
    const char *name;
    cell_reader reader;
    header header;
    shape_row *rows;
    size_t count, capacity;
} table_parser;

static bool names_field(text cell, size_t field)
{
    const char *const *words = fields[field].words;
    return cell_is_word(cell, words[0]) || (words[1] != NULL && cell_is_word(cell, words[1]));
}

/* Takes the next row only if it is a header. */
static bool take_header(table_parser *table)
{
    header found = {.column_of = {ABSENT, ABSENT, ABSENT, ABSENT, ABSENT}};
    cell_reader reader = table->reader;
    text_take(&reader.rest, BYTE_ORDER_MARK); /* Files that were joined have one each. */
    text_take(&reader.rest, "#");
    size_t column = 0;
    for (bool more = true; more; column++) {
        text cell;
        more = cell_take(&reader, false, &cell);
        for (size_t field = 0; field < FIELD_COUNT; field++) {
            if (names_field(cell, field)) {
                found.repeated =
                    found.column_of[field] == ABSENT ? found.repeated : fields[field].name;
                found.column_of[field] = column;
            }
        }
        found.width = text_size(cell) != 0 ? column + 1 : found.width;
    }
    if (found.column_of[FIELD_M] == ABSENT || found.column_of[FIELD_N] == ABSENT ||
        found.column_of[FIELD_K] == ABSENT || reader.has_stray_quote) {
        return false;
    }
    table->header = found;
    table->reader = reader;
    return true;
}

/* The header settles the delimiter, so nothing in a title can mislead. numpy.savetxt writes its
 * header as a comment. */
static bool find_header(table_parser *table, text contents, bool in_comment)
{
    cell_reader *reader = &table->reader;
    for (const char *delimiter = "\t;, "; *delimiter != '\0'; delimiter++) {
        *reader = (cell_reader){.rest = contents, .delimiter = *delimiter, .line = 1};
        while (reader->line <= MAX_LINES_ABOVE_HEADER + 1 && text_size(reader->rest) != 0) {
            if (cell_at_comment(reader) == in_comment && take_header(table)) {
                return true;
            }
            cell_skip_line(reader);
        }
    }
    return false;
}

/* Takes a row, and sorts its cells into `cells` by field. */
static cli_exit take_cells(table_parser *table, text cells[FIELD_COUNT], bool *has_shape)
{
    const size_t line = table->reader.line;
    bool is_total = false;
    size_t width = 0;
    size_t column = 0;
    for (bool more = true; more; column++) {
        text cell;
        more = cell_take(&table->reader, column + 1 >= table->header.width, &cell);
        for (size_t field = 0; field < FIELD_COUNT; field++) {
            cells[field] = table->header.column_of[field] == column ? cell : cells[field];
        }
        is_total |= width == 0 && (cell_is_word(cell, "total") || cell_is_word(cell, "grandtotal"));
        width = text_size(cell) != 0 ? column + 1 : width;
    }
    if (table->reader.has_stray_quote) {
        return CLI_REFUSE("%s: line %zu: a quote does not close at the end of its cell",
                          table->name, line);
    }
    if (width > table->header.width) {
        return CLI_REFUSE("%s: line %zu has %zu cells, but the header has %zu", table->name, line,
                          width, table->header.width);
    }
    if (is_total) {
        cli_say("note: %s: line %zu is skipped as a row of totals", table->name, line);
    }
    *has_shape = width != 0 && !is_total;
    return CLI_SUCCESS;
}

static cli_exit append_row(table_parser *table, shape_row row)
{
    if (table->count == table->capacity) {
        const size_t capacity = (2 * table->capacity) + 64;
        shape_row *rows = realloc(table->rows, capacity * sizeof *rows);
        if (rows == NULL) {
            return CLI_REFUSE("%s: out of memory", table->name);
        }
        table->rows = rows;
        table->capacity = capacity;
    }
    table->rows[table->count++] = row;
    return CLI_SUCCESS;
}

static cli_exit take_row(table_parser *table, bool column_major)
{
    const size_t line = table->reader.line;
    const text empty = text_of("");
    text cells[FIELD_COUNT] = {empty, empty, empty, empty, empty};
    bool has_shape = false;
    CLI_TRY(take_cells(table, cells, &has_shape));
    if (!has_shape) {
        return CLI_SUCCESS;
    }
    int64_t sizes[3] = {0};
    bool transposed[2] = {false};
    bool has_layout = false;
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        const char *problem = NULL;
        if (field < FIELD_TRANS_A) {
            problem = cell_read_size(cells[field], &sizes[field]);
        } else if (table->header.column_of[field] != ABSENT) {
            problem = cell_read_flag(cells[field], &transposed[field - FIELD_TRANS_A]);
            has_layout = true;
        }
        if (problem != NULL) {
            return CLI_REFUSE("%s: line %zu: %s is '%s', %s", table->name, line, fields[field].name,
                              text_excerpt(cells[field]).string, problem);
        }
    }
    const size_t first = column_major ? 1 : 0;
    const size_t second = 1 - first;
    const cli_shape shape = {sizes[first], sizes[second], sizes[FIELD_K]};
    const cli_layout layout = {transposed[first] ? TG_COLUMN_MAJOR : TG_ROW_MAJOR,
                               transposed[second] ? TG_COLUMN_MAJOR : TG_ROW_MAJOR};
    return append_row(table, (shape_row){shape, has_layout, layout});
}

static cli_exit take_table(table_parser *table, text contents, bool column_major)
{
    if (text_size(contents) > SHAPE_TABLE_MAX_BYTES) {
        return CLI_REFUSE("%s: is larger than %d MiB, the limit for a table of shapes", table->name,
                          SHAPE_TABLE_MAX_BYTES >> 20);
    }
    if (memchr(contents.begin, '\0', text_size(contents)) != NULL) {
        return CLI_REFUSE("%s: holds NUL bytes, as UTF-16 text and workbooks do; save it as CSV in "
                          "UTF-8",
                          table->name);
    }
    text_take(&contents, BYTE_ORDER_MARK);
    if (!find_header(table, contents, false) && !find_header(table, contents, true)) {
        return CLI_REFUSE("%s: needs a header row with columns m, n and k, below at most %d other "
                          "lines",
                          table->name, MAX_LINES_ABOVE_HEADER);
    }
    while (text_size(table->reader.rest) != 0) {
        if (table->header.repeated != NULL) {
            return CLI_REFUSE("%s: two columns are named %s", table->name, table->header.repeated);
        }
        if (cell_at_comment(&table->reader)) {
            cell_skip_line(&table->reader);
        } else if (!take_header(table)) {
            CLI_TRY(take_row(table, column_major));
        }
    }
    return table->count != 0 ? CLI_SUCCESS
                             : CLI_REFUSE("%s: has no shapes below its header", table->name);
}

cli_exit shape_table_parse(const char *name, const char *bytes, size_t size, bool column_major,
                           shape_row **rows, size_t *count)
{
    table_parser table = {.name = name};
    const cli_exit status = take_table(&table, (text){bytes, bytes + size}, column_major);
    if (status != CLI_SUCCESS) {
        free(table.rows);
    }
    *rows = status == CLI_SUCCESS ? table.rows : NULL;
    *count = status == CLI_SUCCESS ? table.count : 0;
    return status;
}

cli_exit shape_table_read(const char *path, bool column_major, shape_row **rows, size_t *count)
{
    *rows = NULL;
    *count = 0;
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        return CLI_REFUSE("%s: %s", path, strerror(errno));
    }
    /* A pipe has no size, so read one byte more than the limit. */
    char *bytes = malloc(SHAPE_TABLE_MAX_BYTES + 1);
    const size_t size = bytes != NULL ? fread(bytes, 1, SHAPE_TABLE_MAX_BYTES + 1, file) : 0;
    cli_exit status = CLI_REFUSED;
    if (bytes == NULL || ferror(file)) {
        cli_say("%s: %s", path, strerror(errno));
    } else {
        status = shape_table_parse(path, bytes, size, column_major, rows, count);
    }
    free(bytes);
    fclose(file);
    return status;
}
