#include "tools/files/fixtures.h"

#include "files/array_file.h"
#include "files/output.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static unsigned char first_byte; /* Of the last array that was opened. */

static cli_exit open_operand(const char *operand)
{
    array_file file;
    const cli_exit status = array_file_open(operand, &file);
    first_byte = status == CLI_SUCCESS ? file.array.elements.bytes[0] : 0;
    array_file_close(&file);
    return status;
}

static cli_exit write_text(const char *path, const char *string)
{
    const text piece = text_of(string);
    return output_write(path, &piece, 1);
}

static void paths_and_tensor_names_may_hold_colons(void **state)
{
    (void)state;
    assert_int_equal(mkdir("12:30", 0777) | mkdir("w.safetensors:dense", 0777), 0);
    write_npy("12:30/a:b.npy", "|u1", 'C', "(1,)", "\7", 1);
    write_file("12", "x", 1);
    const text weights = safetensors_contents(
        "{\"dense:0\":{\"dtype\":\"U8\",\"shape\":[1],\"data_offsets\":[0,1]},"
        "\"a/b.safetensors:c\":{\"dtype\":\"U8\",\"shape\":[1],\"data_offsets\":[1,2]}}",
        "\10\11", 2);
    write_contents("12:30/no extension", weights);
    write_contents("w.safetensors", weights);
    static const struct {
        const char *operand;
        int value;
    } samples[] = {{"12:30/a:b.npy", 7},
                   {"12:30/no extension:dense:0", 8},
                   {"w.safetensors:dense:0", 8},
                   {"w.safetensors:a/b.safetensors:c", 9}};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        assert_int_equal(open_operand(samples[i].operand), CLI_SUCCESS);
        assert_int_equal(first_byte, samples[i].value);
    }
    assert_refused(open_operand("12:30/a:b.npy:x"), "leave out ':x'");
}

static void other_kinds_of_file_are_named(void **state)
{
    (void)state;
    write_contents("empty.npy", text_of(""));
    write_contents("a.npz", text_of("PK\3\4..."));
    write_contents("m.safetensors", text_of("version https://git-lfs"));
    assert_int_equal(mkfifo("pipe", 0666), 0);
    assert_refused(open_operand("empty.npy"), "empty.npy: truncated");
    assert_refused(open_operand("a.npz:x"), "a.npz: is a zip archive");
    assert_refused(open_operand("m.safetensors:x"), "Git LFS pointer");
    assert_refused(open_operand("pipe"), "pipe: is a pipe or device");
    assert_refused(open_operand("."), "is a folder");
    assert_refused(open_operand("gone.safetensors:x:0"), "gone.safetensors: No such file");
    assert_refused(open_operand("go:ne.npy"), "go:ne.npy: No such file");
}

static void an_index_leads_to_the_shard_beside_it(void **state)
{
    (void)state;
    assert_int_equal(mkdir("model", 0777) | mkdir("blobs", 0777), 0);
    write_contents(
        "model/2.safetensors",
        safetensors_contents("{\"w:0\":{\"dtype\":\"U8\",\"shape\":[1],\"data_offsets\":[0,1]}}",
                             "\7", 1));
    write_contents("model/lfs", text_of("version https://git-lfs"));
    write_contents("blobs/index",
                   text_of(BYTE_ORDER_MARK "{\r\n \"metadata\": {}, \"weight_map\": {\"w:0\": "
                                           "\"2.safetensors\", \"x\": \"1.safetensors\","
                                           "\"moved\": \"2.safetensors\", \"far\": "
                                           "\"../blobs/index\", \"odd\": 3, \"lfs\": \"lfs\","
                                           "\"self\": \"m.index.json\"}}\r\n"));
    assert_int_equal(symlink("../blobs/index", "model/m.index.json"),
                     0); /* As a hub's cache does. */
    assert_int_equal(open_operand("model/m.index.json:w:0"), CLI_SUCCESS);
    assert_int_equal(first_byte, 7);

    write_contents("config.json", text_of("{\"layers\": 2}"));
    write_contents("cut.json", text_of("{\"weight_map\": {"));
    static const char *const samples[][2] = {
        {"model/m.index.json:w", "the nearest names are:\n  w:0"},
        {"model/m.index.json", "holds 7 tensors; name one"},
        {"model/m.index.json:x", "model/1.safetensors: No such file"},
        {"model/m.index.json:moved", "no such tensor"},
        {"model/m.index.json:far", "no file in the index's folder"},
        {"model/m.index.json:odd", "damaged index"},
        {"model/m.index.json:lfs", "model/lfs: is a Git LFS pointer"},
        {"model/m.index.json:self", "is not a safetensors file"},
        {"config.json:w", "no \"weight_map\""},
        {"cut.json:w", "damaged index: line 1"},
        {"gone.json:w", "gone.json: No such file"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        assert_refused(open_operand(samples[i][0]), samples[i][1]);
    }
}

static void written_arrays_read_back(void **state)
{
    (void)state;
    static const char elements[] = "0123456789abcdefghijklmn";
    static const array_shape shapes[] = {{0, {0}}, {1, {6}}, {2, {0, 5}}, {3, {1, 2, 3}}};
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        const char *path = i % 2 == 0 ? "d.npy" : "d.SafeTensors";
        const array_shape *shape = &shapes[i / 2];
        assert_int_equal(array_file_write(path, TG_TYPE_S32, shape, elements), CLI_SUCCESS);
        assert_int_equal(read_file(path)[1] == 'N', i % 2 == 0);
        array_file file;
        assert_int_equal(array_file_open(path, &file), CLI_SUCCESS);
        assert_int_equal(file.array.elements.type->type, TG_TYPE_S32);
        assert_string_equal(shape_to_text(&file.array.shape).string, shape_to_text(shape).string);
        assert_memory_equal(file.array.elements.bytes, elements, shape_bytes(shape, 4));
        array_file_close(&file);
    }
    assert_int_equal(count_scratch_files(), 2);
}

