/* Short lists of strings, such as a command line. */
#ifndef TILEGEMM_KIT_WORDS_H
#define TILEGEMM_KIT_WORDS_H

#include "cli/report.h"

#include <stdbool.h>

enum { WORDS_SIZE = 1 << 14 };

/* Strings, one after another, each with its NUL. It may be copied. */
typedef struct word_list {
    size_t size;
    char bytes[WORDS_SIZE];
} word_list;

/* A list that overflows ends the program. */
void words_add(word_list *list, const char *format, ...) CLI_PRINTF(2, 3);

/* Adds each of the words that white space divides the text into. */
void words_split(word_list *list, const char *format, ...) CLI_PRINTF(2, 3);

/* Takes out each long option, with its value, that comes again later, since the command would
 * refuse both. --feature is one that adds up, and stays. */
void words_drop_overridden(word_list *command);

/* The word after `word`, or the first if that is NULL. NULL after the last. */
const char *words_next(const word_list *list, const char *word);

/* Declares `word`, and loops over the list. */
#define FOR_EACH_WORD(word, list)                                                                  \
    for (const char *(word) = NULL; ((word) = words_next(list, word)) != NULL;)

bool words_hold(const word_list *list, const char *wanted);
int words_count(const word_list *list);

#endif
