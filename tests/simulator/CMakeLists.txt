# The simulated driver needs cuda.h, and its tests need nvcc. Neither is installed or linked into
# the library.
if(NOT TILEGEMM_HAS_CUDA)
  tilegemm_skip_test(simulator "${tilegemm_cuda_absence}")
  return()
endif()

set(sources
  driver/call.c driver/context.c driver/cubin.c driver/device.c driver/entry_points.c
  driver/event.c driver/graph.c driver/launch.c driver/memory.c driver/module.c driver/settings.c driver/stream.c
  driver/tensor_map.c driver/work.c
  instructions/async_copy.c instructions/atomic.c instructions/compare.c instructions/control.c
  instructions/convert.c instructions/decode.c instructions/floating.c instructions/fp8_sums.c
  instructions/fragments.c
  instructions/integer.c instructions/mbarrier_operations.c instructions/mma.c instructions/move.c
  instructions/warp_wide.c instructions/wgmma.c
  machine/address.c machine/barrier.c machine/cluster.c machine/copy.c machine/global_memory.c
  machine/mbarrier.c machine/ordering.c machine/report.c machine/scheduler.c machine/tensor_copy.c
  machine/warp.c
  ptx/body.c ptx/lexer.c ptx/program.c ptx/registers.c ptx/symbols.c ptx/types.c)
set_source_files_properties(driver/cubin.c PROPERTIES COMPILE_DEFINITIONS
                            KERNEL_FOLDER="${PROJECT_BINARY_DIR}/backends/cuda/kernels")
# PTX chooses a rounding mode for each instruction.
set_source_files_properties(instructions/convert.c instructions/floating.c ptx/types.c
                            PROPERTIES COMPILE_OPTIONS -frounding-math)
include(CheckCCompilerFlag)
check_c_compiler_flag(-march=native TILEGEMM_HAS_MARCH_NATIVE)

# Makes libcuda.so.1 in a folder of its own, for LD_LIBRARY_PATH.
function(simulator_add_driver target folder)
  add_library(${target} SHARED ${sources})
  target_include_directories(${target} PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/tools)
  target_link_libraries(${target} PUBLIC tilegemm_cuda_headers PRIVATE Threads::Threads m)
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-math-errno)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${folder} C_VISIBILITY_PRESET hidden)
endfunction()

# Whole warps are computed in loops that vectorise. The simulator runs only where it was built.
simulator_add_driver(simulated_cuda lib)
target_compile_options(simulated_cuda PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>
                       $<$<BOOL:${TILEGEMM_HAS_MARCH_NATIVE}>:-march=native>)
include(CheckIPOSupported) # A lane's access passes through four files.
check_ipo_supported(RESULT inlines_across_files)
set_target_properties(simulated_cuda PROPERTIES INTERPROCEDURAL_OPTIMIZATION ${inlines_across_files})
set(tested_driver simulated_cuda)

# The sanitizers slow it about tenfold, so only its own tests get a copy that has them.
if(TILEGEMM_SANITIZE)
  target_compile_options(simulated_cuda PRIVATE -fno-sanitize=all)
  simulator_add_driver(sanitized_cuda sanitized)
  set(tested_driver sanitized_cuda)
endif()

# The tests' kernels go no further than PTX.
function(simulator_add_kernel name)
  add_custom_command(
    OUTPUT ${name}.ptx
    COMMAND ${NVCC} -ptx -std=c++17 -arch=compute_90a -MD -MF ${name}.d -o ${name}.ptx
            ${CMAKE_CURRENT_SOURCE_DIR}/kernels/${name}.cu
    DEPENDS kernels/${name}.cu
    DEPFILE ${name}.d
    VERBATIM)
  target_sources(simulator_harness PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.ptx)
endfunction()

add_library(simulator_harness STATIC tests/harness.c)
target_include_directories(simulator_harness PUBLIC .. PRIVATE ${PROJECT_SOURCE_DIR}/tools)
target_compile_definitions(simulator_harness PRIVATE PTX_DIR="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(simulator_harness PUBLIC ${tested_driver} tilegemm tilegemm_cmocka)
simulator_add_kernel(matrix)
simulator_add_kernel(small)

foreach(name driver instructions matrix streams tensor_maps)
  # A real driver on LD_LIBRARY_PATH must not take the simulator's place.
  tilegemm_add_test(simulator_${name} SOURCES tests/test_${name}.c LIBRARIES simulator_harness
                    ENVIRONMENT LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:${tested_driver}>)
endforeach()
target_link_libraries(test_simulator_driver PRIVATE ${CMAKE_DL_LIBS})
