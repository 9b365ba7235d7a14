# The CUDA backend, on the simulator.
if(NOT TILEGEMM_HAS_CUDA)
  return()
endif()

# A real driver on LD_LIBRARY_PATH must not take the simulator's place.
function(tilegemm_use_simulator test devices)
  set_tests_properties(${test} PROPERTIES ENVIRONMENT_MODIFICATION
    "LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/tests/simulator/lib;TILEGEMM_SIMULATOR_DEVICES=set:${devices}")
endfunction()

add_library(tilegemm_cuda_app STATIC cuda_app.c device_product.c)
target_include_directories(tilegemm_cuda_app PUBLIC ../..)
target_link_libraries(tilegemm_cuda_app PUBLIC simulated_cuda tilegemm_conformance tilegemm_cmocka)

# As tilegemm_add_test, for the test cuda_<name> in test_<name>.c. The simulator presents DEVICES,
# or else an H100.
function(tilegemm_add_cuda_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "DEVICES" "")
  tilegemm_add_test(cuda_${name} ${arg_UNPARSED_ARGUMENTS} SOURCES test_${name}.c
                    LIBRARIES tilegemm_cuda_app)
  tilegemm_use_simulator(cuda_${name} "${arg_DEVICES}")
endfunction()

tilegemm_add_cuda_test(embedding LIBRARIES tilegemm_spy)
tilegemm_add_cuda_test(failures LIBRARIES tilegemm_spy)
tilegemm_add_cuda_test(self_check INTERNAL)
target_sources(test_cuda_self_check PRIVATE ../../support/broken_matrices.c)
tilegemm_add_cuda_test(alignment)
tilegemm_add_cuda_test(extents)
tilegemm_add_cuda_test(faults)
tilegemm_add_cuda_test(devices LIBRARIES tilegemm_test_support LABELS device
                       DEVICES sm_75,sm_90,sm_80,sm_120)
tilegemm_add_cuda_test(transfers LIBRARIES tilegemm_test_support DEVICES sm_90,sm_80)

# --wrap reaches only what is linked into the program, so it takes every object of the library.
function(tilegemm_wrap program)
  target_sources(${program} PRIVATE $<TARGET_OBJECTS:tilegemm_objects>)
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/runtime)
  target_link_libraries(${program} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  list(TRANSFORM ARGN PREPEND LINKER:--wrap= OUTPUT_VARIABLE options)
  target_link_options(${program} PRIVATE ${options})
endfunction()
tilegemm_wrap(test_cuda_alignment malloc calloc free)
tilegemm_wrap(test_cuda_devices tg_library_open tg_library_open_for_good)

foreach(program test_cuda_devices test_cuda_transfers)
  target_compile_definitions(${program} PRIVATE COMMAND_PATH="$<TARGET_FILE:tilegemm_command>")
  add_dependencies(${program} tilegemm_command)
endforeach()

# absent.c comes first, so the linker takes nothing of the real backend from the archive.
tilegemm_add_test(cuda_absent INTERNAL
                  SOURCES test_absent.c ${PROJECT_SOURCE_DIR}/backends/cuda/absent.c)
target_compile_definitions(test_cuda_absent PRIVATE TG_CUDA_ABSENCE="for this test")

add_test(NAME cuda_build_gate
         COMMAND ${CMAKE_COMMAND} -DNVCC=${NVCC} -DPTXAS=${PTXAS} -DFOLDER=${CMAKE_CURRENT_BINARY_DIR}
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/build_gate.cmake)
if(NOT TILEGEMM_SANITIZE)
  add_test(NAME library_size COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:tilegemm>
                                     -P ${CMAKE_CURRENT_SOURCE_DIR}/library_size.cmake)
endif()

add_executable(simulator_benchmark simulator_benchmark.c)
target_link_libraries(simulator_benchmark PRIVATE tilegemm_cuda_app)

add_executable(test_cuda_conformance test_conformance.c)
target_link_libraries(test_cuda_conformance PRIVATE tilegemm_cuda_app tilegemm_shards)

# Deals a device's cases into `count` shards. Those after the first `usual` are labelled "full".
function(tilegemm_add_cuda_shards name device count usual)
  foreach(shard RANGE 1 ${count})
    if(shard GREATER usual)
      set(only_when_asked CONFIGURATIONS full)
      set(label full)
    endif()
    set(test cuda_${name}_${shard})
    add_test(NAME ${test} ${only_when_asked}
             COMMAND test_cuda_conformance --shard ${shard} --of ${count} ${ARGN})
    set_tests_properties(${test} PROPERTIES LABELS "${label}")
    tilegemm_use_simulator(${test} ${device})
  endforeach()
endfunction()

if(TILEGEMM_SANITIZE)
  # The sanitizers see nothing of a kernel, so a sample of the cases shows them enough of the host.
  tilegemm_add_cuda_shards(sm_90 sm_90 16 2)
  tilegemm_add_cuda_shards(sm_80 sm_80 16 1)
  tilegemm_add_cuda_shards(sm_120 sm_120 16 1)
else()
  tilegemm_add_cuda_shards(sm_90 sm_90 8 8)
  # These run the same sources as sm_90 does, so a sample of their cases is usually enough.
  tilegemm_add_cuda_shards(sm_80 sm_80 4 1)
  tilegemm_add_cuda_shards(sm_120 sm_120 4 1 --seed 2)
  tilegemm_add_cuda_shards(full sm_90 32 0 --full --seed 2)
endif()

add_test(NAME cuda_invariance COMMAND test_invariance cuda)
tilegemm_use_simulator(cuda_invariance sm_90)

add_test(NAME cuda_slices COMMAND test_slices cuda)
tilegemm_use_simulator(cuda_slices sm_90)
set_tests_properties(cuda_slices PROPERTIES ENVIRONMENT TILEGEMM_SIMULATOR_MULTIPROCESSORS=4)

# The first example, unchanged, where the simulated device is the only one.
add_test(NAME cuda_first_product COMMAND first_product)
tilegemm_use_simulator(cuda_first_product sm_90)
set_tests_properties(cuda_first_product PROPERTIES ENVIRONMENT VK_LOADER_DRIVERS_DISABLE=*
                     PASS_REGULAR_EXPRESSION "^4 5. 10 11\n$")
