# The CUDA backend, on the simulator.
if(NOT TILEGEMM_HAS_CUDA)
  return()
endif()

add_library(tilegemm_cuda_app STATIC cuda_app.c device_product.c)
target_include_directories(tilegemm_cuda_app PUBLIC ../..)
target_link_libraries(tilegemm_cuda_app PUBLIC simulated_cuda tilegemm_conformance tilegemm_cmocka)

# As tilegemm_add_test, for the test cuda_<name> in test_<name>.c. The simulator presents an H100,
# unless SIMULATOR says otherwise.
function(tilegemm_add_cuda_test name)
  tilegemm_add_test(cuda_${name} SIMULATOR sm_90 SOURCES test_${name}.c LIBRARIES tilegemm_cuda_app
                    ${ARGN})
endfunction()

tilegemm_add_cuda_test(embedding LIBRARIES tilegemm_spy)
tilegemm_add_cuda_test(failures LIBRARIES tilegemm_spy)
tilegemm_add_cuda_test(self_check INTERNAL)
target_sources(test_cuda_self_check PRIVATE ../../support/broken_matrices.c)
tilegemm_add_cuda_test(alignment)
tilegemm_add_cuda_test(extents)
tilegemm_add_cuda_test(faults)
tilegemm_add_cuda_test(compiling SIMULATOR sm_90,sm_120)
tilegemm_add_cuda_test(devices LIBRARIES tilegemm_test_support LABELS device
                       SIMULATOR sm_75,sm_90,sm_80,sm_120,sm_89)
tilegemm_add_cuda_test(transfers LIBRARIES tilegemm_test_support SIMULATOR sm_90,sm_80)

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

# What scripts/start builds for. The library cannot run on the first of these devices.
add_executable(gpu_architectures ${PROJECT_SOURCE_DIR}/scripts/lib/gpu_architectures.c)
target_link_libraries(gpu_architectures PRIVATE ${CMAKE_DL_LIBS})
tilegemm_register_test(cuda_architectures SIMULATOR sm_75,sm_90,sm_80,sm_120
                       COMMAND gpu_architectures)
set_tests_properties(cuda_architectures PROPERTIES PASS_REGULAR_EXPRESSION "^sm_90 sm_80 ptx \n?$")

tilegemm_register_test(cuda_build_gate
  COMMAND ${CMAKE_COMMAND} -DNVCC=${NVCC} -DPTXAS=${PTXAS} -DFOLDER=${CMAKE_CURRENT_BINARY_DIR}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/build_gate.cmake)
if(NOT TILEGEMM_SANITIZE)
  tilegemm_register_test(library_size COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:tilegemm>
                         -DSTRIP=${CMAKE_STRIP} -P ${CMAKE_CURRENT_SOURCE_DIR}/library_size.cmake)
endif()

add_executable(simulator_benchmark simulator_benchmark.c)
target_link_libraries(simulator_benchmark PRIVATE tilegemm_cuda_app)

add_executable(test_cuda_conformance test_conformance.c)
target_link_libraries(test_cuda_conformance PRIVATE tilegemm_cuda_app tilegemm_shards)

set(cases COMMAND test_cuda_conformance)
tilegemm_add_shards(cuda_sm_90 4 SIMULATOR sm_90 ${cases} --sample)
tilegemm_add_shards(cuda_sm_90_wide 4 SIMULATOR sm_90 LABELS wide every-case ${cases} --rest)
tilegemm_add_shards(cuda_full 32 SIMULATOR sm_90 LABELS full ${cases} --full --seed 2)

# These run the same sources as sm_90 does, so fewer of their cases are enough.
tilegemm_register_test(cuda_sm_80 SIMULATOR sm_80 ${cases} --sample --shard 1 --of 2)
tilegemm_register_test(cuda_sm_80_wide SIMULATOR sm_80 LABELS wide every-case ${cases} --sample --shard 2 --of 2)
tilegemm_add_shards(cuda_sm_80_full 4 SIMULATOR sm_80 LABELS full ${cases} --rest)
# Only its fp8 kernels differ from those of sm_80.
tilegemm_register_test(cuda_sm_89 SIMULATOR sm_89 ${cases} --feature scaled --sample)
tilegemm_add_shards(cuda_sm_89_wide 2 SIMULATOR sm_89 LABELS wide every-case ${cases} --feature shortcuts)
tilegemm_add_shards(cuda_sm_89_full 4 SIMULATOR sm_89 LABELS full ${cases})
list(APPEND cases --seed 2)
tilegemm_register_test(cuda_sm_120 SIMULATOR sm_120 ${cases} --sample --shard 2 --of 2)
tilegemm_register_test(cuda_sm_120_wide SIMULATOR sm_120 LABELS wide every-case ${cases} --sample --shard 1 --of 2)
tilegemm_add_shards(cuda_sm_120_full 4 SIMULATOR sm_120 LABELS full ${cases} --rest)

tilegemm_register_test(cuda_invariance SIMULATOR sm_90 COMMAND test_invariance cuda)
tilegemm_register_test(cuda_workspace SIMULATOR sm_80 COMMAND test_workspace cuda)
tilegemm_register_test(cuda_slices SIMULATOR sm_90 ENVIRONMENT TILEGEMM_SIMULATOR_MULTIPROCESSORS=set:4
                       COMMAND test_slices cuda --wide)

# The first example, unchanged, where the simulated device is the only one.
tilegemm_register_test(cuda_first_product SIMULATOR sm_90 ENVIRONMENT VK_LOADER_DRIVERS_DISABLE=set:*
                       COMMAND first_product)
set_tests_properties(cuda_first_product PROPERTIES PASS_REGULAR_EXPRESSION "^4 5. 10 11\n$")
