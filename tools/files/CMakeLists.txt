tilegemm_add_tool_library(tilegemm_files cells.c shape_table.c text.c)
target_link_libraries(tilegemm_files PUBLIC tilegemm_cli)
