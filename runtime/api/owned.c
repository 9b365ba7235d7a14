#include "api/owned.h"

#include "base/platform.h"

#include <stddef.h>

void tg_own(tg_owned **list, tg_owned *entry, void *object, void (*destroy)(void *object))
{
    tg_mutex_lock(tg_process_mutex());
    *entry = (tg_owned){*list, list, object, destroy};
    if (entry->next != NULL) {
        entry->next->link = &entry->next;
    }
    *list = entry;
    tg_mutex_unlock(tg_process_mutex());
}

void tg_disown(tg_owned *entry)
{
    tg_mutex_lock(tg_process_mutex());
    if (entry->link != NULL) {
        *entry->link = entry->next;
    }
    if (entry->next != NULL) {
        entry->next->link = entry->link;
    }
    tg_mutex_unlock(tg_process_mutex());
}

void tg_destroy_owned(tg_owned **list)
{
    while (*list != NULL) {
        (*list)->destroy((*list)->object);
    }
}
