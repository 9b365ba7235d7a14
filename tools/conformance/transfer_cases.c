#include "conformance/transfer_cases.h"

#include "cli/host.h"
#include "conformance/case_sources.h"
#include "conformance/transfer_launch.h"

/* ---- Forms --------------------------------------------------------------------------------- */

/* Each kind comes tiled in ranks 1 to 5 and im2col in ranks 3 to 5, with a cache hint and without.
 */
typedef enum form_kind { LOAD_OWN, LOAD_CLUSTER, LOAD_MULTICAST, STORE } form_kind;
enum { LEAST_IM2COL_RANK = 3, SHAPES = 8, FORMS_OF_A_KIND = 2 * SHAPES };

static form_kind kind_of(int form)
{
    return (form_kind)(form / FORMS_OF_A_KIND);
}

/* Of its tensor, it has only the rank. */
static tg_transfer transfer_of(int form)
{
    const int shape = form % FORMS_OF_A_KIND / 2;
    const form_kind kind = kind_of(form);
    tg_transfer t = TG_TRANSFER_INIT;
    t.direction = kind == STORE ? TG_DIRECTION_STORE : TG_DIRECTION_LOAD;
    t.buffer_space =
        kind == LOAD_CLUSTER || kind == LOAD_MULTICAST ? TG_MEMORY_CLUSTER : TG_MEMORY_SHARED;
    t.mode = shape < TG_MAX_RANK ? TG_MODE_TILE : TG_MODE_IM2COL;
    t.flags = form % 2 ? TG_TRANSFER_CACHE_HINT : 0;
    t.sizes.count = shape < TG_MAX_RANK ? 1 + shape : LEAST_IM2COL_RANK + shape - TG_MAX_RANK;
    return t;
}

void transfer_form_describe(int form, char text[DESCRIPTION_SIZE])
{
    static const char *const kinds[] = {"load", "load into the cluster", "multicast load", "store"};
    const tg_transfer t = transfer_of(form);
    snprintf(text, DESCRIPTION_SIZE, "transfer: %s, %s, rank %d%s", kinds[kind_of(form)],
             t.mode == TG_MODE_TILE ? "tiled" : "im2col", (int)t.sizes.count,
             t.flags ? ", cache hint" : "");
}

void add_transfer_cases(const case_builder *builder)
{
    for (int form = 0; form < TRANSFER_FORMS; form++) {
        const bool is_tiled = transfer_of(form).mode == TG_MODE_TILE;
        const assumption tiled =
            kind_of(form) == STORE ? ASSUMPTION_RAGGED_STORES : ASSUMPTION_NAN_FILL;
        case_append(builder,
                    (conformance_case){form + 1, FEATURE_ASSUMPTIONS,
                                       is_tiled ? tiled : ASSUMPTION_IM2COL, .is_transfer = true,
                                       .subcase_count = TRANSFER_SUBCASES,
                                       .kernel.name = TRANSFER_NAME, .split = 1});
    }
}

/* ---- Drawing a transfer -------------------------------------------------------------------- */

/* Ragged sizes, padded rows, steps, and a tile that may overhang any edge. Returns the tensor's
 * bytes. */
static size_t choose_tensor(random_source *random, tg_transfer *t, int rank)
{
    static const tg_element elements[] = {TG_TYPE_U8, TG_TYPE_F16, TG_TYPE_F32,
                                          TG_ELEMENT_UNSIGNED(64)};
    const int64_t choice = random_between(random, 0, 3);
    const int64_t unit = 16 >> choice; /* Elements in 16 bytes. */
    const bool loads = t->direction == TG_DIRECTION_LOAD;
    t->element = elements[choice];
    t->fill =
        (choice == 1 || choice == 2) && random_between(random, 0, 1) ? TG_FILL_NAN : TG_FILL_ZERO;
    t->swizzle = (tg_swizzle)random_between(random, 0, 3);
    t->strides.count = t->tile.count = t->steps.count = t->coordinates.count = rank;

    const int inner = rank - 1;
    t->tile.values[inner] =
        unit * (t->swizzle == TG_SWIZZLE_NONE ? random_between(random, 1, 5) : 1 << t->swizzle);
    t->sizes.values[inner] = random_between(random, unit + 1, 9 * unit);
    t->strides.values[inner] = t->steps.values[inner] = 1;
    t->coordinates.values[inner] = unit * random_between(random, loads ? -1 : 0, 1);
    int64_t stride = 10 * unit;
    for (int i = inner - 1; i >= 0; i--) {
        t->sizes.values[i] = random_between(random, 3, 5);
        t->strides.values[i] = stride;
        t->tile.values[i] = random_between(random, 1, rank == 2 ? 20 : 3);
        t->steps.values[i] = random_between(random, 1, 2);
        t->coordinates.values[i] = random_between(random, loads ? -1 : 0, 2);
        stride *= t->sizes.values[i];
    }
    return (size_t)(stride << choice);
}

