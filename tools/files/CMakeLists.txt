tilegemm_add_tool_library(tilegemm_files array.c array_file.c cells.c elements.c format.c gguf.c
                          input.c near_names.c npy.c output.c safetensors.c
                          shape_table.c text.c)
target_link_libraries(tilegemm_files PUBLIC tilegemm_cli)
