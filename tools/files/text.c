#include "files/text.h"

#include <ctype.h>
#include <string.h>

static bool is_in(const char *set, char character)
{
    return character != '\0' && strchr(set, character) != NULL;
}

text text_of(const char *string)
{
    return (text){string, string + strlen(string)};
}

bool text_equals(text piece, const char *string)
{
    return text_take(&piece, string) && text_size(piece) == 0;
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

void text_skip(text *rest, const char *set)
{
    while (rest->begin < rest->end && is_in(set, *rest->begin)) {
        rest->begin++;
    }
}

text text_take_until(text *rest, const char *set)
{
    const char *begin = rest->begin;
    while (rest->begin < rest->end && !is_in(set, *rest->begin)) {
        rest->begin++;
    }
    return (text){begin, rest->begin};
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
