#include "files/text.h"

#include <ctype.h>
#include <string.h>

text text_of(const char *string)
{
    return (text){string, string + strlen(string)};
}

bool text_equals(text piece, const char *string)
{
    return text_take(&piece, string) && text_size(piece) == 0;
}

bool text_is_among(text word, const char *list)
{
    for (text rest = text_of(list); text_size(rest) != 0; text_skip(&rest, " ")) {
        const text listed = text_take_until(&rest, " ");
        if (text_size(listed) == text_size(word) &&
            memcmp(listed.begin, word.begin, text_size(word)) == 0) {
            return true;
        }
    }
    return false;
}

bool text_take(text *rest, const char *prefix)
{
    const size_t size = strlen(prefix);
    if (text_size(*rest) < size || memcmp(rest->begin, prefix, size) != 0) {
        return false;
    }
    rest->begin += size;
    return true;
}

/* Takes characters for as long as they are in `set`, or for as long as they are not. */
static text take_run(text *rest, const char *set, bool are_in)
{
    const char *begin = rest->begin;
    while (rest->begin < rest->end &&
           (*rest->begin != '\0' && strchr(set, *rest->begin) != NULL) == are_in) {
        rest->begin++;
    }
    return (text){begin, rest->begin};
}

text text_skip(text *rest, const char *set)
{
    return take_run(rest, set, true);
}

text text_take_until(text *rest, const char *set)
{
    return take_run(rest, set, false);
}

bool text_take_little_endian(text *rest, size_t size, uint64_t *value)
{
    if (text_size(*rest) < size) {
        return false;
    }
    *value = 0;
    memcpy(value, rest->begin, size);
    rest->begin += size;
    return true;
}

excerpt text_excerpt(text piece)
{
    static const char ellipsis[] = "...";
    excerpt result = {""};
    const size_t room = sizeof result.string - sizeof ellipsis;
    for (size_t i = 0; i < text_size(piece) && i < room; i++) {
        result.string[i] = piece.begin[i];
        if (iscntrl((unsigned char)piece.begin[i])) {
            result.string[i] = '?';
        }
    }
    if (text_size(piece) > room) {
        memcpy(result.string + room, ellipsis, sizeof ellipsis);
    }
    return result;
}
