/* The commands. Each takes its own name as argv[0]. */
#ifndef TILEGEMM_CLI_COMMANDS_H
#define TILEGEMM_CLI_COMMANDS_H

#include "cli/report.h"

typedef cli_exit cli_command(int argc, char **argv);

cli_command bench_command;
cli_command check_command;
cli_command conv_command;
cli_command devices_command;
cli_command matmul_command;
cli_command mlp_command;
cli_command peak_command;
cli_command plan_command;
cli_command report_command;
cli_command transfer_command;
cli_command tune_command;

#endif
