tilegemm_add_tool_library(tilegemm_cli host.c options.c progress.c report.c)