static void choose_pixels(random_source *random, tg_transfer *t, int rank)
{
    const bool loads = t->direction == TG_DIRECTION_LOAD;
    t->tile = (tg_list){2, {random_between(random, 1, 60), t->tile.values[rank - 1]}};
    t->lower_corner.count = t->upper_corner.count = rank - 2;
    t->offsets.count = loads ? rank - 2 : 0;
    for (int i = 0; i < rank - 2; i++) {
        t->lower_corner.values[i] =
            loads ? random_between(random, -2, 0) : random_between(random, 0, 1);
        t->upper_corner.values[i] = random_between(random, -1, loads ? 1 : 0);
        t->offsets.values[i] = loads ? random_between(random, 0, 2) : 0;
        t->coordinates.values[1 + i] =
            random_between(random, t->lower_corner.values[i],
                           t->sizes.values[1 + i] - 1 + t->upper_corner.values[i]);
    }
}

static void choose_blocks(random_source *random, form_kind kind, tg_transfer *t, transfer_job *job)
{
    job->buffer_offset = 128 * (uint32_t)random_between(random, 0, 7);
    t->shared_address = TRANSFER_IMAGE_ALIGNMENT + job->buffer_offset;
    if (kind == LOAD_MULTICAST) {
        t->multicast_mask = job->receivers = (uint32_t)random_between(random, 1, 3);
    } else if (kind != STORE) {
        job->target = kind == LOAD_CLUSTER ? (uint32_t)random_between(random, 0, 1) : 0;
        job->receivers = 1U << job->target;
    }
}

static void describe_list(const char *name, const tg_list *list, char text[DESCRIPTION_SIZE])
{
    for (int64_t i = 0; i < list->count; i++) {
        DESCRIBE_MORE(text, "%s%" PRId64, i == 0 ? name : ",", list->values[i]);
    }
}

static void describe(const tg_transfer *t, const transfer_job *job, char text[DESCRIPTION_SIZE])
{
    snprintf(text, DESCRIPTION_SIZE,
             "element 0x%x, swizzle %u, fill %u, buffer offset %u, receivers 0x%x", t->element,
             t->swizzle, t->fill, job->buffer_offset, job->receivers);
    describe_list("; sizes ", &t->sizes, text);
    describe_list("; strides ", &t->strides, text);
    describe_list("; tile ", &t->tile, text);
    describe_list("; steps ", &t->steps, text);
    describe_list("; coordinates ", &t->coordinates, text);
    describe_list("; lower corner ", &t->lower_corner, text);
    describe_list("; upper corner ", &t->upper_corner, text);
    describe_list("; offsets ", &t->offsets, text);
}

/* ---- Running it ---------------------------------------------------------------------------- */

/* One buffer holds each block's shared memory, and then the tensor. */
enum { TENSOR_OFFSET = TRANSFER_BLOCKS * TRANSFER_IMAGE_BYTES };

