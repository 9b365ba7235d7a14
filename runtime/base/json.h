/* Conveniences over Jansson: building documents with one check for memory at the end, and moving
 * structs to and from objects by a table. */
#ifndef TG_BASE_JSON_H
#define TG_BASE_JSON_H

#include <jansson.h>
#include <tilegemm/tilegemm.h>

/* These take over both references, either of which may be NULL, and return the container. If
 * anything is missing or cannot be added, they release both and return NULL. */
json_t *tg_json_append(json_t *array, json_t *value);
json_t *tg_json_set(json_t *object, const char *key, json_t *value);

/* Takes over `document`; NULL means that memory ran out. The text is released with tg_free. */
tg_status tg_json_to_text(json_t *document, char **text, tg_error *error);

tg_status tg_json_from_text(const char *text, size_t size, json_t **document, tg_error *error);

/* The index of a string among `names`, or `count` if it is not one of them. */
uint32_t tg_json_choice(const json_t *value, const char *const *names, uint32_t count);

typedef enum tg_json_kind {
    TG_JSON_KIND_TEXT,   /* char[most] */
    TG_JSON_KIND_FLAG,   /* bool */
    TG_JSON_KIND_U32,    /* uint32_t, from least to most */
    TG_JSON_KIND_U64,    /* uint64_t, likewise */
    TG_JSON_KIND_RATE,   /* double, positive */
    TG_JSON_KIND_CHOICE, /* An enum, written as one of `most` names */
    TG_JSON_KIND_TYPE    /* tg_type */
} tg_json_kind;

/* A table of these ends with a row whose key is NULL. */
typedef struct tg_json_field {
    const char *key;
    tg_json_kind kind;
    size_t offset;
    int64_t least, most;
    const char *const *names;
} tg_json_field;

/* clang-format off */
#define TG_JSON_FIELD(type, member, kind, least, most, names) \
    {#member, TG_JSON_KIND_##kind, offsetof(type, member), least, most, names}
#define TG_JSON_TEXT(type, member) TG_JSON_FIELD(type, member, TEXT, 0, sizeof(((type *)NULL)->member), NULL)
#define TG_JSON_FLAG(type, member) TG_JSON_FIELD(type, member, FLAG, 0, 0, NULL)
#define TG_JSON_U32(type, member, least, most) TG_JSON_FIELD(type, member, U32, least, most, NULL)
#define TG_JSON_U64(type, member) TG_JSON_FIELD(type, member, U64, 0, INT64_MAX, NULL)
#define TG_JSON_RATE(type, member) TG_JSON_FIELD(type, member, RATE, 0, 0, NULL)
#define TG_JSON_TYPE(type, member) TG_JSON_FIELD(type, member, TYPE, 0, 0, NULL)
#define TG_JSON_CHOICE(type, member, names) \
    TG_JSON_FIELD(type, member, CHOICE, 0, sizeof(names) / sizeof((names)[0]), names)
/* clang-format on */

/* Adds the fields to an object, as tg_json_set adds one. */
json_t *tg_json_write_to(json_t *object, const tg_json_field *fields, const void *record);

static inline json_t *tg_json_write(const tg_json_field *fields, const void *record)
{
    return tg_json_write_to(json_object(), fields, record);
}

/* Every field must be present. `what` names the object in errors. */
tg_status tg_json_read(const tg_json_field *fields, const json_t *object, const char *what,
                       void *record, tg_error *error);

#endif
