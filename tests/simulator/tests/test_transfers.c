/* Every sm_90a form of the transfer descriptor is lowered by the library, run on the simulator, and
 * compared with the library's host reference. The two share no code. */
#include "cli/random.h"
#include "harness.h"
#include "kernels/transfer_job.h"

#include <tilegemm/transfer.h>

enum { TENSOR_BYTES = 1 << 17, CASES = 12, FIRST_SHARED_ADDRESS = 1024 };

static random_source source;
static uint8_t tensor[TENSOR_BYTES], images[2][IMAGE_BYTES], from_device[TENSOR_BYTES];

static int64_t between(int64_t least, int64_t most)
{
    return random_between(&source, least, most);
}

static void fill_randomly(uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        bytes[i] = (uint8_t)random_bits(&source);
    }
}

/* Ragged sizes, padded rows, steps, and a tile that may overhang any edge. Returns the tensor's
 * bytes. */
static size_t choose_tensor(tg_transfer *t, int rank)
{
    static const tg_element elements[] = {TG_TYPE_U8, TG_TYPE_F16, TG_TYPE_F32,
                                          TG_ELEMENT_UNSIGNED(64)};
    const int64_t choice = between(0, 3);
    const int64_t unit = 16 >> choice; /* Elements in 16 bytes. */
    const bool loads = t->direction == TG_DIRECTION_LOAD;
    t->element = elements[choice];
    t->fill = (choice == 1 || choice == 2) && between(0, 1) ? TG_FILL_NAN : TG_FILL_ZERO;
    t->swizzle = (tg_swizzle)between(0, 3);
    t->sizes.count = t->strides.count = t->tile.count = t->steps.count = t->coordinates.count =
        rank;

    const int inner = rank - 1;
    t->tile.values[inner] =
        unit * (t->swizzle == TG_SWIZZLE_NONE ? between(1, 5) : 1 << t->swizzle);
    t->sizes.values[inner] = between(unit + 1, 9 * unit);
    t->strides.values[inner] = t->steps.values[inner] = 1;
    t->coordinates.values[inner] = unit * between(loads ? -1 : 0, 1);
    int64_t stride = 10 * unit;
    for (int i = inner - 1; i >= 0; i--) {
        t->sizes.values[i] = between(3, 5);
        t->strides.values[i] = stride;
        t->tile.values[i] = between(1, rank == 2 ? 20 : 3);
        t->steps.values[i] = between(1, 2);
        t->coordinates.values[i] = between(loads ? -1 : 0, 2);
        stride *= t->sizes.values[i];
    }
    return (size_t)(stride << choice);
}

static void choose_pixels(tg_transfer *t, int rank)
{
    const bool loads = t->direction == TG_DIRECTION_LOAD;
    t->tile = (tg_list){2, {between(1, 60), t->tile.values[rank - 1]}};
    t->lower_corner.count = t->upper_corner.count = rank - 2;
    t->offsets.count = loads ? rank - 2 : 0;
    for (int i = 0; i < rank - 2; i++) {
        t->lower_corner.values[i] = loads ? between(-2, 0) : between(0, 1);
        t->upper_corner.values[i] = between(-1, loads ? 1 : 0);
        t->offsets.values[i] = loads ? between(0, 2) : 0;
        t->coordinates.values[1 + i] = between(
            t->lower_corner.values[i], t->sizes.values[1 + i] - 1 + t->upper_corner.values[i]);
    }
}

static void encode(CUtensorMap *map, const tg_lowering *lowering)
{
    const tg_tensor_map_arguments *a = &lowering->tensor_map;
    if (lowering->encoding == TG_ENCODING_TILED) {
        check(cuTensorMapEncodeTiled(map, a->data_type, a->rank, (void *)a->global_address,
                                     a->global_dim, a->global_strides, a->box_dim,
                                     a->element_strides, a->interleave, a->swizzle, a->l2_promotion,
                                     a->oob_fill));
    } else {
        check(cuTensorMapEncodeIm2col(
            map, a->data_type, a->rank, (void *)a->global_address, a->global_dim, a->global_strides,
            a->lower_corner, a->upper_corner, a->channels_per_pixel, a->pixels_per_column,
            a->element_strides, a->interleave, a->swizzle, a->l2_promotion, a->oob_fill));
    }
}

static void assert_ok(tg_status status, const tg_error *error)
{
    if (status != TG_OK) {
        fail_msg("%s", error->message);
    }
}