static tg_status perform(const tg_transfer *t, transfer_job *job, tg_error *error)
{
    tg_lowering lowering = TG_LOWERING_INIT;
    tg_ptx_form form = TG_PTX_FORM_INIT;
    tg_status status = tg_transfer_lower(t, TG_TARGET_SM_90A, &lowering, error);
    status = status ? status : tg_transfer_ptx(t, TG_TARGET_SM_90A, &form, error);
    job->expected_bytes = (uint32_t)lowering.moved_bytes;
    for (uint32_t i = 0; i < form.coordinate_count; i++) {
        job->coordinates[i] = (int32_t)t->coordinates.values[form.coordinate_count - 1 - i];
    }
    for (uint32_t i = 0; i < form.offset_count; i++) {
        job->offsets[i] = (uint16_t)t->offsets.values[form.offset_count - 1 - i];
    }
    return status ? status : transfer_launch(&form, &lowering, job, error);
}

static tg_status emulate(const tg_transfer *t, const transfer_job *job, uint8_t *memory,
                         size_t size, tg_error *error)
{
    uint8_t *tensor = memory + TENSOR_OFFSET;
    const size_t tensor_size = size - TENSOR_OFFSET;
    const size_t room = TRANSFER_IMAGE_BYTES - job->buffer_offset;
    uint8_t *buffer = memory + job->buffer_offset;
    if (t->direction == TG_DIRECTION_STORE) {
        return tg_transfer_emulate(t, TG_TARGET_SM_90A, buffer, room, tensor, tensor_size, error);
    }
    tg_status status = TG_OK;
    for (size_t block = 0; block < TRANSFER_BLOCKS && status == TG_OK; block++) {
        if (job->receivers >> block & 1) {
            status = tg_transfer_emulate(t, TG_TARGET_SM_90A, tensor, tensor_size,
                                         buffer + block * TRANSFER_IMAGE_BYTES, room, error);
        }
    }
    return status;
}

/* `expected` arrives holding the memory as it is before the transfer. */
static tg_status run_both_ways(tg_device *device, tg_transfer *t, transfer_job *job,
                               uint8_t *expected, uint8_t *actual, size_t size, tg_error *error)
{
    tg_buffer *buffer = NULL;
    tg_status status = tg_buffer_create(device, size, expected, &buffer, error);
    job->images = tg_buffer_span(buffer).address;
    t->address = job->images + TENSOR_OFFSET;
    status = status ? status : perform(t, job, error);
    status = status ? status : tg_buffer_read(buffer, 0, actual, size, error);
    tg_buffer_destroy(buffer);
    return status ? status : emulate(t, job, expected, size, error);
}

static bool agree(const uint8_t *expected, const uint8_t *actual, size_t size,
                  subcase_finding *finding)
{
    static const char *const places[] = {"block 0's shared memory", "block 1's shared memory",
                                         "the tensor"};
    for (size_t at = 0; at < size; at++) {
        if (expected[at] != actual[at]) {
            const size_t place = at < TENSOR_OFFSET ? at / TRANSFER_IMAGE_BYTES : TRANSFER_BLOCKS;
            return FOUND(finding, "byte %zu of %s is 0x%02x, but the reference has 0x%02x",
                         at - place * TRANSFER_IMAGE_BYTES, places[place], actual[at],
                         expected[at]);
        }
    }
    return true;
}

bool transfer_subcase_run(tg_device *device, int form, uint64_t seed, int index,
                          char description[DESCRIPTION_SIZE], subcase_finding *finding)
{
    random_source random = random_sequence(seed, form, index);
    tg_transfer t = transfer_of(form);
    const int rank = (int)t.sizes.count;
    transfer_job job = {0};
    const size_t size = TENSOR_OFFSET + choose_tensor(&random, &t, rank);
    if (t.mode == TG_MODE_IM2COL) {
        choose_pixels(&random, &t, rank);
    }
    choose_blocks(&random, kind_of(form), &t, &job);
    describe(&t, &job, description);

    uint8_t *expected = host_allocate(2, size);
    for (size_t i = 0; i < size; i++) {
        expected[i] = (uint8_t)random_bits(&random);
    }
    tg_error error = TG_ERROR_INIT;
    const tg_status status =
        run_both_ways(device, &t, &job, expected, expected + size, size, &error);
    const bool passed =
        call_succeeded(finding, status, &error) && agree(expected, expected + size, size, finding);
    free(expected);
    return passed;
}
