/* No command destroys a file that its output is not meant to replace, or leaves one behind. */
#include "tools/files/products.h"

#include "support/process.h"

#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/wait.h>
#include <unistd.h>

#define TENSOR(name, offsets)                                                                      \
    "\"" name "\":{\"dtype\":\"F32\",\"shape\":[1,1],\"data_offsets\":" offsets "}"
#define BENCH "bench --shape 8x8x8 --rounds 1 --no-ceilings "

static const char benchmark[] =
    "{\"device\": {}, \"results\": [{\"m\": 1, \"n\": 1, \"k\": 1, \"bytes\": 1, \"seconds\": 1, "
    "\"gflops\": 1, \"form\": \"f\", \"request\": \"auto\"}]}";

static void assert_kept(const char *command, const char *path, text contents)
{
    char line[256];
    snprintf(line, sizeof line, "%s %s", command, path);
    assert_refused(run_command(line), path);
    assert_memory_equal(read_file(path), contents.begin, text_size(contents));
}

static void assert_kept_by_all(text contents)
{
    static const char *const commands[] = {"matmul a a -o", "report b.json -o", BENCH "--report",
                                           "tune --shape 8x8x8 -o"};
    static const char *const paths[] = {"m.safetensors", "soft.npy", "hard.html"};
    write_contents("m.safetensors", contents);
    for (size_t i = 0; i < COUNT_OF(commands) * COUNT_OF(paths); i++) {
        assert_kept(commands[i / COUNT_OF(paths)], paths[i % COUNT_OF(paths)], contents);
    }
}

static void no_command_replaces_a_checkpoint_or_saved_json(void **state)
{
    (void)state;
    write_array("a", TG_TYPE_F32, SHAPE(1, 1), VALUES(2));
    write_contents("b.json", text_of(benchmark));
    write_contents("m.safetensors", text_of(""));
    assert_int_equal(symlink("m.safetensors", "soft.npy") | link("m.safetensors", "hard.html"), 0);

    const text model =
        safetensors_contents("{" TENSOR("x", "[0,4]") "," TENSOR("w", "[4,8]") "}", NULL, 8);
    assert_kept_by_all(model);
    assert_kept("matmul m.safetensors:x m.safetensors:w -o", "m.safetensors", model);
    assert_kept_by_all((text){model.begin, model.begin + 20}); /* Its download is under way. */
    assert_kept_by_all(safetensors_contents("{" TENSOR("w", "[0,4]") "}", NULL, 4));
    assert_kept_by_all(safetensors_contents("\n {" TENSOR("w", "[0,4]") "}", NULL, 4));
    assert_kept_by_all(
        safetensors_contents("{" TENSOR("D", "[0,4]") "," TENSOR("w", "[4,8]") "}", NULL, 8));
    assert_kept_by_all(npy_contents(1, "{'descr': '|u1', 'fortran_order': False, 'shape': (), }",
                                    "1\x93NUMPY", 7));
    static const char index[] = BYTE_ORDER_MARK "\r\n{\"weight_map\": {}}";
    static const char *const others[] = {"PK\3\4",
                                         "GGUF\3",
                                         "\x80\2}q",
                                         "\x80\4\x95",
                                         "\x80\5\x95",
                                         "\x89HDF\r\n",
                                         "\x08\x07\x12\x07pytorch",
                                         "\x81\xA6params",
                                         "\x1C\1\1\1TFL3",
                                         benchmark,
                                         index};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_kept_by_all(text_of(others[i]));
    }
    assert_int_equal(count_scratch_files(), 6);
}

static void no_command_replaces_what_it_was_made_from(void **state)
{
    (void)state;
    const text table = text_of("m,n,k\n8,8,8\n");
    const text tuning = text_of("{\"format\": 1, \"entries\": []}");
    write_array("a", TG_TYPE_F32, SHAPE(1, 1), VALUES(2));
    write_contents("b.json", text_of(benchmark));
    write_contents("t.csv", table);
    write_contents("t.json", tuning);
    assert_int_equal(symlink("t.csv", "link"), 0);
    assert_kept("report b.json -o", "b.json", text_of(benchmark));
    assert_kept(BENCH "--shapes t.csv --report", "link", table);
    assert_kept("tune --shapes t.csv -o", "t.csv", table);
    assert_kept(BENCH "--tuning t.json --report", "t.json", tuning);
    assert_kept("matmul a a --tuning t.json -o", "t.json", tuning);
    assert_refused(run_command("report b.json -o a"), "a: is a .npy file");
}

