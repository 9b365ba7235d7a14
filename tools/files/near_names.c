#include "files/near_names.h"

#include "files/text.h"

#include <ctype.h>
#include <string.h>

enum { NEAR_NAME_COUNT = 5 };
enum { MAX_COMPARED = 200 }; /* Characters; keeps the cost linear in the number of names. */

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* The fewest edits that turn `wanted` into some part of `name`, ignoring case, because people
 * leave out a model's prefix or ".weight". Among equals, the name nearest in length is nearer. */
static size_t distance(const char *wanted, const char *name)
{
    const size_t wanted_size = strnlen(wanted, MAX_COMPARED);
    const size_t name_size = strnlen(name, MAX_COMPARED);
    size_t edits[MAX_COMPARED + 1]; /* For each prefix of `wanted`, to end here in `name`. */
    for (size_t i = 0; i <= wanted_size; i++) {
        edits[i] = i;
    }
    size_t fewest = wanted_size;
    for (size_t j = 0; j < name_size; j++) {
        size_t diagonal = 0;
        for (size_t i = 1; i <= wanted_size; i++) {
            const bool differ =
                tolower((unsigned char)wanted[i - 1]) != tolower((unsigned char)name[j]);
            const size_t replaced = diagonal + (differ ? 1 : 0);
            diagonal = edits[i];
            edits[i] = smaller(replaced, smaller(edits[i], edits[i - 1]) + 1);
        }
        fewest = smaller(fewest, edits[wanted_size]);
    }
    const size_t size_gap = wanted_size + name_size - (2 * smaller(wanted_size, name_size));
    return (fewest * (MAX_COMPARED + 1)) + size_gap;
}

/* The object's few keys that are nearest to `wanted`, each indented on a new line. Earlier keys win
 * ties. */
static cli_text near_names_list(json_t *object, const char *wanted)
{
    const char *names[NEAR_NAME_COUNT + 1]; /* The last place is room to sort in. */
    size_t distances[NEAR_NAME_COUNT + 1];
    size_t count = 0;
    FOR_EACH_KEY (key, object) {
        const size_t offered = distance(wanted, key);
        size_t place = count;
        for (; place > 0 && distances[place - 1] > offered; place--) {
            names[place] = names[place - 1];
            distances[place] = distances[place - 1];
        }
        names[place] = key;
        distances[place] = offered;
        count = smaller(count + 1, NEAR_NAME_COUNT);
    }
    cli_text list = {""};
    for (size_t i = 0; i < count; i++) {
        CLI_APPEND(list.string, "\n  %s", text_excerpt(text_of(names[i])).string);
    }
    return list;
}

cli_exit near_names_refuse_tensor(const char *name, json_t *tensors, const char *tensor)
{
    const size_t count = json_object_size(tensors);
    if (count == 0) {
        return CLI_REFUSE("%s: the file holds no tensors", name);
    }
    const cli_text list = near_names_list(tensors, tensor != NULL ? tensor : "");
    if (tensor == NULL) {
        return CLI_REFUSE("%s: holds %zu tensors; name one, as in %s:TENSOR. Among them are:%s",
                          name, count, name, list.string);
    }
    return CLI_REFUSE("%s: no such tensor; of the file's %zu, the nearest names are:%s", name,
                      count, list.string);
}
