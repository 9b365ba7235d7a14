#include "cli/commands.h"
#include "cli/host.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    cli_command *run;
    const char *summary;
} commands[] = {
    {"bench", bench_command, "time products and verify them (the default command)"},
    {"check", check_command, "run the conformance cases on every kernel of a device"},
    {"conv", conv_command, "convolve images from files"},
    {"devices", devices_command, "list devices, and say why any is unusable"},
    {"matmul", matmul_command, "multiply matrices from .npy, safetensors or GGUF files"},
    {"mlp", mlp_command, "run a small network from files, as one dispatch"},
    {"peak", peak_command, "measure the peak rates of a device's arithmetic and memory"},
    {"plan", plan_command, "explain the kernels chosen for a shape"},
    {"report", report_command, "sum up or compare saved benchmarks, and draw them as a page"},
    {"transfer", transfer_command, "verify a tile transfer and lower it to TMA or TDM"},
    {"tune", tune_command, "measure kernels, and save the fastest for each shape"},
};
static const size_t command_count = sizeof commands / sizeof commands[0];

static cli_exit print_help(void)
{
    puts("Usage: tilegemm [COMMAND] [OPTIONS]\n\nCommands:");
    for (size_t i = 0; i < command_count; i++) {
        printf("  %-10s%s\n", commands[i].name, commands[i].summary);
    }
    puts("\n'tilegemm COMMAND --help' lists a command's options.\n"
         "Exit status: 0 success; 1 a wrong result or a device failure; 2 bad or unsupported "
         "input.");
    return CLI_SUCCESS;
}

static cli_exit run(int argc, char **argv)
{
    const char *first = argc > 1 ? argv[1] : "-";
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 || strcmp(first, "help") == 0) {
        return print_help();
    }
    if (strcmp(first, "--version") == 0) {
        printf("tilegemm %s\n", tg_version());
        return CLI_SUCCESS;
    }
    if (first[0] == '-') {
        static char default_command[] = "bench";
        argv[0] = default_command;
        return bench_command(argc, argv);
    }
    for (size_t i = 0; i < command_count; i++) {
        if (strcmp(first, commands[i].name) == 0) {
            return commands[i].run(argc - 1, argv + 1);
        }
    }
    return CLI_REFUSE("unknown command '%s'; see 'tilegemm --help'", first);
}

int main(int argc, char **argv)
{
    host_prepare_streams();
    host_require_json_memory();
    const cli_exit status = run(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == CLI_SUCCESS) {
        return CLI_FAIL("cannot write to standard output");
    }
    return (int)status;
}
