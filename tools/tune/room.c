#include "tune/room.h"

#include "inspect/profile.h"
#include "inspect/recipe.h"
#include "inspect/tuning_file.h"

#include <string.h>

/* The most that an entry's JSON takes without its names, and that a form adds to that. */
enum { ENTRY_BYTES = 448, FORM_BYTES = 384 };

cli_exit room_measure(tuning_room *room, const char *path, const tg_tuning *saved,
                      const tg_profile *profile)
{
    *room = (tuning_room){path, profile, .by_shape = json_object(), .reserved = json_object()};
    json_auto_t *device = profile_as_json(profile);
    room->name_bytes = strlen(member_text(device, "name")) + strlen(member_text(device, "driver"));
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
    json_auto_t *document = library_document(json);
    FOR_EACH_IN (entry, document, "entries") {
        const cli_text shape = cli_format(SHAPE_FORMAT, member_integer(entry, "m"),
                                          member_integer(entry, "n"), member_integer(entry, "k"));
        if (json_object_get(room->by_shape, shape.string) == NULL) {
            json_object_set_new(room->by_shape, shape.string, json_array());
        }
        json_array_append(json_object_get(room->by_shape, shape.string), entry);
        room->entries++;
    }
    return CLI_SUCCESS;
}

/* Entries also serve nearby M, so the library is asked about those of this very shape alone. */
static cli_exit has_entry(const tuning_room *room, const char *shape, const tg_problem *problem,
                          bool *found)
{
    json_t *entries = json_incref(json_object_get(room->by_shape, shape));
    tg_tuning *alike = NULL;
    char kernel[TUNING_KERNEL_SIZE] = "";
    cli_exit status = CLI_SUCCESS;
    if (entries != NULL && tuning_of_entries(entries, &alike, NULL) == TG_OK) {
        status = tuning_kernel_for(alike, room->profile, *problem, kernel);
    }
    *found = kernel[0] != '\0';
    tg_tuning_destroy(alike);
    return status;
}

cli_exit room_reserve(tuning_room *room, const tg_problem *problem)
{
    const cli_text shape = cli_format(SHAPE_FORMAT, problem->max_m, problem->n, problem->k);
    const cli_text product =
        cli_format("%s %s", shape.string, cli_layout_name(cli_layout_of(problem)));
    if (json_object_get(room->reserved, product.string) != NULL) {
        return CLI_SUCCESS;
    }
    json_object_set_new(room->reserved, product.string, json_null());
    bool replaces = false;
    CLI_TRY(has_entry(room, shape.string, problem, &replaces));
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
            room->path, product.string, TUNING_MAX_ENTRIES, TUNING_MAX_BYTES >> 20);
    }
    return CLI_SUCCESS;
}

void room_release(tuning_room *room)
{
    json_decref(room->by_shape);
    json_decref(room->reserved);
}