static void unwritable_outputs_are_refused_and_checking_changes_nothing(void **state)
{
    (void)state;
    write_contents("old.npy", text_of("old"));
    assert_int_equal(symlink("nowhere", "dangling"), 0);
    assert_refused(output_check("gone/d.npy", NULL), "gone/d.npy: cannot be written: No such file");
    assert_refused(output_check("gone/", NULL), "No such file");
    assert_refused(output_check("dangling", NULL), "No such file");
    assert_refused(output_check("old.npy/d.npy", NULL), "Not a directory");
    assert_refused(output_check(".", NULL), "Is a directory");
    assert_refused(array_file_check_output("d.npy", TG_TYPE_BF16), "write to FILE.safetensors");
    assert_refused(array_file_check_output("m.safetensors:x", TG_TYPE_F32), "takes no tensor name");
    assert_int_equal(output_check("old.npy", NULL), CLI_SUCCESS);
    assert_int_equal(output_check("new.npy", NULL), CLI_SUCCESS);
    assert_string_equal(read_file("old.npy"), "old");
    assert_int_equal(count_scratch_files(), 2);
}

/* Root may write to any file, so it checks as the user "nobody". */
static cli_exit check_unprivileged(const char *path)
{
    const bool is_root = geteuid() == 0;
    if (is_root && seteuid(65534) != 0) {
        return CLI_FAILED;
    }
    const cli_exit status = output_check(path, NULL);
    assert_true(!is_root || seteuid(0) == 0);
    return status;
}

static void read_only_outputs_are_refused(void **state)
{
    (void)state;
    write_contents("d.npy", text_of("old"));
    assert_int_equal(chmod(".", 0777) | chmod("d.npy", 0666), 0);
    if (check_unprivileged("d.npy") != CLI_SUCCESS) {
        print_message("Skipped: no ordinary user can reach the build folder.\n");
        skip();
    }
    assert_int_equal(chmod("d.npy", 0444) | mkdir("closed", 0555), 0);
    assert_refused(check_unprivileged("d.npy"), "Permission denied");
    assert_refused(check_unprivileged("closed/d.npy"), "Permission denied");
}

static void a_failed_write_leaves_the_old_file_and_nothing_else(void **state)
{
    (void)state;
    write_contents("d.npy", text_of("old"));
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    char too_long[512];
    snprintf(too_long, sizeof too_long, "%511s", "");
    begin_capture();
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){sizeof too_long / 2, usual.rlim_max});
    const cli_exit status = write_text("d.npy", too_long);
    setrlimit(RLIMIT_FSIZE, &usual);
    const char *message = end_capture();
    assert_contains(message, "d.npy: writing failed: File too large");
    assert_int_equal(status, CLI_FAILED);
    assert_string_equal(read_file("d.npy"), "old");
    assert_int_equal(count_scratch_files(), 1);
}

static void permissions_links_and_pipes_survive(void **state)
{
    (void)state;
    struct stat status;
    const mode_t usual = umask(027);
    assert_int_equal(write_text("target", "old"), CLI_SUCCESS);
    umask(usual);
    assert_true(stat("target", &status) == 0 && (status.st_mode & 0777) == 0640);

    assert_int_equal(chmod("target", 0604) | symlink("target", "link"), 0);
    assert_int_equal(write_text("link", "new"), CLI_SUCCESS);
    assert_string_equal(read_file("target"), "new");
    assert_true(stat("target", &status) == 0 && (status.st_mode & 0777) == 0604);

    assert_int_equal(mkfifo("pipe", 0666), 0);
    const int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    assert_int_equal(output_check("pipe", NULL), CLI_SUCCESS);
    assert_int_equal(write_text("pipe", "sent"), CLI_SUCCESS);
    char received[8] = "";
    assert_true(reader >= 0 && read(reader, received, 7) == 4 && close(reader) == 0);
    assert_string_equal(received, "sent");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(paths_and_tensor_names_may_hold_colons),
        SCRATCH_TEST(other_kinds_of_file_are_named),
        SCRATCH_TEST(an_index_leads_to_the_shard_beside_it),
        SCRATCH_TEST(written_arrays_read_back),
        SCRATCH_TEST(unwritable_outputs_are_refused_and_checking_changes_nothing),
        SCRATCH_TEST(read_only_outputs_are_refused),
        SCRATCH_TEST(a_failed_write_leaves_the_old_file_and_nothing_else),
        SCRATCH_TEST(permissions_links_and_pipes_survive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