static void run_transfer(const tg_transfer *t, transfer_job *job)
{
    tg_error error = TG_ERROR_INIT;
    tg_lowering lowering = TG_LOWERING_INIT;
    tg_ptx_form form = TG_PTX_FORM_INIT;
    assert_ok(tg_transfer_lower(t, TG_TARGET_SM_90A, &lowering, &error), &error);
    assert_ok(tg_transfer_ptx(t, TG_TARGET_SM_90A, &form, &error), &error);
    job->expected_bytes = (uint32_t)lowering.moved_bytes;
    for (uint32_t i = 0; i < form.coordinate_count; i++) {
        job->coordinates[i] = (int32_t)t->coordinates.values[form.coordinate_count - 1 - i];
    }
    for (uint32_t i = 0; i < form.offset_count; i++) {
        job->offsets[i] = (uint16_t)t->offsets.values[form.offset_count - 1 - i];
    }
    CUtensorMap map;
    encode(&map, &lowering);
    char instruction[sizeof form];
    snprintf(instruction, sizeof instruction, "%s %s;", form.opcode, form.operands);
    check(run_kernel(load_kernel("transfer", "transfer", "/*transfer*/", instruction), 2, 1, 64,
                     IMAGE_BYTES + 8, (void *[]){&map, job}));
}

static void compare_one_case(tg_transfer t, int rank)
{
    use_fresh_context(SM_90);
    use_seed((unsigned)between(0, 1000));
    const size_t size = choose_tensor(&t, rank);
    if (t.mode == TG_MODE_IM2COL) {
        choose_pixels(&t, rank);
    }
    fill_randomly(tensor, size);
    fill_randomly((uint8_t *)images, sizeof images);
    transfer_job job = {.images = upload(images, sizeof images),
                        .buffer_offset = 128 * (uint32_t)between(0, 7)};
    job.target =
        t.buffer_space == TG_MEMORY_CLUSTER && t.multicast_mask == 0 ? (uint32_t)between(0, 1) : 0;
    if (t.multicast_mask != 0) {
        t.multicast_mask = (uint64_t)between(1, 3);
    }
    if (t.direction == TG_DIRECTION_LOAD) {
        job.receivers = t.multicast_mask != 0 ? (uint32_t)t.multicast_mask : 1U << job.target;
    }
    t.address = upload(tensor, size);
    t.shared_address = FIRST_SHARED_ADDRESS + job.buffer_offset;
    run_transfer(&t, &job);

    tg_error error = TG_ERROR_INIT;
    const size_t room = IMAGE_BYTES - job.buffer_offset;
    for (int block = 0; block < 2; block++) {
        if (job.receivers >> block & 1) {
            assert_ok(tg_transfer_emulate(&t, TG_TARGET_SM_90A, tensor, size,
                                          images[block] + job.buffer_offset, room, &error),
                      &error);
        }
    }
    if (t.direction == TG_DIRECTION_STORE) {
        assert_ok(tg_transfer_emulate(&t, TG_TARGET_SM_90A, images[0] + job.buffer_offset, room,
                                      tensor, size, &error),
                  &error);
    }
    check(cuMemcpyDtoH(from_device, job.images, sizeof images));
    assert_int_equal(memcmp(from_device, images, sizeof images), 0);
    check(cuMemcpyDtoH(from_device, t.address, size));
    assert_int_equal(memcmp(from_device, tensor, size), 0);
}

/* Every mode, rank and cache hint of the transfer. Returns how many forms that is. */
static int compare_forms(tg_transfer t)
{
    int forms = 0;
    for (t.mode = TG_MODE_TILE; t.mode <= TG_MODE_IM2COL; t.mode++) {
        for (int rank = t.mode == TG_MODE_TILE ? 1 : 3; rank <= TG_MAX_RANK; rank++) {
            for (t.flags = 0; t.flags <= TG_TRANSFER_CACHE_HINT; t.flags++, forms++) {
                for (int i = 0; i < CASES; i++) {
                    compare_one_case(t, rank);
                }
            }
        }
    }
    return forms;
}

static void all_48_load_forms_match_the_reference(void **state)
{
    (void)state;
    tg_transfer t = TG_TRANSFER_INIT;
    int forms = compare_forms(t);
    t.buffer_space = TG_MEMORY_CLUSTER;
    forms += compare_forms(t);
    t.multicast_mask = 3;
    assert_int_equal(forms + compare_forms(t), 48);
}

static void all_16_store_forms_match_the_reference(void **state)
{
    (void)state;
    tg_transfer t = TG_TRANSFER_INIT;
    t.direction = TG_DIRECTION_STORE;
    assert_int_equal(compare_forms(t), 16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {SIMULATOR_TEST(all_48_load_forms_match_the_reference),
                                       SIMULATOR_TEST(all_16_store_forms_match_the_reference)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
