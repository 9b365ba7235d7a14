#include "files/shape_table.h"

#include "cli/host.h"
#include "files/cells.h"

#include <ctype.h>
#include <string.h>

#define ABSENT SIZE_MAX

enum { FIELD_M, FIELD_N, FIELD_K, FIELD_TRANS_A, FIELD_TRANS_B, FIELD_LAYOUT, FIELD_COUNT };
enum { MAX_LINES_ABOVE_HEADER = 200 };

static const char *const field_names[FIELD_COUNT] = {"m", "n", "k", "trans_a", "trans_b", "layout"};

typedef struct header {
    size_t column_of[FIELD_COUNT];
    size_t width;
    const char *repeated; /* A field that heads two columns, or NULL. */
    text unclear;         /* A heading that speaks of layouts and is no field, or nothing. */
} header;

/* A row's cells by field. Those that it lacks are empty. */
typedef struct row_cells {
    text of[FIELD_COUNT];
    size_t width;
    bool is_total;
    bool has_stray_layout; /* Other columns read like T and N, TN, or row and col. */
} row_cells;

typedef struct table_parser {
    const char *name;
    cell_reader reader;
    header header;
    shape_row *rows;
    size_t count;
} table_parser;

/* ---- The header ---------------------------------------------------------------------------- */

/* As "trans_a", "A Transpose", "op(A)" and "a_t" do. */
static bool names_transpose(text word, const char *operand)
{
    static const char verbs[] = "t op trans transp transpose transposed";
    text_take(&word, "is");
    if (text_take(&word, operand)) {
        return text_is_among(word, verbs);
    }
    return text_size(word) > 1 && word.end[-1] == *operand &&
           text_is_among((text){word.begin, word.end - 1}, verbs);
}

/* FIELD_COUNT for any other heading. */
static size_t field_named(const char *word)
{
    if (names_transpose(text_of(word), "a")) {
        return FIELD_TRANS_A;
    }
    if (names_transpose(text_of(word), "b")) {
        return FIELD_TRANS_B;
    }
    size_t field = 0;
    while (field < FIELD_COUNT && strcmp(word, field_names[field]) != 0) {
        field++;
    }
    return field;
}

static bool speaks_of_layouts(const char *word)
{
    static const char headings[] = "trans transx transy transw xtrans ytrans wtrans translhs "
                                   "transrhs lhstrans rhstrans adjx adjy adjointa adjointb";
    return strstr(word, "transpos") != NULL || strstr(word, "layout") != NULL ||
           strstr(word, "major") != NULL || text_is_among(text_of(word), headings);
}

/* As "col", "RowMajor" and, in CUTLASS's tables, "f16:column" do. */
static bool names_order(const char *word)
{
    const char *colon = strrchr(word, ':');
    return text_is_among(text_of(colon != NULL ? colon + 1 : word),
                         "row col column rowmajor colmajor columnmajor");
}

static bool has_field(const header *columns, size_t field)
{
    return columns->column_of[field] != ABSENT;
}

/* How many times the columns give an operand's layout. Above 2, some do so twice. */
static int layouts_given(const header *columns)
{
    return has_field(columns, FIELD_TRANS_A) + has_field(columns, FIELD_TRANS_B) +
           (2 * has_field(columns, FIELD_LAYOUT));
}

/* Takes the next row only if it is a header. */
static bool take_header(table_parser *table)
{
    header found = {.column_of = {ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT}};
    cell_reader reader = table->reader;
    text_take(&reader.rest, BYTE_ORDER_MARK); /* Files that were joined have one each. */
    text_take(&reader.rest, "#");
    size_t column = 0;
    for (bool more = true; more; column++) {
        text cell;
        more = cell_take(&reader, false, &cell);
        const excerpt word = cell_word(cell);
        const size_t field = field_named(word.string);
        if (field < FIELD_COUNT) {
            found.repeated = has_field(&found, field) ? field_names[field] : found.repeated;
            found.column_of[field] = column;
        } else if (speaks_of_layouts(word.string)) {
            found.unclear = cell;
        }
        found.width = text_size(cell) != 0 ? column + 1 : found.width;
    }
    if (!has_field(&found, FIELD_M) || !has_field(&found, FIELD_N) || !has_field(&found, FIELD_K) ||
        reader.has_stray_quote) {
        return false;
    }
    if (has_field(&found, FIELD_TRANS_A) && has_field(&found, FIELD_TRANS_B)) {
        found.column_of[FIELD_LAYOUT] = ABSENT; /* They leave nothing open. */
        found.unclear = (text){NULL, NULL};
    } else if (layouts_given(&found) > 2) {
        found.repeated = "for one operand's layout";
    }
    table->header = found;
    table->reader = reader;
    return true;
}

