tilegemm_find_library(cmocka cmocka.h)

add_library(tilegemm_test_support STATIC support/process.c)
target_include_directories(tilegemm_test_support PUBLIC .)
target_link_libraries(tilegemm_test_support PUBLIC tilegemm_cmocka)

add_library(tilegemm_shards STATIC support/shards.c)
target_include_directories(tilegemm_shards PUBLIC .)
target_link_libraries(tilegemm_shards PUBLIC tilegemm_conformance)

add_library(tilegemm_invented STATIC support/invented.c)
target_include_directories(tilegemm_invented PRIVATE . ${PROJECT_SOURCE_DIR}
  ${PROJECT_SOURCE_DIR}/tools ${PROJECT_SOURCE_DIR}/runtime ${PROJECT_SOURCE_DIR}/backends)
target_link_libraries(tilegemm_invented PRIVATE tilegemm_static tilegemm_cmocka tilegemm_jansson
                                                tilegemm_vulkan_headers)

# Builds the cmocka program test_<name> and registers it with ctest.
#   SOURCES, LIBRARIES   as usual
#   INTERNAL             link the static library, and allow its private headers
#   LABELS               "device" if it needs a driver; "full" if only scripts/test --full runs it
function(tilegemm_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "INTERNAL" "" "SOURCES;LIBRARIES;LABELS;ARGUMENTS")
  add_executable(test_${name} ${arg_SOURCES})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests
                             ${PROJECT_SOURCE_DIR}/tools)
  if(arg_INTERNAL)
    target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}
                               ${PROJECT_SOURCE_DIR}/runtime ${PROJECT_SOURCE_DIR}/backends)
    target_link_libraries(test_${name} PRIVATE tilegemm_static)
  else()
    target_link_libraries(test_${name} PRIVATE tilegemm)
  endif()
  target_link_libraries(test_${name} PRIVATE ${arg_LIBRARIES} tilegemm_cmocka tilegemm_jansson m)
  if("full" IN_LIST arg_LABELS)
    set(only_when_asked CONFIGURATIONS full)
  endif()
  add_test(NAME ${name} ${only_when_asked} COMMAND test_${name} ${arg_ARGUMENTS})
  set_tests_properties(${name} PROPERTIES LABELS "${arg_LABELS}" SKIP_RETURN_CODE 77)
endfunction()

add_subdirectory(simulator)
add_subdirectory(tools/files)
add_subdirectory(tools/conformance)
add_subdirectory(backends/vulkan)
add_subdirectory(runtime/base)
add_subdirectory(runtime/product)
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
add_subdirectory(tools/matmul)
add_subdirectory(tools/transfer)
add_subdirectory(tools/tune)
add_subdirectory(package)
add_subdirectory(compatibility)
add_subdirectory(fuzz)
add_subdirectory(examples)
