/* Every input is text with numbers in it, where changing bytes at random seldom reaches the values
 * that matter. So half of all mutations replace one number with a small one, or one near a power of
 * two. */
#include "fuzz/mutator.h"

#include "cli/random.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static size_t random_below(random_source *random, size_t count)
{
    return (size_t)random_between(random, 0, (int64_t)count - 1);
}

static uint64_t telling_number(random_source *random)
{
    static const uint32_t widths[] = {4, 9, 17, 33, 64};
    const uint32_t width = widths[random_below(random, sizeof widths / sizeof widths[0])];
    const uint64_t power = UINT64_C(1) << random_below(random, width);
    const uint64_t choices[] = {power, power, power - 1, power + 1, power * 3, 0};
    return choices[random_below(random, sizeof choices / sizeof choices[0])];
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    random_source random = {seed};
    size_t first = size > 0 && random_below(&random, 2) ? random_below(&random, size) : size;
    while (first < size && !isdigit(data[first])) {
        first++;
    }
    size_t end = first;
    while (end < size && isdigit(data[end])) {
        end++;
    }
    char number[24];
    const size_t length =
        (size_t)snprintf(number, sizeof number, "%" PRIu64, telling_number(&random));
    if (first == size || first + length + (size - end) > max_size) {
        return LLVMFuzzerMutate(data, size, max_size);
    }
    memmove(data + first + length, data + end, size - end);
    memcpy(data + first, number, length);
    return first + length + (size - end);
}
