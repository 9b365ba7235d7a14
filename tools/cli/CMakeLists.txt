tilegemm_add_tool_library(tilegemm_cli options.c progress.c report.c)

target_sources(tilegemm_command PRIVATE main.c)
target_link_libraries(tilegemm_command PRIVATE tilegemm_cli)
