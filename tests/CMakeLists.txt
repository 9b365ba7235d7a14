tilegemm_find_library(cmocka cmocka.h)
include(support/Testing.cmake)

add_library(tilegemm_test_support STATIC support/process.c)
target_include_directories(tilegemm_test_support PUBLIC .)
target_link_libraries(tilegemm_test_support PUBLIC tilegemm_cmocka)

add_library(tilegemm_shards STATIC support/sample.c support/shards.c)
target_include_directories(tilegemm_shards PUBLIC .)
target_link_libraries(tilegemm_shards PUBLIC tilegemm_conformance)

add_library(tilegemm_invented STATIC support/invented.c
  ${PROJECT_SOURCE_DIR}/tools/conformance/forms.c
  ${PROJECT_SOURCE_DIR}/tools/conformance/layer_problems.c
  ${PROJECT_SOURCE_DIR}/tools/conformance/model_problems.c)
target_include_directories(tilegemm_invented PRIVATE . ${PROJECT_SOURCE_DIR}
  ${PROJECT_SOURCE_DIR}/tools ${PROJECT_SOURCE_DIR}/runtime ${PROJECT_SOURCE_DIR}/backends)
target_link_libraries(tilegemm_invented PRIVATE tilegemm_static tilegemm_cmocka tilegemm_jansson
                                                tilegemm_vulkan_headers)

add_subdirectory(simulator)
add_subdirectory(tools/files)
add_subdirectory(tools/conformance)
add_subdirectory(backends/vulkan)
add_subdirectory(runtime/base)
add_subdirectory(runtime/product)
add_subdirectory(runtime/import)
add_subdirectory(runtime/planner)
add_subdirectory(runtime/api)
add_subdirectory(runtime/transfer)
add_subdirectory(runtime/tuner)
add_subdirectory(shaders)
add_subdirectory(backends/cuda)
add_subdirectory(backends/cuda/solvers)
add_subdirectory(backends/cuda/kernels)
add_subdirectory(tools/bench)
add_subdirectory(tools/kit)
add_subdirectory(tools/layers)
add_subdirectory(tools/matmul)
add_subdirectory(tools/transfer)
add_subdirectory(tools/tune)
add_subdirectory(package)
add_subdirectory(compatibility)
add_subdirectory(fuzz)
add_subdirectory(examples)
