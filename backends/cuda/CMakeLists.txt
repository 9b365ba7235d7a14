# The solvers need no CUDA header, so every build can plan for a CUDA profile.
target_sources(tilegemm_objects PRIVATE
  solvers/kinds.c
  solvers/mma.c
  solvers/network.c
  solvers/portable.c
  solvers/probes.c
  solvers/skinny.c
  solvers/staged.c
  solvers/staged_cost.c
  solvers/table.c
  solvers/tma.c
  solvers/tma_cost.c
  solvers/tma_images.c
  solvers/tma_memory.c)
add_subdirectory(kernels)

if(NOT TILEGEMM_HAS_CUDA)
  target_sources(tilegemm_objects PRIVATE absent.c)
  set_source_files_properties(absent.c TARGET_DIRECTORY tilegemm_objects PROPERTIES
                              COMPILE_DEFINITIONS "TG_CUDA_ABSENCE=\"${tilegemm_cuda_absence}\"")
  return()
endif()

set(sources
  arguments.c
  backend.c
  buffer.c
  driver.c
  executable.c
  import.c
  launch.c
  module.c
  open.c
  profile.c
  queue.c
  run.c
  tensor_maps.c
  tma_arguments.c)
target_sources(tilegemm_objects PRIVATE ${sources})
# For these alone, so that turning CUDA on compiles nothing else again.
set_source_files_properties(${sources} TARGET_DIRECTORY tilegemm_objects PROPERTIES
                            COMPILE_OPTIONS "-isystem;${CUDA_HEADER_DIR}")
