foreach(name staged_plans tma_plans neural_plans)
  tilegemm_add_test(${name} INTERNAL SOURCES test_${name}.c LIBRARIES tilegemm_invented)
endforeach()
if(NOT TILEGEMM_HAS_CUDA)
  return()
endif()
target_compile_definitions(test_staged_plans PRIVATE HAS_MODULES)

tilegemm_add_test(tma_launches INTERNAL SOURCES test_tma_launches.c
                  LIBRARIES tilegemm_invented tilegemm_cuda_headers)
