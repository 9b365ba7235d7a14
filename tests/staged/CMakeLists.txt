# The CUDA families mma, skinny and portable.
tilegemm_add_test(staged_layout INTERNAL SOURCES test_layout.c)
tilegemm_add_test(staged_plans INTERNAL SOURCES test_plans.c LIBRARIES tilegemm_invented)
if(NOT TILEGEMM_HAS_CUDA)
  return()
endif()
target_compile_definitions(test_staged_plans PRIVATE HAS_MODULES)

tilegemm_add_test(staged_products SOURCES test_products.c LIBRARIES tilegemm_cuda_app)
tilegemm_use_simulator(staged_products sm_90)
tilegemm_add_test(staged_values SOURCES test_values.c LIBRARIES tilegemm_cuda_app)
tilegemm_use_simulator(staged_values sm_90,sm_80)
tilegemm_add_sass_test(staged_sass)
