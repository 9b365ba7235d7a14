/* tilegemm-kit: the GPU kit's runner. scripts/kit/run fits it to the machine, and starts it. */
#include "cli/options.h"
#include "kit/record.h"
#include "kit/steps.h"

static cli_exit parse_word(const char *option, const char *text, void *list)
{
    (void)option;
    words_add(list, "%s", text);
    return CLI_SUCCESS;
}

static cli_exit compile_pattern(const char *name, const char *pattern, regex_t *compiled)
{
    return regcomp(compiled, pattern ? pattern : "", REG_EXTENDED | REG_NOSUB) == 0
               ? CLI_SUCCESS
               : CLI_REFUSE("%s is '%s', which is not a regular expression", name, pattern);
}

static cli_exit parse(int argc, char **argv, kit_setup *setup, word_list *steps)
{
    /* The whole run, with room to spare in ten minutes; and a hang. */
    enum { USUAL_SECONDS = 510, USUAL_PATIENCE = 15 };
    *setup = (kit_setup){.command = "tilegemm",
                         .version = "unknown",
                         .newer_ptxas = "a newer ptxas",
                         .cores = 1,
                         .seconds = USUAL_SECONDS,
                         .patience = USUAL_PATIENCE,
                         .options = "",
                         .check_options = ""};
#define TEXT(name, value, help, member)                                                            \
    {name, value, help, cli_parse_text, (void *)&setup->member, 0}
    const cli_option options[] = {
        {"step", "NAME", "run only this step", steps_parse, steps, CLI_REPEATABLE},
        TEXT("command", "FILE", "the tilegemm to run", command),
        TEXT("version", "TEXT", "that of the kit", version),
        {"mock", NULL, "the command is not the kit's own", cli_parse_flag, &setup->is_mock, 0},
        {"rebuilt", NULL, "its kernels have been changed", cli_parse_flag, &setup->is_rebuilt, 0},
        {"nvidia-driver", NULL, "the machine has one", cli_parse_flag, &setup->has_nvidia_driver,
         0},
        {"cores", "N", "how many the machine has", cli_parse_size, &setup->cores, 0},
        {"vulkan-driver", "FILE", "one to try", parse_word, &setup->vulkan_drivers, CLI_REPEATABLE},
        {"cublaslt", "DIR", "a copy to try", parse_word, &setup->cublaslt_folders, CLI_REPEATABLE},
        TEXT("ggml", "DIR", "the peer on Vulkan", ggml_folder),
        TEXT("sanitizer", "FILE", "compute-sanitizer", sanitizer),
        TEXT("newer-library", "DIR", "a libtilegemm from a newer ptxas", newer_library),
        TEXT("newer-ptxas", "TEXT", "its name", newer_ptxas),
        TEXT("ptx-library", "DIR", "a libtilegemm with only PTX", ptx_library),
        {"seconds", "N", "TILEGEMM_KIT_SECONDS", cli_parse_size, &setup->seconds, 0},
        {"limit", "N", "TILEGEMM_KIT_LIMIT", cli_parse_size, &setup->patience, 0},
        TEXT("devices", "PATTERN", "TILEGEMM_KIT_DEVICES", device_pattern),
        TEXT("kernels", "PATTERN", "TILEGEMM_KIT_KERNELS", kernel_pattern),
        TEXT("shapes", "TEXT", "TILEGEMM_KIT_SHAPES", shapes),
        TEXT("options", "TEXT", "TILEGEMM_KIT_OPTIONS", options),
        TEXT("check-options", "TEXT", "TILEGEMM_KIT_CHECK_OPTIONS", check_options),
        {0}};
#undef TEXT
    const cli_syntax syntax = {"kit [OPTIONS] RESULTS",
                               "Runs the steps of a GPU kit. The kit's script `run` starts this.",
                               options, 1};
    CLI_TRY(cli_parse(&syntax, argc, argv, &setup->results));
    if (setup->seconds == 0 || setup->patience == 0 || setup->cores == 0) {
        return CLI_REFUSE("TILEGEMM_KIT_SECONDS, TILEGEMM_KIT_LIMIT and the cores must be above 0");
    }
    return CLI_SUCCESS;
}

int main(int argc, char **argv)
{
    static kit_run run;
    static word_list steps;
    host_require_json_memory();
    CLI_TRY(parse(argc, argv, &run.setup, &steps));
    CLI_TRY(compile_pattern("TILEGEMM_KIT_DEVICES", run.setup.device_pattern, &run.wanted_devices));
    CLI_TRY(compile_pattern("TILEGEMM_KIT_KERNELS", run.setup.kernel_pattern, &run.wanted_kernels));
    CLI_TRY(record_begin(&run));
    steps_run(&run, &steps);
    return (int)record_end(&run);
}
