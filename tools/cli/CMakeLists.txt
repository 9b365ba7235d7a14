tilegemm_add_tool_library(tilegemm_cli host.c host_${tilegemm_system}.c options.c report.c)
target_link_libraries(tilegemm_cli PRIVATE ${tilegemm_system_libraries})
