/* Device memory that the library owns. */
#include "api/backend.h"

#include <inttypes.h>
#include <stdlib.h>

static void destroy_buffer(void *buffer)
{
    tg_buffer_destroy(buffer);
}

tg_status tg_buffer_create(tg_device *device, uint64_t size, const void *contents,
                           tg_buffer **buffer, tg_error *error)
{
    TG_CLEAR_RESULT(buffer, error);
    TG_REQUIRE(device, error);
    if (device->imported) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "device", 0, 0,
                             "an imported device makes no buffers; use the application's own");
    }
    const uint64_t limit = device->profile.max_allocation_bytes - TG_BUFFER_ALIGNMENT;
    if (size > limit) {
        return TG_FAIL_FIELD(error, TG_OUT_OF_DEVICE_MEMORY, "size", size, limit,
                             "a buffer of %" PRIu64 " bytes is needed, but %s allows %" PRIu64,
                             size, device->profile.name, limit);
    }
    tg_buffer *created = calloc(1, device->backend->buffer_size);
    if (created == NULL) {
        return TG_FAIL_MEMORY(error, "a buffer");
    }
    *created = (tg_buffer){.device = device, .span.size = size};
    tg_own(&device->owned, &created->owned, created, destroy_buffer);
    tg_status status = device->backend->buffer_create(created, error);
    if (status == TG_OK && contents != NULL) {
        status = tg_buffer_write(created, 0, contents, size, error);
    }
    if (status != TG_OK) {
        tg_buffer_destroy(created);
        return status;
    }
    *buffer = created;
    return TG_OK;
}

void tg_buffer_destroy(tg_buffer *buffer)
{
    if (buffer != NULL) {
        tg_disown(&buffer->owned);
        buffer->device->backend->buffer_destroy(buffer);
        free(buffer);
    }
}

tg_span tg_buffer_span(const tg_buffer *buffer)
{
    return buffer ? buffer->span : (tg_span){0, 0};
}

static tg_status check_copy(const tg_buffer *buffer, uint64_t offset, const void *host_memory,
                            uint64_t size, tg_error *error)
{
    TG_REQUIRE(buffer, error);
    if (offset > buffer->span.size || size > buffer->span.size - offset) {
        return TG_FAIL_FIELD(error, TG_INVALID_ARGUMENT, "size", size, buffer->span.size,
                             "%" PRIu64 " bytes at offset %" PRIu64
                             " do not fit a buffer of %" PRIu64,
                             size, offset, buffer->span.size);
    }
    if (size > 0) {
        TG_REQUIRE(host_memory, error);
    }
    return TG_OK;
}

tg_status tg_buffer_write(tg_buffer *buffer, uint64_t offset, const void *from, uint64_t size,
                          tg_error *error)
{
    TG_TRY(check_copy(buffer, offset, from, size, error));
    return size ? buffer->device->backend->buffer_copy(buffer, offset, from, NULL, size, error)
                : TG_OK;
}

tg_status tg_buffer_read(const tg_buffer *buffer, uint64_t offset, void *to, uint64_t size,
                         tg_error *error)
{
    TG_TRY(check_copy(buffer, offset, to, size, error));
    return size ? buffer->device->backend->buffer_copy(buffer, offset, NULL, to, size, error)
                : TG_OK;
}
