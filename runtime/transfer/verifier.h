/* The means of stating a rule once for known and open fields alike. A requirement on a known field
 * is checked on the spot. On an open one it narrows the field's domain, for binding to check.
 *
 * The first refusal stands and later ones are ignored, so rules read as a plain list. Code that
 * indexes or calculates with a value that it has just bounded must look at `status` first. */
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
    TG_SLOT_COUNT = TG_SLOT_ADDRESS + 3
};

/* The multiples of a power of two within a range. */
typedef struct tg_domain {
    int64_t least, most, multiple;
} tg_domain;

static inline bool tg_domain_holds(const tg_domain *domain, int64_t value)
{
    return value >= domain->least && value <= domain->most && (value & (domain->multiple - 1)) == 0;
}

/* A number in the transfer, and what to call it in a refusal. */
typedef struct tg_field {
    const char *name;
    int64_t value;
    int index;       /* Within a list, or -1. */
    bool is_bits;    /* An address or a mask: unsigned, and shown in hexadecimal. */
    tg_domain *open; /* The values still left to an open field; NULL for a known one. */
} tg_field;

#define TG_NAMED(name, value) ((tg_field){name, (int64_t)(value), -1, false, NULL})
#define TG_MEMBER(v, member) TG_NAMED(#member, (v)->transfer.member)
#define TG_BITS(v, member) ((tg_field){#member, (int64_t)(v)->transfer.member, -1, true, NULL})
/* An entry of a list, which is 0 if the list is left out. */
#define TG_ENTRY(v, list, index)                                                                   \
    ((tg_field){#list, tg_list_value_or(&(v)->transfer.list, index, 0), index, false, NULL})

typedef struct tg_verifier {
    tg_transfer transfer;
    tg_target target;
    const tg_element_format *format;
    int rank;
    union { /* Zero past the end of a list. */
        tg_field slots[TG_SLOT_COUNT];
        struct {
            tg_field sizes[TG_MAX_RANK], strides[TG_MAX_RANK], tile[TG_MAX_RANK];
            tg_field address, shared_address, barrier_address;
        };
    };
    tg_domain domains[TG_SLOT_COUNT]; /* The open slots point here, so a verifier is not copied. */
    tg_status status;
    tg_error *error;
} tg_verifier;

/* Refuses, with a clause that says what is wrong; the rule's name and summary are added. */
void tg_refuse(tg_verifier *v, tg_rule rule, tg_field field, int64_t limit, const char *format, ...)
    TG_PRINTF(5, 6);

void tg_require_range(tg_verifier *v, tg_rule rule, tg_field field, int64_t least, int64_t most);
void tg_require_multiple(tg_verifier *v, tg_rule rule, tg_field field, int64_t power_of_two);
void tg_require_space(tg_verifier *v, tg_rule rule, tg_field field, tg_memory_space wanted);

/* Refuses a field that is not zero, as something that the target cannot do. */
void tg_require_unused(tg_verifier *v, tg_field field, const char *feature);

static inline void tg_require_at_least(tg_verifier *v, tg_rule rule, tg_field field, int64_t least)
{
    tg_require_range(v, rule, field, least, INT64_MAX);
}

static inline void tg_require_at_most(tg_verifier *v, tg_rule rule, tg_field field, int64_t most)
{
    tg_require_range(v, rule, field, INT64_MIN, most);
}

static inline void tg_require_exactly(tg_verifier *v, tg_rule rule, tg_field field, int64_t value)
{
    tg_require_range(v, rule, field, value, value);
}

static inline void tg_require_bits(tg_verifier *v, tg_rule rule, tg_field field, int bits)
{
    tg_require_range(v, rule, field, 0, (int64_t)((UINT64_C(1) << bits) - 1));
}

#endif
