#include "files/cells.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tilegemm/tilegemm.h>

#define NO_BREAK_SPACE "\xC2\xA0"
#define NARROW_NO_BREAK_SPACE "\xE2\x80\xAF"

enum { MAX_NUMBER_SIZE = 63 };

static text trim(text cell)
{
    while (text_take(&cell, " ") || text_take(&cell, "\t") || text_take(&cell, NO_BREAK_SPACE)) {
    }
    const char *end = cell.begin;
    for (text rest = cell; rest.begin < rest.end;) {
        if (!text_take(&rest, NO_BREAK_SPACE) && !isspace((unsigned char)*rest.begin++)) {
            end = rest.begin;
        }
    }
    return (text){cell.begin, end};
}

static bool take_line_end(cell_reader *reader)
{
    const bool found = text_take(&reader->rest, "\r\n") || text_take(&reader->rest, "\n") ||
                       text_take(&reader->rest, "\r");
    reader->line += found;
    return found;
}

void cell_skip_line(cell_reader *reader)
{
    text_take_until(&reader->rest, "\r\n");
    take_line_end(reader);
}

bool cell_at_comment(const cell_reader *reader)
{
    /* Taking a spreadsheet's error for a comment would drop its row without a word. */
    static const char *const errors[] = {"#DIV/0!", "#N/A",  "#NAME?",  "#NULL!",
                                         "#NUM!",   "#REF!", "#SPILL!", "#VALUE!"};
    text rest = reader->rest;
    text_skip(&rest, reader->delimiter == '\t' ? " " : " \t");
    text_take(&rest, "\""); /* A spreadsheet quotes a comment that holds its delimiter. */
    for (size_t i = 0; i < sizeof errors / sizeof errors[0]; i++) {
        if (text_take(&rest, errors[i])) {
            return false;
        }
    }
    return text_take(&rest, "#") || text_take(&rest, "```");
}

/* Takes what follows an opening quote. Doubled quotes stay doubled: no value holds one. */
static text take_quoted(cell_reader *reader)
{
    text cell = reader->rest;
    do {
        cell.end = text_take_until(&reader->rest, "\"\r\n").end;
    } while (take_line_end(reader) || text_take(&reader->rest, "\"\""));
    if (!text_take(&reader->rest, "\"")) {
        reader->has_stray_quote = true;
    }
    return cell;
}

bool cell_take(cell_reader *reader, bool allow_comment, text *cell)
{
    const char delimiter[] = {reader->delimiter, '\0'};
    const char stops[] = {'\r', '\n', reader->delimiter, allow_comment ? '#' : '\0', '\0'};
    text_skip(&reader->rest, " ");
    if (text_take(&reader->rest, "\"")) {
        *cell = trim(take_quoted(reader));
        if (text_size(trim(text_take_until(&reader->rest, stops))) != 0) {
            reader->has_stray_quote = true;
        }
    } else {
        *cell = trim(text_take_until(&reader->rest, stops));
    }
    if (text_take(&reader->rest, delimiter)) {
        return true;
    }
    cell_skip_line(reader);
    return false;
}

excerpt cell_word(text cell)
{
    excerpt word = {""};
    for (size_t size = 0; size + 1 < sizeof word.string && text_size(cell) != 0; cell.begin++) {
        if (strchr(" _-.()?", *cell.begin) == NULL) {
            word.string[size++] = (char)tolower((unsigned char)*cell.begin);
        }
    }
    return word;
}

static size_t append_digits(text *rest, char *digits)
{
    const text run = text_skip(rest, "0123456789");
    strncat(digits, run.begin, text_size(run));
    return text_size(run);
}

/* Collects the digits of a number such as 12,288, which has `mark` between groups of three. */
static bool ungroup(text cell, const char *mark, char *digits)
{
    digits[0] = '\0';
    const size_t leading = append_digits(&cell, digits);
    if (leading < 1 || leading > 3 || digits[0] == '0' || text_size(cell) == 0) {
        return false;
    }
    while (text_take(&cell, mark)) {
        if (append_digits(&cell, digits) != 3) {
            return false;
        }
    }
    return text_size(cell) == 0;
}

/* Spells a cell as strtod expects. False where a mark could be for decimals or for thousands. */
static bool normalise_number(text cell, char *number)
{
    static const char *const marks[] = {",", ".", " ", "'", NO_BREAK_SPACE, NARROW_NO_BREAK_SPACE};
    for (size_t i = 0; i < sizeof marks / sizeof marks[0]; i++) {
        if (ungroup(cell, marks[i], number)) {
            /* Sizes are whole, so 1.024 has one reading, but 1.000 has two. */
            const size_t count = strlen(number);
            const bool may_be_decimal = strchr(",.", marks[i][0]) != NULL && count <= 6;
            return !may_be_decimal || strcmp(number + count - 3, "000") != 0;
        }
    }
    memcpy(number, cell.begin, text_size(cell));
    number[text_size(cell)] = '\0';
    char *comma = strchr(number, ',');
    if (comma != NULL) {
        *comma = '.';
    }
    return true;
}

const char *cell_read_size(text cell, int64_t *size)
{
    static const char not_a_size[] = "but must be a whole number from 0 to 2147483647";
    char number[MAX_NUMBER_SIZE + 1];
    if (text_size(cell) == 0 || text_size(cell) > MAX_NUMBER_SIZE) {
        return not_a_size;
    }
    if (!normalise_number(cell, number)) {
        return "whose mark could stand for decimals or for thousands; write only digits";
    }
    char *end = NULL;
    const double value = strtod(number, &end);
    if (*end != '\0' || value != floor(value) || value < 0 || value > TG_MAX_SIZE) {
        return not_a_size;
    }
    *size = (int64_t)value;
    return NULL;
}

const char *cell_read_flag(text cell, bool *flag)
{
    const excerpt word = cell_word(cell);
    *flag = text_is_among(text_of(word.string), "t y true yes");
    if (*flag || text_is_among(text_of(word.string), "n f false no")) {
        return NULL;
    }
    int64_t number = 0;
    if (cell_read_size(cell, &number) != NULL || number > 1) {
        return "but must be 0 or 1, n or t, false or true, or no or yes";
    }
    *flag = number == 1;
    return NULL;
}
