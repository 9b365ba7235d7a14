/* The means of stating a rule once for known and open fields alike. A requirement on a known field
 * is checked on the spot. On an open one it narrows the field's domain, for binding to check. */
#ifndef TG_TRANSFER_VERIFIER_H
#define TG_TRANSFER_VERIFIER_H

#include "base/error.h"
#include "transfer/geometry.h"
#include "transfer/rules.h"

/* The fields that may be open, in the order of tg_transfer_values. */
enum {
    TG_SLOT_SIZES = 0,
    TG_SLOT_STRIDES = TG_SLOT_SIZES + TG_MAX_RANK,
    TG_SLOT_TILE = TG_SLOT_STRIDES + TG_MAX_RANK,
    TG_SLOT_ADDRESS = TG_SLOT_TILE + TG_MAX_RANK,
    TG_SLOT_SHARED_ADDRESS = TG_SLOT_ADDRESS + 1,
    TG_SLOT_BARRIER_ADDRESS = TG_SLOT_ADDRESS + 2,
    TG_SLOT_COUNT = TG_SLOT_ADDRESS + 3,
    TG_NO_SLOT = -1
};

/* The multiples of a power of two within a range. */
typedef struct tg_domain {
    int64_t least, most, multiple;
} tg_domain;

static inline bool tg_domain_holds(const tg_domain *domain, int64_t value)
{
    return value >= domain->least && value <= domain->most && (value & (domain->multiple - 1)) == 0;
}

typedef struct tg_verifier {
    tg_transfer transfer;
    tg_target target;
    const tg_element_format *format;
    int rank;
    tg_domain domains[TG_SLOT_COUNT];
    tg_error *error;
} tg_verifier;

/* A number in the transfer, and what to call it in a refusal. */
typedef struct tg_field {
    const char *name;
    int64_t value;
    int index; /* Within a list, or -1. */
    int slot;
    bool is_bits; /* An address or a mask: unsigned, and shown in hexadecimal. */
} tg_field;

#define TG_NAMED(name, value) ((tg_field){name, (int64_t)(value), -1, TG_NO_SLOT, false})
#define TG_MEMBER(verifier, member) TG_NAMED(#member, (verifier)->transfer.member)
#define TG_ENTRY(verifier, list, index)                                                            \
    ((tg_field){#list, (verifier)->transfer.list.values[index], index, TG_NO_SLOT, false})

tg_field tg_slot_field(const tg_verifier *verifier, int slot);

/* False for the entries past the end of a list, which may hold anything. */
bool tg_slot_is_used(const tg_transfer *transfer, int slot);

/* Refuses, with a clause that says what is wrong; the rule's name and summary are added. */
tg_status tg_refuse(const tg_verifier *verifier, tg_rule rule, tg_field field, int64_t limit,
                    const char *format, ...) TG_PRINTF(5, 6);

tg_status tg_require_range(tg_verifier *verifier, tg_rule rule, tg_field field, int64_t least,
                           int64_t most);
tg_status tg_require_multiple(tg_verifier *verifier, tg_rule rule, tg_field field,
                              int64_t power_of_two);

static inline tg_status tg_require_at_least(tg_verifier *verifier, tg_rule rule, tg_field field,
                                            int64_t least)
{
    return tg_require_range(verifier, rule, field, least, INT64_MAX);
}

static inline tg_status tg_require_at_most(tg_verifier *verifier, tg_rule rule, tg_field field,
                                           int64_t most)
{
    return tg_require_range(verifier, rule, field, INT64_MIN, most);
}

static inline tg_status tg_require_exactly(tg_verifier *verifier, tg_rule rule, tg_field field,
                                           int64_t value)
{
    return tg_require_range(verifier, rule, field, value, value);
}

static inline tg_status tg_require_bits(tg_verifier *verifier, tg_rule rule, tg_field field,
                                        int bits)
{
    return tg_require_range(verifier, rule, field, 0, (int64_t)((UINT64_C(1) << bits) - 1));
}

/* Refuses a field that is not zero, as something that the target cannot do. */
tg_status tg_require_unused(const tg_verifier *verifier, tg_field field, const char *feature);

/* Refuses a memory space other than `wanted`. */
tg_status tg_require_space(const tg_verifier *verifier, tg_rule rule, tg_field field,
                           tg_memory_space wanted);

#endif