static void a_result_replaces_an_earlier_one(void **state)
{
    (void)state;
    write_array("a", TG_TYPE_F32, SHAPE(1, 1), VALUES(2));
    multiply("a a -o d.safetensors");
    multiply("a a --c d.safetensors -o d.safetensors");
    assert_result("d.safetensors:D", TG_TYPE_F32, "(1, 1)", 8);
}

static void stdout_holds_one_thing(void **state)
{
    (void)state;
    write_array("a", TG_TYPE_F32, SHAPE(1, 1), VALUES(2));
    write_contents("b.json", text_of(benchmark));
    assert_contains(refusal_of("a a --json -o /dev/stdout"), "where the JSON goes");
    assert_contains(refusal_of("a a --json -o stdout"), "where the JSON goes");
    assert_contains(refusal_of("a a -o /dev/stderr"), "where messages go");
    assert_refused(run_command(BENCH "--json --report /dev/stdout"), "where the JSON goes");
    multiply("a a --json -o /dev/null");
    multiply("a a -o /dev/stdout");
    assert_result("stdout", TG_TYPE_F32, "(1, 1)", 4);

    write_contents("log", text_of("kept\n"));
    const int log = open("log", O_WRONLY | O_APPEND);
    const char *const words[] = {command_path, "report", "b.json", "-o", "/dev/stdout", NULL};
    assert_int_equal(run_program_into(words, log, STDERR_FILENO), 0);
    assert_true(log >= 0 && close(log) == 0);
    assert_contains(read_file("log"), "kept\n<!DOCTYPE html>");
}

static bool has_draft(void)
{
    glob_t found;
    const bool has = glob(".tilegemm-*", 0, NULL, &found) == 0;
    globfree(&found);
    return has;
}

static pid_t start_long_benchmark(int signal_number)
{
    const pid_t child = fork();
    if (child == 0) {
        signal(signal_number, SIG_DFL);
        const int nowhere = open("/dev/null", O_WRONLY);
        if (nowhere < 0 || dup2(nowhere, STDOUT_FILENO) < 0 || dup2(nowhere, STDERR_FILENO) < 0) {
            _exit(1);
        }
        execl(command_path, "tilegemm", "bench", "--shapes", "t.csv", "--rounds", "1", "--cached",
              "--no-ceilings", "--report", "page.html", (char *)NULL);
        _exit(1);
    }
    return child;
}

/* The command is stopped whenever it makes a file, until it is caught with a draft of its page. By
 * then the driver has threads, which could take the signal. */
static void an_interrupt_while_a_page_is_written_leaves_no_draft(void **state)
{
    (void)state;
    FILE *table = fopen("t.csv", "w");
    assert_non_null(table);
    for (int row = 0; row <= 2000; row++) {
        fputs(row == 0 ? "m,n,k\n" : "8,8,8\n", table);
    }
    fclose(table);
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        const int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
        assert_true(watch >= 0 && inotify_add_watch(watch, ".", IN_CREATE) >= 0);
        const pid_t child = start_long_benchmark(numbers[i]);
        int status = 0;
        for (bool is_caught = false; !is_caught;) {
            char events[4096];
            poll(&(struct pollfd){watch, POLLIN, 0}, 1, 1000);
            kill(child, SIGSTOP);
            assert_true(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
            is_caught = read(watch, events, sizeof events) > 0 && has_draft() &&
                        access("page.html", F_OK) == 0;
            kill(child, is_caught ? numbers[i] : 0);
            kill(child, SIGCONT);
        }
        close(watch);
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == numbers[i]);
        assert_false(has_draft());
        assert_int_equal(unlink("page.html"), 0);
    }
}

int main(int argc, char **argv)
{
    command_path = argv[argc - 1];
    if (!has_device()) {
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(no_command_replaces_a_checkpoint_or_saved_json),
        SCRATCH_TEST(no_command_replaces_what_it_was_made_from),
        SCRATCH_TEST(a_result_replaces_an_earlier_one),
        SCRATCH_TEST(stdout_holds_one_thing),
        SCRATCH_TEST(an_interrupt_while_a_page_is_written_leaves_no_draft),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
