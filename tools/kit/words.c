#include "kit/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void words_add(word_list *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    list->size +=
        1 + (size_t)vsnprintf(list->bytes + list->size, WORDS_SIZE - list->size, format, arguments);
    va_end(arguments);
    if (list->size >= WORDS_SIZE) {
        exit(CLI_REFUSE("the kit's paths and options take more than %d bytes", WORDS_SIZE));
    }
}

void words_split(word_list *list, const char *format, ...)
{
    char text[WORDS_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    char *rest = NULL;
    for (char *word = strtok_r(text, " \t\n", &rest); word; word = strtok_r(NULL, " \t\n", &rest)) {
        words_add(list, "%s", word);
    }
}

const char *words_next(const word_list *list, const char *word)
{
    const char *next = word ? word + strlen(word) + 1 : list->bytes;
    return next < list->bytes + list->size ? next : NULL;
}

bool words_hold(const word_list *list, const char *wanted)
{
    const char *word = words_next(list, NULL);
    while (word != NULL && strcmp(word, wanted) != 0) {
        word = words_next(list, word);
    }
    return word != NULL;
}

int words_count(const word_list *list)
{
    int count = 0;
    FOR_EACH_WORD (word, list) {
        count++;
    }
    return count;
}

void words_drop_overridden(word_list *command)
{
    word_list kept = {0};
    bool is_dropped = false; /* An option's values go with it. */
    FOR_EACH_WORD (word, command) {
        const size_t length = strcspn(word, "=");
        const bool is_single =
            strncmp(word, "--", 2) == 0 && strncmp(word, "--feature", length) != 0;
        is_dropped &= word[0] != '-';
        for (const char *later = word; is_single && (later = words_next(command, later)) != NULL;) {
            is_dropped |= strcspn(later, "=") == length && strncmp(later, word, length) == 0;
        }
        if (!is_dropped) {
            words_add(&kept, "%s", word);
        }
    }
    *command = kept;
}
