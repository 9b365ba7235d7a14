#include "kit/target.h"

#include "conformance/case.h"

#include <string.h>

/* A hang costs a whole patience, and a fault only a new process. */
enum { MOST_HANGS = 3, MOST_FAULTS = 6 };

family *family_of(target *on, const char *kernel)
{
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(kernel, ":"), kernel);
    for (int i = 0; i < on->family_count; i++) {
        if (strcmp(on->families[i].name, name) == 0) {
            return &on->families[i];
        }
    }
    on->family_count += on->family_count < MAX_FAMILIES;
    family *added = &on->families[on->family_count - 1];
    memcpy(added->name, name, sizeof name);
    return added;
}

static bool has_reached(target *on, const char *kernel, int hangs, int faults)
{
    const family *own = family_of(on, kernel);
    for (const family *other = on->families; other < on->families + on->family_count; other++) {
        const bool counts = other == own || (strcmp(own->name, PLANNER_NAME) == 0 &&
                                             strcmp(other->name, TRANSFER_NAME) != 0);
        if (counts && (other->hangs >= hangs || other->faults >= faults)) {
            return true;
        }
    }
    return false;
}

bool family_is_troubled(target *on, const char *kernel)
{
    return has_reached(on, kernel, 1, 1);
}

bool family_is_written_off(target *on, const char *kernel)
{
    return has_reached(on, kernel, MOST_HANGS, MOST_FAULTS);
}

cli_text target_request(const target *on, standing worst)
{
    cli_text request = {"auto"};
    for (const family *each = on->families; each < on->families + on->family_count; each++) {
        if (each->standing > worst) {
            CLI_APPEND(request.string, "%cwithout=%s", strchr(request.string, ':') ? ',' : ':',
                       each->name);
        }
    }
    return request;
}
