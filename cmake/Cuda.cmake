# Looks for the CUDA Toolkit, which is optional. Leaves TILEGEMM_HAS_CUDA true, or
# tilegemm_cuda_absence saying why not. Only its compilers and headers are used.
set(TILEGEMM_HAS_CUDA OFF)
if(NOT TILEGEMM_CUDA)
  set(tilegemm_cuda_absence "TILEGEMM_CUDA was off when the library was built")
  return()
endif()

set(tilegemm_every_architecture sm_80 sm_90 ptx)
set(TILEGEMM_CUDA_ARCHITECTURES "${tilegemm_every_architecture}" CACHE STRING
    "Whose kernels are built: sm_80 (all of 8.x), sm_90, and ptx (every later one)")
foreach(architecture IN LISTS TILEGEMM_CUDA_ARCHITECTURES)
  if(NOT architecture IN_LIST tilegemm_every_architecture)
    message(FATAL_ERROR "TILEGEMM_CUDA_ARCHITECTURES has ${architecture}, but takes only sm_80, sm_90 and ptx")
  endif()
endforeach()
set(remedy "To turn it on, run TILEGEMM_CUDA=ON scripts/start")
if(NOT TILEGEMM_CUDA_ARCHITECTURES)
  string(CONCAT tilegemm_cuda_absence "the library was built for no CUDA architecture, as scripts/start "
                "does where NVIDIA's driver is missing or has no GPU of sm_80 or later. ${remedy}")
  return()
endif()

# The cache is shared with any parent project, so its names have a prefix.
find_program(TILEGEMM_NVCC nvcc HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
set(NVCC ${TILEGEMM_NVCC})
if(NOT NVCC)
  set(tilegemm_cuda_absence "nvcc was not found when the library was built. ${remedy}")
  return()
endif()

file(REAL_PATH ${NVCC} nvcc_path)
cmake_path(GET nvcc_path PARENT_PATH cuda_bin)
cmake_path(GET cuda_bin PARENT_PATH cuda_root)
find_program(TILEGEMM_PTXAS ptxas HINTS ${cuda_bin})
find_program(TILEGEMM_FATBINARY fatbinary HINTS ${cuda_bin})
find_path(TILEGEMM_CUDA_HEADER_DIR cudaTypedefs.h
          HINTS ${cuda_root} ${cuda_root}/targets/${CMAKE_HOST_SYSTEM_PROCESSOR}-linux ENV CUDA_PATH
          PATH_SUFFIXES include)
foreach(found PTXAS FATBINARY CUDA_HEADER_DIR)
  set(${found} ${TILEGEMM_${found}})
endforeach()
if(CUDA_HEADER_DIR)
  file(STRINGS ${CUDA_HEADER_DIR}/cuda.h cuda_13 REGEX "define CUDA_VERSION 13")
endif()
if(NOT PTXAS OR NOT FATBINARY OR NOT cuda_13)
  set(tilegemm_cuda_absence "ptxas, fatbinary and the headers of CUDA 13 were not found when the library was built")
  return()
endif()

# nvcc needs a C++ compiler of a version that it knows, which nothing else here does.
if(NOT TILEGEMM_WORKING_NVCC STREQUAL NVCC)
  set(probe ${PROJECT_BINARY_DIR}/CMakeFiles/probe.cu)
  file(WRITE ${probe} "__global__ void probe() {}\n")
  execute_process(COMMAND ${NVCC} -ptx -o ${probe}.ptx ${probe} RESULT_VARIABLE status
                  OUTPUT_VARIABLE said ERROR_VARIABLE said)
  if(NOT status EQUAL 0)
    message(WARNING "${NVCC} cannot compile an empty kernel:\n${said}")
    set(tilegemm_cuda_absence "nvcc did not work when the library was built")
    return()
  endif()
  set(TILEGEMM_WORKING_NVCC ${NVCC} CACHE INTERNAL "")
endif()

set(TILEGEMM_HAS_CUDA ON)
tilegemm_isolate_headers(CUDA_HEADER_DIR ${CUDA_HEADER_DIR} cuda.h cudaTypedefs.h)
add_library(tilegemm_cuda_headers INTERFACE)
target_include_directories(tilegemm_cuda_headers SYSTEM INTERFACE ${CUDA_HEADER_DIR})

# The kernels take minutes, and depend on none of the host's options.
set(TILEGEMM_KERNELS_FROM "" CACHE PATH "An up-to-date build folder to copy the CUDA kernels from")

# Sets `result` to the place in the build folder `folder` that matches a path in this one.
function(tilegemm_counterpart path folder result)
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${PROJECT_BINARY_DIR})
  set(${result} ${folder}/${path} PARENT_SCOPE)
endfunction()

# tilegemm_compile_kernel(STEM SOURCE ARCHITECTURE [NVCC OPTION]...) adds the rule that makes
# STEM.ptx, STEM.cubin and STEM.log, which is what ptxas said. ARCHITECTURE is as in "90a".
function(tilegemm_compile_kernel stem source architecture)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/CompileKernel.cmake)
  cmake_path(GET stem FILENAME name)
  if(TILEGEMM_KERNELS_FROM)
    cmake_path(GET stem PARENT_PATH folder)
    tilegemm_counterpart(${stem} ${TILEGEMM_KERNELS_FROM} theirs)
    set(files cubin ptx log)
    list(TRANSFORM files PREPEND ${theirs}.)
    add_custom_command(OUTPUT ${stem}.cubin ${stem}.ptx ${stem}.log
                       COMMAND ${CMAKE_COMMAND} -E copy ${files} ${folder} DEPENDS ${files} VERBATIM)
    return()
  endif()
  add_custom_command(
    OUTPUT ${stem}.cubin ${stem}.ptx ${stem}.log
    COMMAND ${CMAKE_COMMAND} -DNVCC=${NVCC} -DPTXAS=${PTXAS} -DWERROR=${TILEGEMM_WERROR}
            -DSTEM=${stem} -DSOURCE=${source} -DARCHITECTURE=${architecture} "-DOPTIONS=${ARGN}"
            -P ${script}
    DEPENDS ${source} ${script}
    DEPFILE ${stem}.d
    COMMENT "Compiling and assembling ${name}"
    VERBATIM)
endfunction()
