#include "transfer/verifier.h"

#include "base/arithmetic.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static tg_field list_slot(const char *name, const tg_list *list, int first_slot, int slot)
{
    return (tg_field){name, list->values[slot - first_slot], slot - first_slot, slot, false};
}

static tg_field address_slot(const char *name, uint64_t address, int slot)
{
    return (tg_field){name, (int64_t)address, -1, slot, true};
}

tg_field tg_slot_field(const tg_verifier *verifier, int slot)
{
    const tg_transfer *transfer = &verifier->transfer;
    if (slot < TG_SLOT_STRIDES) {
        return list_slot("sizes", &transfer->sizes, TG_SLOT_SIZES, slot);
    }
    if (slot < TG_SLOT_TILE) {
        return list_slot("strides", &transfer->strides, TG_SLOT_STRIDES, slot);
    }
    switch (slot) {
    case TG_SLOT_ADDRESS: return address_slot("address", transfer->address, slot);
    case TG_SLOT_SHARED_ADDRESS:
        return address_slot("shared_address", transfer->shared_address, slot);
    case TG_SLOT_BARRIER_ADDRESS:
        return address_slot("barrier_address", transfer->barrier_address, slot);
    default: return list_slot("tile", &transfer->tile, TG_SLOT_TILE, slot);
    }
}

bool tg_slot_is_used(const tg_transfer *transfer, int slot)
{
    const int64_t count = slot < TG_SLOT_TILE ? transfer->sizes.count : transfer->tile.count;
    return slot >= TG_SLOT_ADDRESS || slot % TG_MAX_RANK < count;
}

typedef struct short_text {
    char text[48];
} short_text;

static short_text spell_name(tg_field field)
{
    short_text name;
    if (field.index < 0) {
        snprintf(name.text, sizeof name.text, "%s", field.name);
    } else {
        snprintf(name.text, sizeof name.text, "%s[%d]", field.name, field.index);
    }
    return name;
}

static short_text spell_number(int64_t value, bool is_bits)
{
    short_text number;
    if (is_bits) {
        snprintf(number.text, sizeof number.text, "0x%" PRIx64, (uint64_t)value);
    } else {
        snprintf(number.text, sizeof number.text, "%" PRId64, value);
    }
    return number;
}

tg_status tg_refuse(const tg_verifier *verifier, tg_rule rule, tg_field field, int64_t limit,
                    const char *format, ...)
{
    char clause[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(clause, sizeof clause, format, arguments);
    va_end(arguments);

    const short_text name = spell_name(field);
    const tg_fault fault = {
        .status = tg_rule_status(rule),
        .field = name.text,
        .rule = tg_transfer_rule_name(rule),
        .value = field.value,
        .limit = limit,
    };
    tg_error_set(verifier->error, &fault, "%s: %s %s. %s.", fault.rule, name.text, clause,
                 tg_transfer_rule_summary(rule));
    return fault.status;
}

static tg_status refuse_value(const tg_verifier *verifier, tg_rule rule, tg_field field,
                              const char *relation, int64_t limit, bool limit_is_bits)
{
    const short_text value = spell_number(field.value, field.is_bits);
    const short_text bound = spell_number(limit, limit_is_bits);
    return tg_refuse(verifier, rule, field, limit, "is %s, but must be %s%s", value.text, relation,
                     bound.text);
}

/* Narrows an open field's domain, and refuses when that leaves nothing to bind. */
static tg_status narrow(tg_verifier *verifier, tg_rule rule, tg_field field, tg_domain required,
                        int64_t limit)
{
    tg_domain *domain = &verifier->domains[field.slot];
    domain->least = TG_MAX(domain->least, required.least);
    domain->most = TG_MIN(domain->most, required.most);
    domain->multiple = TG_MAX(domain->multiple, required.multiple);
    if ((domain->most & -domain->multiple) >= domain->least) {
        return TG_OK;
    }
    return tg_refuse(verifier, rule, field, limit,
                     "is open, but would have to be a multiple of %" PRId64 " from %" PRId64
                     " to %" PRId64,
                     domain->multiple, domain->least, domain->most);
}

static bool is_open(tg_field field)
{
    return field.slot != TG_NO_SLOT && field.value == TG_OPEN;
}

tg_status tg_require_range(tg_verifier *verifier, tg_rule rule, tg_field field, int64_t least,
                           int64_t most)
{
    if (is_open(field)) {
        const int64_t limit = least > verifier->domains[field.slot].most ? least : most;
        return narrow(verifier, rule, field, (tg_domain){least, most, 1}, limit);
    }
    if (field.value >= least && field.value <= most) {
        return TG_OK;
    }
    if (least == most) {
        return refuse_value(verifier, rule, field, "", least, field.is_bits);
    }
    if (field.value < least && !field.is_bits) {
        return refuse_value(verifier, rule, field, "at least ", least, false);
    }
    return refuse_value(verifier, rule, field, "at most ", most, field.is_bits);
}

tg_status tg_require_multiple(tg_verifier *verifier, tg_rule rule, tg_field field,
                              int64_t power_of_two)
{
    if (is_open(field)) {
        const tg_domain multiples = {INT64_MIN, INT64_MAX, power_of_two};
        return narrow(verifier, rule, field, multiples, power_of_two);
    }
    if (field.value % power_of_two == 0) {
        return TG_OK;
    }
    return refuse_value(verifier, rule, field, "a multiple of ", power_of_two, false);
}

tg_status tg_require_unused(const tg_verifier *verifier, tg_field field, const char *feature)
{
    if (field.value == 0) {
        return TG_OK;
    }
    return tg_refuse(verifier, TG_RULE_feature_not_on_target, field, 0, "is set, but %s has no %s",
                     tg_target_name(verifier->target), feature);
}

tg_status tg_require_space(const tg_verifier *verifier, tg_rule rule, tg_field field,
                           tg_memory_space wanted)
{
    static const char *const names[] = {
        [TG_MEMORY_NONE] = "unset",
        [TG_MEMORY_GLOBAL] = "global memory",
        [TG_MEMORY_SHARED] = "the block's shared memory (cta)",
        [TG_MEMORY_CLUSTER] = "the cluster's shared memory",
    };
    if (field.value == wanted) {
        return TG_OK;
    }
    return tg_refuse(verifier, rule, field, wanted, "is %s, but must be %s", names[field.value],
                     names[wanted]);
}
