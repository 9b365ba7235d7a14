# The solvers need no CUDA header, so every build can plan for a CUDA profile.
target_sources(tilegemm_objects PRIVATE
  solvers/mma.c
  solvers/portable.c
  solvers/probes.c
  solvers/skinny.c
  solvers/staged.c
  solvers/table.c
  solvers/tma.c)

if(NOT TILEGEMM_HAS_CUDA)
  target_sources(tilegemm_objects PRIVATE absent.c)
  set_source_files_properties(absent.c TARGET_DIRECTORY tilegemm_objects PROPERTIES
                              COMPILE_DEFINITIONS "TG_CUDA_ABSENCE=\"${tilegemm_cuda_absence}\"")
  return()
endif()

target_link_libraries(tilegemm_objects PRIVATE tilegemm_cuda_headers)
target_sources(tilegemm_objects PRIVATE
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
  tensor_maps.c)

# Makes NAME.sm_XX.cubin for each architecture, beside the PTX that it is assembled from.
# ANY also embeds its newest PTX, which the driver compiles for later architectures. A fat binary
# holds that compressed, in a tenth of the space.
function(tilegemm_kernel name source reach)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/kernels/${name})
  if(reach STREQUAL "HOPPER")
    set(architectures 90a)
  elseif(reach STREQUAL "ANY")
    set(architectures 80 90)
    add_custom_command(OUTPUT ${stem}.sm_90.fatbin DEPENDS ${stem}.sm_90.cubin VERBATIM
                       COMMAND ${FATBINARY} --64 --create=${stem}.sm_90.fatbin
                               --image3=kind=ptx,sm=90,file=${name}.sm_90.ptx
                       WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/kernels)
    set(ptx_files ${ptx_files} ${stem}.sm_90.fatbin PARENT_SCOPE)
  else()
    message(FATAL_ERROR "The kernel ${name} must be for HOPPER or ANY, not ${reach}")
  endif()
  list(TRANSFORM ARGN PREPEND -D OUTPUT_VARIABLE macros)
  foreach(architecture IN LISTS architectures)
    tilegemm_compile_kernel(
      ${stem}.sm_${architecture} ${CMAKE_CURRENT_SOURCE_DIR}/kernels/${source} ${architecture}
      -I${PROJECT_SOURCE_DIR}/backends -I${PROJECT_SOURCE_DIR}/runtime/include
      -DKERNEL_NAME=${name} ${macros})
    list(APPEND cubin_files ${stem}.sm_${architecture}.cubin)
  endforeach()
  set(cubin_files ${cubin_files} PARENT_SCOPE)
endfunction()

set(cubin_files)
set(ptx_files)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/kernels)
include(kernels/modules.cmake)

tilegemm_embed(tg_cuda_cubins ${cubin_files})
tilegemm_embed(tg_cuda_ptx ${ptx_files})
add_dependencies(tg_cuda_ptx tg_cuda_cubins) # Or both might run a kernel's rule at once.
