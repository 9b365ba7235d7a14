tilegemm_add_tool_library(tilegemm_cli host.c options.c report.c)
