add_library(transfer_test_support STATIC command.c table.c)
target_include_directories(transfer_test_support PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(transfer_test_support PUBLIC
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" PRIVATE COMMAND_PATH="$<TARGET_FILE:tilegemm_command>")
target_link_libraries(transfer_test_support PUBLIC tilegemm_test_support tilegemm_jansson)
add_dependencies(transfer_test_support tilegemm_command)

foreach(name ptx_forms reference rules tdm_table tensor_map)
  tilegemm_add_test(transfer_${name} SOURCES test_${name}.c LIBRARIES transfer_test_support)
endforeach()
tilegemm_register_test(transfer_ptx_forms_full LABELS full COMMAND test_transfer_ptx_forms --full)

tilegemm_add_test(transfer_fold INTERNAL SOURCES test_fold.c)
target_link_options(test_transfer_fold PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)

# These two check us against the CUDA Toolkit, and skip without it.
find_program(PTXAS ptxas HINTS ENV CUDA_PATH PATH_SUFFIXES bin)
if(PTXAS)
  set(ptxas_argument ${PTXAS})
  file(REAL_PATH ${PTXAS} ptxas_path)
  cmake_path(GET ptxas_path PARENT_PATH cuda_bin)
  cmake_path(GET cuda_bin PARENT_PATH cuda_root)
endif()
tilegemm_add_test(transfer_ptxas SOURCES test_ptxas.c LIBRARIES transfer_test_support
                  ARGUMENTS ${ptxas_argument})

find_path(CUDA_HEADER_DIR cuda.h HINTS ${cuda_root} ENV CUDA_PATH PATH_SUFFIXES include)
tilegemm_add_test(transfer_cuda_header SOURCES test_cuda_header.c LIBRARIES transfer_test_support)
if(CUDA_HEADER_DIR)
  target_include_directories(test_transfer_cuda_header SYSTEM PRIVATE ${CUDA_HEADER_DIR})
  target_compile_definitions(test_transfer_cuda_header PRIVATE HAVE_CUDA_HEADER)
endif()

add_executable(bind_benchmark bind_benchmark.c)
target_link_libraries(bind_benchmark PRIVATE tilegemm)
