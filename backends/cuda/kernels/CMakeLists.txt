# Reads modules.cmake, for the solvers and, if this build has CUDA, for nvcc.

# tilegemm_kernel(NAME SOURCE HOPPER|ANY [MACRO=VALUE]...) makes NAME.sm_XX.cubin for each
# architecture, beside the PTX that it is assembled from. ANY also embeds its newest PTX, which the
# driver compiles for later architectures. A fat binary holds that compressed.
function(tilegemm_kernel name source reach)
  if(NOT TILEGEMM_HAS_CUDA)
    return()
  endif()
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
  if(reach STREQUAL "HOPPER")
    set(architectures 90a)
  elseif(reach STREQUAL "ANY")
    set(architectures 80 90)
    add_custom_command(OUTPUT ${stem}.sm_90.fatbin DEPENDS ${stem}.sm_90.cubin VERBATIM
                       COMMAND ${FATBINARY} --64 --create=${stem}.sm_90.fatbin
                               --image3=kind=ptx,sm=90,file=${name}.sm_90.ptx)
    set_property(DIRECTORY APPEND PROPERTY ptx_files ${stem}.sm_90.fatbin)
  else()
    message(FATAL_ERROR "The kernel ${name} must be for HOPPER or ANY, not ${reach}")
  endif()
  list(TRANSFORM ARGN PREPEND -D OUTPUT_VARIABLE macros)
  foreach(architecture IN LISTS architectures)
    tilegemm_compile_kernel(
      ${stem}.sm_${architecture} ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${architecture}
      -I${PROJECT_SOURCE_DIR}/backends -I${generated} -DKERNEL_NAME=${name} ${macros})
    set_property(DIRECTORY APPEND PROPERTY cubin_files ${stem}.sm_${architecture}.cubin)
  endforeach()
endfunction()

function(tilegemm_tma_tiles family loop rows)
  string(COMPARE EQUAL ${loop} promoting promotes)
  foreach(columns IN LISTS ARGN)
    string(APPEND tiles_${family}_${loop} " {${rows}, ${columns}},")
    tilegemm_kernel(${family}_${loop}_${rows}x${columns} sm90/${family}.cu HOPPER
                    TILE_ROWS=${rows} TILE_COLUMNS=${columns} PROMOTES=${promotes})
  endforeach()
  set(tiles_${family}_${loop} "${tiles_${family}_${loop}}" PARENT_SCOPE)
endfunction()

function(tilegemm_staged_tiles family kind stages blocks)
  string(TOUPPER TG_KIND_${kind} constant)
  foreach(tile IN LISTS ARGN)
    string(REPLACE x ", " sides ${tile})
    string(APPEND tiles_${family} " {${constant}, ${sides}, ${stages}, ${blocks}},")
    string(REGEX REPLACE "(.+)x(.+)x(.+)" [[TILE_M=\1;TILE_N=\2;TILE_K=\3]] macros ${tile})
    tilegemm_kernel(${family}_${kind}_${tile} sm80/${family}.cu ANY TILE_KIND=${constant} ${macros})
  endforeach()
  set(tiles_${family} "${tiles_${family}}" PARENT_SCOPE)
endfunction()

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_include_directories(tilegemm_objects PRIVATE ${generated})
include(modules.cmake)

# tiles.h has a macro for each list, such as TG_TILES_MMA, that initialises a solver's array.
get_directory_property(lists VARIABLES)
list(FILTER lists INCLUDE REGEX "^tiles_")
set(macros "")
foreach(list IN LISTS lists)
  string(TOUPPER TG_${list} name)
  string(APPEND macros "#define ${name} {${${list}} {0}}\n")
endforeach()
file(CONFIGURE OUTPUT ${generated}/tiles.h CONTENT "${macros}")

# enumerators.h has all that the kernels need of the public header, and how many there are of each.
# It is written only when it changes, so no other edit to that header compiles them again.
set(enumerators "#pragma once\n#include <stdint.h>\n")
foreach(enumeration type activation)
  string(TOUPPER TG_${enumeration} prefix)
  file(READ ${PROJECT_SOURCE_DIR}/runtime/include/tilegemm/tilegemm.h names)
  string(REGEX MATCHALL "${prefix}_[A-Z0-9_]+ = [0-9]+" names "${names}")
  list(JOIN names ", " names)
  string(APPEND enumerators "using tg_${enumeration} = uint32_t;\nenum { ${names}, ${prefix}_END };\n")
endforeach()
file(CONFIGURE OUTPUT ${generated}/enumerators.h CONTENT "${enumerators}")

if(TILEGEMM_HAS_CUDA)
  get_directory_property(cubin_files cubin_files)
  get_directory_property(ptx_files ptx_files)
  tilegemm_embed(tg_cuda_cubins ${cubin_files})
  tilegemm_embed(tg_cuda_ptx ${ptx_files})
  add_dependencies(tg_cuda_ptx tg_cuda_cubins) # Or both might run a kernel's rule at once.
endif()
