#include "transfer/numbers.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Returns what follows the number and any spaces, or NULL. A leading zero does not mean octal. */
static const char *read_number(const char *text, int64_t *number)
{
    text += strspn(text, " ");
    const char *digits = text + (*text == '-');
    if (!isdigit((unsigned char)*digits)) {
        return NULL;
    }
    const bool is_hexadecimal = digits[0] == '0' && tolower((unsigned char)digits[1]) == 'x';
    char *end = NULL;
    errno = 0;
    *number = strtoll(text, &end, is_hexadecimal ? 16 : 10);
    return errno == 0 && *number != TG_OPEN ? end + strspn(end, " ") : NULL;
}

cli_exit transfer_parse_bits(const char *option, const char *text, void *target)
{
    int64_t number = 0;
    const char *end = read_number(text, &number);
    if (end == NULL || *end != '\0' || number < 0) {
        return CLI_REFUSE("--%s is '%s', but must be a whole number from 0 to 2^63 - 1, such as "
                          "1024 or 0x400",
                          option, text);
    }
    *(uint64_t *)target = (uint64_t)number;
    return CLI_SUCCESS;
}

cli_exit transfer_parse_list(const char *option, const char *text, void *target)
{
    tg_list list = {0};
    for (const char *rest = text; *rest != '\0'; list.count++) {
        int64_t number = 0;
        rest = read_number(list.count == 0 ? rest : rest + 1, &number);
        if (rest == NULL || (*rest != ',' && *rest != '\0')) {
            return CLI_REFUSE("--%s is '%s', but must be whole numbers below 2^63 with commas "
                              "between them, such as 128,0x40",
                              option, text);
        }
        if (list.count < TG_MAX_RANK) {
            list.values[list.count] = number;
        }
    }
    *(tg_list *)target = list;
    return CLI_SUCCESS;
}

/* The library reads all zeros as the feature's absence, which cannot be what the option meant. */
static cli_exit parse_tuple(const char *option, const char *text, int count, const char *spelling,
                            tg_list *list)
{
    CLI_TRY(transfer_parse_list(option, text, list));
    if (list->count != count) {
        return CLI_REFUSE("--%s is '%s', but must be %s", option, text, spelling);
    }
    if ((list->values[0] | list->values[1] | list->values[2]) == 0) {
        return CLI_REFUSE("--%s is '%s', but the last of %s must be at least 1", option, text,
                          spelling);
    }
    return CLI_SUCCESS;
}

cli_exit transfer_parse_padding(const char *option, const char *text, void *target)
{
    tg_list list = {0};
    CLI_TRY(parse_tuple(option, text, 2, "INTERVAL,AMOUNT", &list));
    *(tg_padding *)target = (tg_padding){list.values[0], list.values[1]};
    return CLI_SUCCESS;
}

cli_exit transfer_parse_iteration(const char *option, const char *text, void *target)
{
    tg_list list = {0};
    CLI_TRY(parse_tuple(option, text, 3, "GLOBAL,SHARED,COUNT", &list));
    *(tg_iteration *)target = (tg_iteration){list.values[0], list.values[1], list.values[2]};
    return CLI_SUCCESS;
}
