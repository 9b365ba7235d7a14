#include "tune/room.h"

#include "inspect/profile.h"
#include "inspect/recipe.h"
#include "inspect/tuning_file.h"

#include <string.h>

/* The most that an entry's JSON takes without its names, and that a form adds to that. */
enum { ENTRY_BYTES = 448, FORM_BYTES = 384 };

static void group_by_shape(const json_t *document, json_t *by_shape)
{
    FOR_EACH_IN (entry, document, "entries") {
        const cli_text shape = cli_format(SHAPE_FORMAT, member_integer(entry, "m"),
                                          member_integer(entry, "n"), member_integer(entry, "k"));
        if (json_object_get(by_shape, shape.string) == NULL) {
            json_object_set_new(by_shape, shape.string, json_array());
        }
        json_array_append(json_object_get(by_shape, shape.string), entry);
    }
}

/* Entries also serve nearby M, so the library is asked about those of this very shape alone. */
static bool has_entry(json_t *of_shape, const tg_profile *profile, tg_problem problem)
{
    tg_tuning *alike = NULL;
    char kernel[TUNING_KERNEL_SIZE] = "";
    if (of_shape != NULL && tuning_of_entries(json_incref(of_shape), &alike, NULL) == TG_OK) {
        tuning_kernel_for(alike, profile, problem,
                          kernel); /* The problem has been planned before. */
    }
    tg_tuning_destroy(alike);
    return kernel[0] != '\0';
}

static size_t bytes_of_new_entry(const tg_profile *profile, const tg_problem *problem)
{
    json_auto_t *device = profile_as_json(profile);
    const bool has_form = has_scales(problem) || problem->a_scaling.zero_type ||
                          problem->b_scaling.zero_type || problem->group_count > 0 ||
                          problem->flags != 0 || problem->hidden_count > 0 ||
                          layers_has_images(problem);
    const size_t names =
        strlen(member_text(device, "name")) + strlen(member_text(device, "driver"));
    return names + ENTRY_BYTES + (has_form ? FORM_BYTES : 0);
}

cli_exit room_check(const char *path, const tg_tuning *saved, const tg_profile *profile,
                    const tg_problem *products, size_t count)
{
    tg_error error = TG_ERROR_INIT;
    char *json = NULL;
    if (saved != NULL && tg_tuning_to_json(saved, &json, &error) != TG_OK) {
        return CLI_REFUSE("%s: is full: written out again, %s; tune into another file", path,
                          error.message);
    }
    size_t bytes = json ? strlen(json) : 0;
    json_auto_t *document = json ? library_document(json) : NULL;
    size_t entries = json_array_size(json_object_get(document, "entries"));
    json_auto_t *by_shape = json_object();
    group_by_shape(document, by_shape);

    const size_t entry_bytes = count > 0 ? bytes_of_new_entry(profile, products) : 0;
    json_auto_t *counted = json_object();
    for (size_t i = 0; i < count; i++) {
        const tg_problem *each = &products[i];
        const cli_text shape =
            cli_format(SHAPE_FORMAT, product_rows(each, each->max_m), each->n, each->k);
        const cli_text name =
            cli_format("%s %s", shape.string, cli_layout_name(cli_layout_of(each)));
        if (json_object_get(counted, name.string) == NULL) {
            json_object_set_new(counted, name.string, json_null());
            const bool is_new = !has_entry(json_object_get(by_shape, shape.string), profile, *each);
            entries += is_new;
            bytes += TUNING_KERNEL_SIZE + (is_new ? entry_bytes : 0);
        }
        if (entries > TUNING_MAX_ENTRIES || bytes > TUNING_MAX_BYTES) {
            return CLI_REFUSE(
                "%s: has no room for %s, as a tuning may have at most %d entries and %d MiB; "
                "tune it into another file",
                path, name.string, TUNING_MAX_ENTRIES, TUNING_MAX_BYTES >> 20);
        }
    }
    return CLI_SUCCESS;
}
