#include "tune/room.h"

#include "inspect/profile.h"
#include "inspect/recipe.h"
#include "inspect/tuning_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The most that an entry's JSON takes without its names, and that a form adds to that. */
enum { ENTRY_BYTES = 448, FORM_BYTES = 384 };

static cli_exit sort_by_shape(tuning_room *room, const json_t *entries)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        char shape[64];
        snprintf(shape, sizeof shape, "%.0fx%.0fx%.0f", member_number(entry, "m"),
                 member_number(entry, "n"), member_number(entry, "k"));
        if (json_object_get(room->by_shape, shape) == NULL) {
            json_object_set_new(room->by_shape, shape, json_array());
        }
        if (json_array_append(json_object_get(room->by_shape, shape), entry) != 0) {
            return CLI_REFUSE("out of host memory");
        }
    }
    return CLI_SUCCESS;
}

cli_exit room_measure(tuning_room *room, const char *path, const tg_tuning *saved,
                      const tg_profile *profile)
{
    *room = (tuning_room){path, profile, .by_shape = json_object(), .reserved = json_object()};
    json_t *document = NULL;
    CLI_TRY(profile_as_json(profile, &document));
    room->name_bytes =
        strlen(member_text(document, "name")) + strlen(member_text(document, "driver"));
    json_decref(document);
    if (saved == NULL) {
        return CLI_SUCCESS;
    }
    tg_error error = TG_ERROR_INIT;
    char *json = NULL;
    if (tg_tuning_to_json(saved, &json, &error) != TG_OK) {
        return CLI_REFUSE("%s: is full: written out again, %s; tune into another file", path,
                          error.message);
    }
    room->bytes = strlen(json);
    CLI_TRY(cli_adopt_json(json, &document));
    const json_t *entries = json_object_get(document, "entries");
    room->entries = json_array_size(entries);
    const cli_exit status = sort_by_shape(room, entries);
    json_decref(document);
    return status;
}

/* Entries also serve nearby M, so the library is asked about those of this very shape alone. */
static cli_exit has_entry(const tuning_room *room, const char *shape, const tg_problem *problem,
                          bool *found)
{
    json_t *document =
        json_pack("{si sO}", "format", 1, "entries", json_object_get(room->by_shape, shape));
    char *json = json_dumps(document, JSON_COMPACT);
    tg_tuning *alike = NULL;
    char kernel[TUNING_KERNEL_SIZE] = "";
    cli_exit status = CLI_SUCCESS;
    if (json != NULL && tg_tuning_from_json(json, strlen(json), &alike, NULL) == TG_OK) {
        status = tuning_kernel_for(alike, room->profile, *problem, kernel);
    }
    *found = kernel[0] != '\0';
    tg_tuning_destroy(alike);
    free(json);
    json_decref(document);
    return status;
}

cli_exit room_reserve(tuning_room *room, const tg_problem *problem)
{
    char shape[64];
    char product[80];
    snprintf(shape, sizeof shape, SHAPE_FORMAT, problem->max_m, problem->n, problem->k);
    snprintf(product, sizeof product, "%s %s", shape,
             cli_layout_name((cli_layout){problem->a_layout, problem->b_layout}));
    if (json_object_get(room->reserved, product) != NULL) {
        return CLI_SUCCESS;
    }
    json_object_set_new(room->reserved, product, json_null());
    bool replaces = false;
    CLI_TRY(has_entry(room, shape, problem, &replaces));
    room->bytes += TUNING_KERNEL_SIZE;
    if (!replaces) {
        const bool has_form =
            has_scales(problem) || problem->group_count > 0 || problem->flags != 0;
        room->entries++;
        room->bytes += ENTRY_BYTES + room->name_bytes + (has_form ? FORM_BYTES : 0);
    }
    if (room->entries > TUNING_MAX_ENTRIES || room->bytes > TUNING_MAX_BYTES) {
        return CLI_REFUSE(
            "%s: has no room for %s, as a tuning may have at most %d entries and %d MiB; "
            "tune it into another file",
            room->path, product, TUNING_MAX_ENTRIES, TUNING_MAX_BYTES >> 20);
    }
    return CLI_SUCCESS;
}

void room_release(tuning_room *room)
{
    json_decref(room->by_shape);
    json_decref(room->reserved);
}
