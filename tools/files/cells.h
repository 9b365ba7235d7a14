/* Delimited text, as spreadsheets and people write it: rows of cells, and the values in them. */
#ifndef TILEGEMM_FILES_CELLS_H
#define TILEGEMM_FILES_CELLS_H

#include "files/text.h"

#include <stdint.h>

typedef struct cell_reader {
    text rest;
    char delimiter; /* A space stands for any run of spaces. */
    size_t line;    /* The line that `rest` starts on, counted from 1. */
    bool has_stray_quote;
} cell_reader;

/* Takes one cell, without its quotes or the blanks around it, and says whether the row has more.
 * With `allow_comment`, a '#' outside quotes ends the row. A quote that never closes, or that
 * closes in the middle of a cell, sets has_stray_quote. */
bool cell_take(cell_reader *reader, bool allow_comment, text *cell);

/* Whether the next line is a comment, or the fence of a table pasted from Markdown. */
bool cell_at_comment(const cell_reader *reader);

/* Drops what is left of the line, whatever quotes it holds. */
void cell_skip_line(cell_reader *reader);

/* The start of a cell in lower case, without spaces and the marks that join or wrap words. */
excerpt cell_word(text cell);

/* Each of these returns NULL, or else a phrase that says what is wrong with the cell. */
const char *cell_read_size(text cell, int64_t *size);
const char *cell_read_flag(text cell, bool *flag);

#endif