static cli_exit check_header(const table_parser *table)
{
    if (table->header.repeated != NULL) {
        return CLI_REFUSE("%s: two columns are named %s", table->name, table->header.repeated);
    }
    if (table->header.unclear.begin != NULL) {
        return CLI_REFUSE(
            "%s: the column '%s' may say what is transposed; name it trans_a, trans_b "
            "or layout, or remove it",
            table->name, text_excerpt(table->header.unclear).string);
    }
    return CLI_SUCCESS;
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

/* ---- Rows ---------------------------------------------------------------------------------- */

static row_cells take_cells(cell_reader *reader, const header *columns)
{
    const text empty = text_of("");
    row_cells cells = {.of = {empty, empty, empty, empty, empty, empty}};
    size_t operands = 0; /* How many have their layout spelt in some cell. */
    bool has_sure_stray = false;
    size_t column = 0;
    for (bool more = true; more; column++) {
        text cell;
        more = cell_take(reader, column + 1 >= columns->width, &cell);
        bool is_field = false;
        for (size_t field = 0; field < FIELD_COUNT; field++) {
            if (columns->column_of[field] == column) {
                cells.of[field] = cell;
                is_field = true;
            }
        }
        const excerpt word = cell_word(cell);
        const text spelling = text_of(word.string);
        const bool is_order = names_order(word.string);
        operands += text_is_among(spelling, "n t nn nt tn tt") ? text_size(spelling) : is_order;
        /* N alone may stand for no. */
        has_sure_stray |= !is_field && (is_order || text_is_among(spelling, "t nn nt tn tt"));
        cells.is_total |= cells.width == 0 && text_is_among(spelling, "total grandtotal");
        cells.width = text_size(cell) != 0 ? column + 1 : cells.width;
    }
    cells.has_stray_layout = operands >= 2 && has_sure_stray && layouts_given(columns) < 2;
    return cells;
}

/* A line that starts with '#' is a row if sizes follow a name such as #1, or one in quotes. */
static bool is_comment(const table_parser *table)
{
    if (!cell_at_comment(&table->reader)) {
        return false;
    }
    cell_reader line = table->reader;
    line.rest = text_take_until(&line.rest, "\r\n");
    text start = line.rest;
    text_skip(&start, " \t");
    const row_cells cells = take_cells(&line, &table->header);
    int sizes = 0;
    for (size_t field = FIELD_M; field <= FIELD_K; field++) {
        if (table->header.column_of[field] == 0) {
            return true;
        }
        sizes += cell_read_size(cells.of[field], &(int64_t){0}) == NULL;
    }
    if (sizes < 2) { /* With two, it is a row with a fault. */
        return true;
    }
    const bool is_left_out = text_take(&start, "#") && !isdigit((unsigned char)*start.begin);
    if (is_left_out && sizes == 3) {
        cli_say("note: %s: line %zu is skipped as a comment; to run it, put its name in quotes",
                table->name, table->reader.line);
    }
    return is_left_out;
}

static cli_exit check_cells(const table_parser *table, size_t line, const row_cells *cells)
{
    if (table->reader.has_stray_quote) {
        return CLI_REFUSE("%s: line %zu: a quote does not close at the end of its cell",
                          table->name, line);
    }
    if (cells->width > table->header.width) {
        return CLI_REFUSE("%s: line %zu has %zu cells, but the header has %zu", table->name, line,
                          cells->width, table->header.width);
    }
    if (cells->has_stray_layout) {
        return CLI_REFUSE(
            "%s: line %zu seems to say what is transposed; put T or N in columns named "
            "trans_a and trans_b, or remove those cells",
            table->name, line);
    }
    return CLI_SUCCESS;
}

static const char *read_layout(text cell, bool transposed[2])
{
    const excerpt word = cell_word(cell);
    transposed[0] = word.string[0] == 't';
    transposed[1] = word.string[1] == 't';
    return text_is_among(text_of(word.string), "nn nt tn tt") ? NULL
                                                              : "but must be nn, nt, tn or tt";
}

static cli_exit take_row(table_parser *table, bool column_major)
{
    const size_t line = table->reader.line;
    const row_cells cells = take_cells(&table->reader, &table->header);
    CLI_TRY(check_cells(table, line, &cells));
    if (cells.is_total) {
        cli_say("note: %s: line %zu is skipped as a row of totals", table->name, line);
    }
    if (cells.width == 0 || cells.is_total) {
        return CLI_SUCCESS;
    }
    int64_t sizes[3] = {0};
    bool transposed[2] = {false};
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        const char *problem = NULL;
        if (field <= FIELD_K) {
            problem = cell_read_size(cells.of[field], &sizes[field]);
        } else if (has_field(&table->header, field)) {
            problem = field == FIELD_LAYOUT
                          ? read_layout(cells.of[field], transposed)
                          : cell_read_flag(cells.of[field], &transposed[field - FIELD_TRANS_A]);
        }
        if (problem != NULL) {
            return CLI_REFUSE("%s: line %zu: %s is '%s', %s", table->name, line, field_names[field],
                              text_excerpt(cells.of[field]).string, problem);
        }
    }
    const size_t first = column_major ? 1 : 0;
    const size_t second = 1 - first;
    const cli_shape shape = {sizes[first], sizes[second], sizes[FIELD_K]};
    const cli_layout layout = {transposed[first] ? TG_COLUMN_MAJOR : TG_ROW_MAJOR,
                               transposed[second] ? TG_COLUMN_MAJOR : TG_ROW_MAJOR};
    table->rows[table->count++] = (shape_row){shape, layouts_given(&table->header) > 0, layout};
    return CLI_SUCCESS;
}

/* ---- The table ----------------------------------------------------------------------------- */

static cli_exit take_table(table_parser *table, text contents, bool column_major)
{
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
        CLI_TRY(check_header(table));
        if (is_comment(table)) {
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
    const size_t most_rows = size / strlen("1,1,1");
    table_parser table = {.name = name, .rows = host_allocate(most_rows, sizeof(shape_row))};
    const cli_exit status = take_table(&table, (text){bytes, bytes + size}, column_major);
    if (status != CLI_SUCCESS) {
        free(table.rows);
    }
    *rows = status == CLI_SUCCESS ? table.rows : NULL;
    *count = status == CLI_SUCCESS ? table.count : 0;
    return status;
}
