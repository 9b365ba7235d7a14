#include "cuda/driver.h"

#include "base/arithmetic.h"

#include <stddef.h>
#include <string.h>

static const char library_name[] = TG_CUDA_DRIVER_NAME;

#define ENTRY(name, since) {"cu" #name, since, offsetof(tg_cuda_driver, name)},
static const struct {
    const char *name;
    int since;
    size_t offset;
} entries[] = {TG_CUDA_FUNCTIONS(ENTRY)};
#undef ENTRY

/* Asks with a function that every driver has had, so that even the oldest gets a clear answer. */
static tg_status check_version(tg_cuda_driver *cu, tg_library *library, tg_error *error)
{
    const PFN_cuDriverGetVersion_v2020 get =
        (PFN_cuDriverGetVersion_v2020)tg_library_function(library, "cuDriverGetVersion");
    if (get == NULL) {
        return TG_FAIL(error, TG_NO_DEVICE, "%s is not a CUDA driver", library_name);
    }
    TG_TRY(tg_cuda_check(cu, get(&cu->version), "cuDriverGetVersion", error));
    if (cu->version < TG_LEAST_CUDA_VERSION) {
        return TG_FAIL_FIELD(error, TG_NO_DEVICE, "driver", cu->version, TG_LEAST_CUDA_VERSION,
                             "the NVIDIA driver is too old: it supports CUDA %d.%d, and 13.0 "
                             "(driver 580) or later is needed",
                             cu->version / 1000, cu->version % 1000 / 10);
    }
    return TG_OK;
}

static tg_status find_functions(tg_cuda_driver *cu, tg_library *library, tg_error *error)
{
    const PFN_cuGetProcAddress_v12000 get =
        (PFN_cuGetProcAddress_v12000)tg_library_function(library, "cuGetProcAddress_v2");
    if (get == NULL) {
        return TG_FAIL(error, TG_NO_DEVICE, "the CUDA driver offers no cuGetProcAddress");
    }
    for (size_t i = 0; i < TG_COUNT_OF(entries); i++) {
        void *function = NULL;
        if (get(entries[i].name, &function, entries[i].since, CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                NULL) != CUDA_SUCCESS ||
            function == NULL) {
            return TG_FAIL(error, TG_NO_DEVICE, "the CUDA driver offers no %s", entries[i].name);
        }
        memcpy((char *)cu + entries[i].offset, (const void *)&function, sizeof function);
    }
    return TG_OK;
}

tg_status tg_cuda_driver_load(tg_cuda_driver *cu, tg_error *error)
{
    *cu = (tg_cuda_driver){0};
    const char *reason = "";
    /* Once initialised it has threads of its own, and cannot be shut down. */
    tg_library *library = tg_library_open_for_good(library_name, &reason);
    if (library == NULL) {
        return TG_FAIL(error, TG_NO_DEVICE, "no NVIDIA driver is installed: %s", reason);
    }
    TG_TRY(check_version(cu, library, error));
    TG_TRY(find_functions(cu, library, error));
    return TG_CU(cu, error, Init, 0);
}

static const char *cause_of(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_NO_DEVICE: return "the NVIDIA driver has found no device";
    case CUDA_ERROR_STUB_LIBRARY: return TG_CUDA_DRIVER_NAME " is the toolkit's stub, not a driver";
    case CUDA_ERROR_DEVICE_UNAVAILABLE: return "the device is reserved or prohibited";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
        return TG_CUDA_DRIVER_NAME " does not match the kernel module";
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
        return "the NVIDIA driver is older than the toolkit that built this library";
    default: return tg_status_name(tg_cuda_status(result));
    }
}

void tg_cuda_report(const tg_cuda_driver *cu, CUresult result, const char *function,
                    tg_error *error)
{
    const char *name = NULL;
    if (cu->GetErrorName == NULL || cu->GetErrorName(result, &name) != CUDA_SUCCESS) {
        name = "CUresult";
    }
    tg_error_set(error, &(tg_fault){.status = tg_cuda_status(result), .driver_code = result},
                 "%s: %s returned %s (%d)", cause_of(result), function, name, result);
}
