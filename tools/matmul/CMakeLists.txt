tilegemm_add_tool_library(tilegemm_matmul blocks.c destination.c gate.c geometry.c groups.c product.c
                          range.c request.c scales.c staging.c types.c view.c)
target_link_libraries(tilegemm_matmul PUBLIC tilegemm_files tilegemm_inspect)

target_sources(tilegemm_command PRIVATE command.c)
target_link_libraries(tilegemm_command PRIVATE tilegemm_matmul)
