tilegemm_add_test(bench_pacing SOURCES test_pacing.c LIBRARIES tilegemm_bench)

foreach(name race verdicts)
  tilegemm_add_test(bench_${name} SOURCES test_${name}.c host_product.c
                    LIBRARIES tilegemm_bench tilegemm_file_fixtures)
endforeach()

tilegemm_add_test(bench_comparison SOURCES test_comparison.c RUNS_COMMAND
                  LIBRARIES tilegemm_inspect tilegemm_file_fixtures
                  ARGUMENTS ${PROJECT_SOURCE_DIR}/tests/compatibility/1.0/bench.json)
foreach(name commands report)
  tilegemm_add_test(bench_${name} SOURCES test_${name}.c RUNS_COMMAND
                    LIBRARIES tilegemm_inspect tilegemm_file_fixtures)
endforeach()
# It forces Vulkan kernels on the best device.
tilegemm_add_test(bench_commands_on_device SOURCES test_commands_on_device.c RUNS_COMMAND
                  LIBRARIES tilegemm_inspect tilegemm_file_fixtures
                  LABELS device ENVIRONMENT CUDA_VISIBLE_DEVICES=set:)

tilegemm_add_test(peak SOURCES test_peak.c RUNS_COMMAND LAYERS tilegemm_faulty_layer
                  LIBRARIES tilegemm_inspect tilegemm_file_fixtures
                  LABELS device ENVIRONMENT CUDA_VISIBLE_DEVICES=set:)
tilegemm_add_test(bench_overview SOURCES test_overview.c RUNS_COMMAND OPTIMISED
                  LIBRARIES tilegemm_inspect tilegemm_file_fixtures LABELS device wide)

tilegemm_add_test(probes INTERNAL SOURCES test_probes.c LABELS device ARGUMENTS vulkan)
if(TILEGEMM_HAS_CUDA)
  tilegemm_add_test(bench_simulated SOURCES test_simulated.c RUNS_COMMAND SIMULATOR sm_90
                    LIBRARIES tilegemm_inspect tilegemm_file_fixtures
                    ENVIRONMENT VK_LOADER_DRIVERS_DISABLE=set:*)
  add_dependencies(test_probes simulated_cuda)
  foreach(device sm_80 sm_89 sm_90)
    tilegemm_register_test(probes_${device} SIMULATOR ${device} COMMAND test_probes cuda)
  endforeach()
endif()

# The cuBLASLt peer's tests need the toolkit's headers, and none of its libraries.
find_path(CUDA_HEADER_DIR cudaTypedefs.h PATHS /usr/local/cuda/include)
find_path(CUBLASLT_HEADER_DIR cublasLt.h HINTS ${CUDA_HEADER_DIR})
if(CUDA_HEADER_DIR)
  file(STRINGS ${CUDA_HEADER_DIR}/cuda.h cuda_13 REGEX "define CUDA_VERSION 13")
endif()
if(NOT cuda_13 OR NOT CUBLASLT_HEADER_DIR)
  tilegemm_skip_test(bench_cublaslt "CUDA 13's headers, with cublasLt.h, were not found")
  return()
endif()
add_library(tilegemm_cublaslt_headers INTERFACE)
target_include_directories(tilegemm_cublaslt_headers SYSTEM INTERFACE ${CUBLASLT_HEADER_DIR}
                                                                      ${CUDA_HEADER_DIR})
tilegemm_add_test(bench_cublaslt_header SOURCES test_cublaslt_header.c
                  LIBRARIES tilegemm_cublaslt_headers)

add_library(mock_driver SHARED mock/mock_driver.c)
target_link_libraries(mock_driver PUBLIC tilegemm_cublaslt_headers)
set_target_properties(mock_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                             LIBRARY_OUTPUT_DIRECTORY mocks)
add_library(mock_cublaslt SHARED mock/mock_cublaslt.c
                                 ${PROJECT_SOURCE_DIR}/tools/conformance/reference.c)
target_include_directories(mock_cublaslt PRIVATE ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(mock_cublaslt PRIVATE mock_driver tilegemm m)
set_target_properties(mock_cublaslt PROPERTIES OUTPUT_NAME cublasLt SOVERSION 13
                                               LIBRARY_OUTPUT_DIRECTORY mocks)

tilegemm_add_test(bench_cublaslt SOURCES test_cublaslt.c LABELS device RUNS_COMMAND
                  LIBRARIES tilegemm_inspect tilegemm_file_fixtures
                  ENVIRONMENT LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:mock_cublaslt>)
add_dependencies(test_bench_cublaslt mock_cublaslt)
