# A project of its own, which uses Tilegemm as any application does. See docs/embedding.md.
cmake_minimum_required(VERSION 3.22)
project(tilegemm_examples LANGUAGES C)

option(EXAMPLES_REQUIRE_ALL "Fail if an example lacks something that it needs" OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
enable_testing()
set(time_limit 1800) # Seconds, as a guard against hangs.

if(NOT TARGET tilegemm::tilegemm)
  find_package(tilegemm REQUIRED)
endif()

add_executable(first_product first_product.c)
target_link_libraries(first_product PRIVATE tilegemm::tilegemm)
add_test(NAME first_product COMMAND first_product)
set_tests_properties(first_product PROPERTIES LABELS "examples;device" TIMEOUT ${time_limit}
                     PASS_REGULAR_EXPRESSION "^4 5. 10 11\n$")

# ---- The larger examples, each built if what it needs is found ----------------------------------

function(leave_out example needs)
  if(EXAMPLES_REQUIRE_ALL)
    message(FATAL_ERROR "The example ${example} needs ${needs}")
  endif()
  message(STATUS "The example ${example} is left out: it needs ${needs}")
  add_test(NAME ${example} COMMAND ${CMAKE_COMMAND} -E echo "Skipped: it needs ${needs}")
  set_tests_properties(${example} PROPERTIES LABELS examples SKIP_REGULAR_EXPRESSION Skipped)
endfunction()

add_library(example_support STATIC common/gguf.c common/linear.c common/support.c)
target_include_directories(example_support PUBLIC common)
target_link_libraries(example_support PUBLIC tilegemm::tilegemm $<$<BOOL:${UNIX}>:m>)

find_package(Vulkan 1.3 QUIET)
if(Vulkan_FOUND)
  add_library(example_gpu STATIC common/gpu.c)
  target_link_libraries(example_gpu PUBLIC example_support Vulkan::Vulkan)
endif()

add_subdirectory(renderer)
add_subdirectory(feed_forward)

add_executable(generate generate/main.c generate/model.c generate/step.c)
target_link_libraries(generate PRIVATE example_support)
