/* A device's list of the plans and buffers that were made on it, so that none outlives it. */
#ifndef TG_API_OWNED_H
#define TG_API_OWNED_H

/* A member of the object that it stands for. Zeroed, it is in no list. */
typedef struct tg_owned {
    struct tg_owned *next;
    struct tg_owned **link; /* The pointer that points here. */
    void *object;
    void (*destroy)(void *object); /* Must call tg_disown. */
} tg_owned;

void tg_own(tg_owned **list, tg_owned *entry, void *object, void (*destroy)(void *object));
void tg_disown(tg_owned *entry);

/* Newest first. Nothing else may use the list meanwhile. */
void tg_destroy_owned(tg_owned **list);

#endif
