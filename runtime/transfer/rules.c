#include "transfer/rules.h"

#include <tilegemm/transfer.h>

#define INVALID_ROW(name, summary) {#name, summary, TG_INVALID_ARGUMENT},
#define UNSUPPORTED_ROW(name, summary) {#name, summary, TG_UNSUPPORTED},

static const struct {
    const char *name;
    const char *summary;
    tg_status status;
} rules[TG_RULE_COUNT] = {TG_RULES(INVALID_ROW, UNSUPPORTED_ROW)};

const char *tg_transfer_rule_name(uint32_t index)
{
    return index < TG_RULE_COUNT ? rules[index].name : NULL;
}

const char *tg_transfer_rule_summary(uint32_t index)
{
    return index < TG_RULE_COUNT ? rules[index].summary : NULL;
}

tg_status tg_rule_status(tg_rule rule)
{
    return rules[rule].status;
}
