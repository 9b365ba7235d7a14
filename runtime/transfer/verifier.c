#include "transfer/verifier.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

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

void tg_refuse(tg_verifier *v, tg_rule rule, tg_field field, int64_t limit, const char *format, ...)
{
    if (v->status != TG_OK) {
        return;
    }
    v->status = rules[rule].status;

    char clause[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(clause, sizeof clause, format, arguments);
    va_end(arguments);

    char name[sizeof v->error->field];
    snprintf(name, sizeof name, field.index < 0 ? "%s" : "%s[%d]", field.name, field.index);
    const tg_fault fault = {v->status, name, rules[rule].name, field.value, limit, 0};
    tg_error_set(v->error, &fault, "%s: %s %s. %s.", fault.rule, name, clause, rules[rule].summary);
}

static void refuse_value(tg_verifier *v, tg_rule rule, tg_field field, const char *relation,
                         int64_t limit, bool limit_is_bits)
{
    char value[sizeof "-9223372036854775808"];
    char bound[sizeof value];
    snprintf(value, sizeof value, field.is_bits ? "0x%" PRIx64 : "%" PRId64, field.value);
    snprintf(bound, sizeof bound, limit_is_bits ? "0x%" PRIx64 : "%" PRId64, limit);
    tg_refuse(v, rule, field, limit, "is %s, but must be %s%s", value, relation, bound);
}

/* Narrows an open field's domain, and refuses when that leaves nothing to bind. */
static void narrow(tg_verifier *v, tg_rule rule, tg_field field, tg_domain required, int64_t limit)
{
    tg_domain *domain = field.open;
    domain->least = TG_MAX(domain->least, required.least);
    domain->most = TG_MIN(domain->most, required.most);
    domain->multiple = TG_MAX(domain->multiple, required.multiple);
    if ((domain->most & -domain->multiple) < domain->least) {
        tg_refuse(v, rule, field, limit,
                  "is open, but would have to be a multiple of %" PRId64 " from %" PRId64
                  " to %" PRId64,
                  domain->multiple, domain->least, domain->most);
    }
}

void tg_require_range(tg_verifier *v, tg_rule rule, tg_field field, int64_t least, int64_t most)
{
    if (field.open != NULL) {
        narrow(v, rule, field, (tg_domain){least, most, 1},
               least > field.open->most ? least : most);
    } else if (field.value < least && !field.is_bits) {
        refuse_value(v, rule, field, least == most ? "" : "at least ", least, false);
    } else if (field.value < least || field.value > most) { /* As bits, a negative is too large. */
        refuse_value(v, rule, field, least == most ? "" : "at most ", most, field.is_bits);
    }
}

void tg_require_multiple(tg_verifier *v, tg_rule rule, tg_field field, int64_t power_of_two)
{
    if (field.open != NULL) {
        narrow(v, rule, field, (tg_domain){INT64_MIN, INT64_MAX, power_of_two}, power_of_two);
    } else if (field.value % power_of_two != 0) {
        refuse_value(v, rule, field, "a multiple of ", power_of_two, false);
    }
}

void tg_require_space(tg_verifier *v, tg_rule rule, tg_field field, tg_memory_space wanted)
{
    static const char *const names[] = {
        [TG_MEMORY_NONE] = "unset",
        [TG_MEMORY_GLOBAL] = "global memory",
        [TG_MEMORY_SHARED] = "the block's shared memory (cta)",
        [TG_MEMORY_CLUSTER] = "the cluster's shared memory",
    };
    if (field.value != wanted) {
        tg_refuse(v, rule, field, wanted, "is %s, but must be %s", names[field.value],
                  names[wanted]);
    }
}

void tg_require_unused(tg_verifier *v, tg_field field, const char *feature)
{
    if (field.value != 0) {
        tg_refuse(v, TG_RULE_feature_not_on_target, field, 0, "is set, but %s has no %s",
                  tg_target_name(v->target), feature);
    }
}
