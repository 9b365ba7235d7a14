/* Lists of words in one string, such as "rn rz rm rp". */
#ifndef TG_SIMULATOR_WORDS_H
#define TG_SIMULATOR_WORDS_H

#include <stdbool.h>
#include <string.h>

/* Spaces or commas part the words. A listed word that ends in '*' matches any ending. */
static inline bool words_include(const char *list, const char *word, size_t length)
{
    for (list += strspn(list, " ,"); *list != '\0'; list += strspn(list, " ,")) {
        const size_t listed = strcspn(list, " ,");
        const bool open = list[listed - 1] == '*';
        if ((open ? length >= listed : length == listed) &&
            memcmp(list, word, listed - open) == 0) {
            return true;
        }
        list += listed;
    }
    return false;
}

#endif
