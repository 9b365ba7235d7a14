tilegemm_add_test(tma_plans INTERNAL SOURCES test_plans.c LIBRARIES tilegemm_invented)
if(NOT TILEGEMM_HAS_CUDA)
  return()
endif()

tilegemm_add_test(tma_launches INTERNAL SOURCES test_launches.c
                  LIBRARIES tilegemm_invented tilegemm_cuda_headers)

foreach(name products scales groups)
  tilegemm_add_test(tma_${name} SOURCES test_${name}.c LIBRARIES tilegemm_cuda_app)
  tilegemm_use_simulator(tma_${name} sm_90)
endforeach()
tilegemm_add_sass_test(tma_sass)
