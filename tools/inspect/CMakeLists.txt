tilegemm_add_tool_library(tilegemm_inspect cached_device.c description.c each_device.c layers.c packed.c planning.c
                          profile.c recipe.c shape_list.c spirv_files.c tuning_file.c)
target_link_libraries(tilegemm_inspect PUBLIC tilegemm_cli tilegemm_files)

target_sources(tilegemm_command PRIVATE devices_command.c peak_command.c plan_command.c)
target_link_libraries(tilegemm_command PRIVATE tilegemm_inspect)
