# Reads modules.cmake, for the solvers and, if this build has CUDA, for nvcc.

# sm_89 and sm_120 have machine code of their own only for the modules that multiply fp8. They take
# the rest from sm_80 and from the PTX, and so are built with those.
set(tables ${TILEGEMM_CUDA_ARCHITECTURES})
if(sm_80 IN_LIST tables)
  list(APPEND tables sm_89)
endif()
if(ptx IN_LIST tables)
  list(APPEND tables sm_120)
endif()

# Compresses a cubin or PTX as TABLE/NAME.fatbin, which the driver loads as it is, for the table
# tg_cuda_TABLE.
function(tilegemm_kernel_image table name architecture kind extension)
  set(input ${name}.sm_${architecture}.${extension})
  set(image ${CMAKE_CURRENT_BINARY_DIR}/${table}/${name}.fatbin)
  tilegemm_counterpart(${image} "${TILEGEMM_KERNELS_FROM}" theirs)
  if(TILEGEMM_KERNELS_FROM AND CMAKE_CROSSCOMPILING) # It runs none of the tests that read cubins.
    set(image ${theirs})
  else()
    add_custom_command(OUTPUT ${image} DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${input} VERBATIM
                       COMMAND ${CMAKE_COMMAND} -E make_directory ${table}
                       COMMAND ${FATBINARY} --64 --compress-all --compress-mode=size
                               --create=${table}/${name}.fatbin
                               --image3=kind=${kind},sm=${architecture},file=${input})
  endif()
  if(table IN_LIST tables)
    set_property(DIRECTORY APPEND PROPERTY images_${table} ${image})
  endif()
endfunction()

# tilegemm_kernel(NAME SOURCE REACH [MACRO=VALUE]...) makes NAME.sm_XX.cubin for each
# architecture, beside the PTX that it is assembled from. REACH is HOPPER, ANY, FP8_MMA, or a list of
# the last two. ANY also offers its PTX for sm_90, which the driver compiles for later architectures.
function(tilegemm_kernel name source reach)
  if(NOT TILEGEMM_HAS_CUDA)
    return()
  endif()
  set(architectures "")
  foreach(part IN LISTS reach)
    if(part STREQUAL "HOPPER")
      list(APPEND architectures 90a)
    elseif(part STREQUAL "ANY")
      list(APPEND architectures 80 90)
      tilegemm_kernel_image(ptx ${name} 90 ptx ptx)
    elseif(part STREQUAL "FP8_MMA")
      list(APPEND architectures 89 120)
    else()
      message(FATAL_ERROR "The kernel ${name} must be for HOPPER, ANY or FP8_MMA, not ${part}")
    endif()
  endforeach()
  list(TRANSFORM ARGN PREPEND -D OUTPUT_VARIABLE macros)
  foreach(architecture IN LISTS architectures)
    tilegemm_compile_kernel(
      ${CMAKE_CURRENT_BINARY_DIR}/${name}.sm_${architecture} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
      ${architecture} -I${PROJECT_SOURCE_DIR}/backends -I${PROJECT_SOURCE_DIR}/runtime -I${generated}
      -DKERNEL_NAME=${name} ${macros})
    string(REPLACE a "" table sm_${architecture})
    tilegemm_kernel_image(${table} ${name} ${architecture} elf cubin)
  endforeach()
endfunction()

function(tilegemm_tma_tiles family kind)
  cmake_parse_arguments(PARSE_ARGV 2 "" PING_PONG "" "")
  list(POP_FRONT _UNPARSED_ARGUMENTS rows)
  string(TOUPPER TG_KIND_${kind} constant)
  string(TOLOWER ${_PING_PONG} is_ping_pong)
  set(suffix "")
  if(_PING_PONG)
    set(suffix _ping_pong)
  endif()
  foreach(columns IN LISTS _UNPARSED_ARGUMENTS)
    string(APPEND tiles_${family} " {${constant}, ${rows}, ${columns}, ${is_ping_pong}},")
    tilegemm_kernel(${family}_${kind}_${rows}x${columns}${suffix} sm90/${family}.cu HOPPER
                    TILE_KIND=${constant} TILE_ROWS=${rows} TILE_COLUMNS=${columns}
                    PING_PONG=${is_ping_pong})
  endforeach()
  set(tiles_${family} "${tiles_${family}}" PARENT_SCOPE)
endfunction()

function(tilegemm_staged_tiles family kind stages blocks)
  string(TOUPPER TG_KIND_${kind} constant)
  set(reach ANY)
  if(kind STREQUAL "f8")
    list(APPEND reach FP8_MMA)
  elseif(kind STREQUAL "e8")
    set(reach FP8_MMA)
  endif()
  cmake_parse_arguments(PARSE_ARGV 4 "" IMAGES "" "")
  string(TOLOWER ${_IMAGES} takes_images)
  set(suffix "")
  if(_IMAGES)
    set(suffix _images)
  endif()
  foreach(tile IN LISTS _UNPARSED_ARGUMENTS)
    string(REPLACE x ", " sides ${tile})
    string(APPEND tiles_${family} " {${constant}, ${sides}, ${stages}, ${blocks}, ${takes_images}},")
    string(REGEX REPLACE "(.+)x(.+)x(.+)" [[TILE_M=\1;TILE_N=\2;TILE_K=\3]] macros ${tile})
    tilegemm_kernel(${family}_${kind}_${tile}${suffix} sm80/${family}.cu "${reach}"
                    TILE_KIND=${constant} IMAGES=${takes_images} ${macros})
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

set(enumerators "#pragma once\n#include <stdint.h>\n")
foreach(enumeration type activation)
  tilegemm_read_enumerators(${enumeration} names)
  list(JOIN names ", " names)
  string(APPEND enumerators "using tg_${enumeration} = uint32_t;\nenum { ${names} };\n")
endforeach()
file(CONFIGURE OUTPUT ${generated}/enumerators.h CONTENT "${enumerators}")

if(TILEGEMM_HAS_CUDA)
  foreach(table IN LISTS tilegemm_every_architecture ITEMS sm_89 sm_120)
    get_directory_property(images images_${table})
    tilegemm_embed(tg_cuda_${table} ${images})
  endforeach()
  add_dependencies(tg_cuda_ptx tg_cuda_sm_90) # Or both might run a kernel's rule at once.
endif()
