#include "table.h"

#include "support/testing.h"

#include <stdlib.h>

static bool read_line(FILE *file, table_line *line)
{
    do {
        if (fgets(line->text, sizeof line->text, file) == NULL) {
            return false;
        }
    } while (line->text[0] == '#');

    line->cell_count = 0;
    char *rest = NULL;
    for (const char *cell = strtok_r(line->text, "\t\r\n", &rest);
         cell != NULL && line->cell_count < TABLE_COLUMNS; cell = strtok_r(NULL, "\t\r\n", &rest)) {
        line->cells[line->cell_count++] = cell;
    }
    return true;
}

void table_open(table *reader, const char *name)
{
    char path[1024];
    snprintf(path, sizeof path, "%s/tests/runtime/transfer/%s", SOURCE_DIR, name);
    reader->file = fopen(path, "r");
    assert_true(reader->file != NULL && read_line(reader->file, &reader->header));
}

bool table_next(table *reader)
{
    if (!read_line(reader->file, &reader->row)) {
        fclose(reader->file);
        return false;
    }
    assert_int_equal(reader->row.cell_count, reader->header.cell_count);
    return true;
}

const char *table_cell(const table *reader, const char *column)
{
    for (int i = 0; i < reader->header.cell_count; i++) {
        if (strcmp(reader->header.cells[i], column) == 0) {
            return reader->row.cells[i];
        }
    }
    fail_msg("there is no column %s", column);
    return "";
}

bool table_cell_is(const table *reader, const char *column, const char *text)
{
    return strcmp(table_cell(reader, column), text) == 0;
}

int table_numbers(const table *reader, const char *column, int base, int64_t *numbers, int capacity)
{
    if (table_cell_is(reader, column, "-")) {
        return 0;
    }
    int count = 0;
    const char *text = table_cell(reader, column);
    char *end = NULL;
    do {
        const int64_t number = strtoll(text, &end, base);
        if (count < capacity) {
            numbers[count] = number;
        }
        count++;
        text = end + 1;
    } while (*end == ',');
    assert_int_equal(*end, '\0');
    return count;
}

int64_t table_number(const table *reader, const char *column)
{
    int64_t number = 0;
    assert_true(table_numbers(reader, column, 0, &number, 1) <= 1);
    return number;
}
