/* Lists of words in one string, such as "rn rz rm rp". */
#ifndef TG_SIMULATOR_WORDS_H
#define TG_SIMULATOR_WORDS_H

#include <stdbool.h>
#include <string.h>

/* Moves `*list` to its next word and returns that word's length, or 0 at the end. */
static inline size_t words_next(const char **list)
{
    *list += strspn(*list, " ,");
    return strcspn(*list, " ,");
}

/* Spaces or commas part the words. A listed word that ends in '*' matches any ending. */
static inline bool words_include(const char *list, const char *word, size_t length)
{
    for (size_t listed; (listed = words_next(&list)) > 0; list += listed) {
        const bool open = list[listed - 1] == '*';
        if ((open ? length >= listed : length == listed) &&
            memcmp(list, word, listed - open) == 0) {
            return true;
        }
    }
    return false;
}

#endif
