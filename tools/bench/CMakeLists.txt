tilegemm_add_tool_library(tilegemm_bench
  comparison.c
  comparison_page.c
  contender.c
  cublaslt_scales.c
  cuda_stream.c
  freivalds.c
  gguf_weights.c
  kernel_contender.c
  lineup.c
  overview.c
  page.c
  peer.c
  peer_cublaslt.c
  peer_ggml.c
  plot.c
  race.c
  request.c
  results.c
  saved.c
  summary.c
  table.c
  workload.c
  workload_lines.c
  workload_values.c)
target_link_libraries(tilegemm_bench PUBLIC tilegemm_conformance tilegemm_files tilegemm_inspect)

target_sources(tilegemm_command PRIVATE bench_command.c report_command.c)
target_link_libraries(tilegemm_command PRIVATE tilegemm_bench)

if(NOT TARGET tilegemm_intercepted_device)
  return()
endif()
add_executable(tilegemm_host_time host_time.c)
target_link_libraries(tilegemm_host_time PRIVATE tilegemm_bench tilegemm_intercepted_device)
set_target_properties(tilegemm_host_time PROPERTIES OUTPUT_NAME tilegemm-host-time
                                                    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
