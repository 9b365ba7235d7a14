/* Reads a tab-separated table whose first line, after any # comments, names the columns. */
#ifndef TG_TESTS_RUNTIME_TRANSFER_TABLE_H
#define TG_TESTS_RUNTIME_TRANSFER_TABLE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { TABLE_COLUMNS = 32 };

typedef struct table_line {
    char text[1024];
    const char *cells[TABLE_COLUMNS];
    int cell_count;
} table_line;

typedef struct table {
    FILE *file;
    table_line header, row;
} table;

/* `name` is a file in this folder. */
void table_open(table *reader, const char *name);

/* Moves to the next row. At the end it closes the file and returns false. */
bool table_next(table *reader);

const char *table_cell(const table *reader, const char *column);
bool table_cell_is(const table *reader, const char *column, const char *text);

/* A cell's one number, in decimal or after 0x; 0 for "-". */
int64_t table_number(const table *reader, const char *column);

/* Reads the first `capacity` of a cell's numbers, and returns how many it has; 0 for "-". */
int table_numbers(const table *reader, const char *column, int base, int64_t *numbers,
                  int capacity);

#endif
