#include "api/roster.h"

#include "base/text.h"

#include <inttypes.h>

tg_status tg_roster_visit(const tg_roster *roster, tg_device_visitor *visit, void *context,
                          tg_error *error)
{
    for (uint32_t i = 0; i < roster->count; i++) {
        tg_profile profile = {0};
        tg_error reason = TG_ERROR_INIT;
        const tg_status status = roster->read(roster, i, &profile, &reason);
        if (status == TG_OUT_OF_HOST_MEMORY) {
            return tg_error_forward(error, &reason);
        }
        visit(context, i, &profile, status == TG_OK ? NULL : reason.message);
    }
    return TG_OK;
}

static void add_refusal(tg_error *refusal, const tg_roster *roster, uint32_t index,
                        const char *name, const tg_error *reason)
{
    tg_append(refusal->message, sizeof refusal->message, "%s%s:%u (%s) is unusable: %s",
              refusal->message[0] ? "; " : "", tg_backend_name(roster->backend), index, name,
              reason->message);
    if (refusal->status == TG_NO_DEVICE && reason->status != TG_UNSUPPORTED) {
        refusal->status = reason->status;
        refusal->driver_code = reason->driver_code;
    }
}

tg_status tg_roster_choose(const tg_roster *roster, int64_t wanted, uint32_t *index,
                           tg_profile *profile, tg_error *error)
{
    const char *backend = tg_backend_name(roster->backend);
    if (wanted >= roster->count) {
        return TG_FAIL_FIELD(error, TG_NO_DEVICE, "selector", wanted, roster->count - 1,
                             "there is no device %s:%" PRId64 "; the last is %s:%u", backend,
                             wanted, backend, roster->count - 1);
    }
    tg_error refusal = TG_ERROR_INIT;
    refusal.status = TG_NO_DEVICE;
    for (tg_device_kind kind = TG_KIND_COUNT; kind-- > 0;) {
        for (*index = 0; *index < roster->count; (*index)++) {
            if ((wanted != TG_BEST_DEVICE && wanted != *index) ||
                kind != (roster->kind ? roster->kind(roster, *index) : TG_KIND_DISCRETE)) {
                continue;
            }
            *profile = (tg_profile){0};
            tg_error reason = TG_ERROR_INIT;
            const tg_status status = roster->read(roster, *index, profile, &reason);
            if (status == TG_OK || status == TG_OUT_OF_HOST_MEMORY) {
                return status == TG_OK ? TG_OK : tg_error_forward(error, &reason);
            }
            add_refusal(&refusal, roster, *index, profile->name, &reason);
        }
    }
    return tg_error_forward(error, &refusal);
}
