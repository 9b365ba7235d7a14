tilegemm_add_test(staged_layout INTERNAL SOURCES test_staged_layout.c)
if(NOT TILEGEMM_HAS_CUDA)
  return()
endif()

foreach(name staged_products tma_products tma_scales tma_groups tma_splits neural_products)
  tilegemm_add_test(${name} SOURCES test_${name}.c LIBRARIES tilegemm_cuda_app SIMULATOR sm_90)
endforeach()
tilegemm_add_test(staged_values SOURCES test_staged_values.c LIBRARIES tilegemm_cuda_app
                  SIMULATOR sm_90,sm_80)
# This device has the least shared memory.
tilegemm_register_test(cuda_largest_network SIMULATOR sm_89
                       COMMAND test_neural_products the_largest_network_runs)
tilegemm_register_test(cuda_shortcuts COMMAND test_shortcuts cuda SIMULATOR sm_89)
tilegemm_register_test(cuda_calls COMMAND test_calls cuda SIMULATOR sm_90)
tilegemm_register_test(cuda_ranges COMMAND test_ranges cuda SIMULATOR sm_90)

# Adds a test that runs test_<test>.cmake on the built kernels.
find_program(NVDISASM nvdisasm HINTS ${cuda_bin})
function(tilegemm_add_sass_test test)
  tilegemm_register_test(${test}
    COMMAND ${CMAKE_COMMAND} -DNVDISASM=${NVDISASM} -DKERNELS=${PROJECT_BINARY_DIR}/backends/cuda/kernels
            -P ${CMAKE_CURRENT_SOURCE_DIR}/test_${test}.cmake)
  set_tests_properties(${test} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
endfunction()

tilegemm_add_sass_test(staged_sass)
tilegemm_add_sass_test(tma_sass)
