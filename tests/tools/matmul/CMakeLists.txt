tilegemm_add_test(matmul_rules SOURCES test_matmul_rules.c
                  LIBRARIES tilegemm_matmul tilegemm_file_fixtures RUNS_COMMAND)

foreach(name matmul matmul_readings matmul_values)
  tilegemm_add_test(${name} SOURCES test_${name}.c LABELS device
                    LIBRARIES tilegemm_matmul tilegemm_file_fixtures RUNS_COMMAND)
endforeach()

tilegemm_add_test(cached_device SOURCES test_cached_device.c LABELS device
                  LIBRARIES tilegemm_matmul tilegemm_file_fixtures RUNS_COMMAND
                  LAYERS tilegemm_caching_layer ENVIRONMENT VK_INSTANCE_LAYERS=set:VK_LAYER_TILEGEMM_caching)

# Nearly every product here is a pipeline of its own, which lavapipe takes a second to compile.
foreach(name against_gguf against_numpy)
  tilegemm_add_python_test(matmul_${name} test_${name}.py LABELS device wide
                           COMMAND $<TARGET_FILE:tilegemm_command> vulkan)
  if(TILEGEMM_HAS_CUDA)
    tilegemm_add_python_test(cuda_matmul_${name} test_${name}.py SIMULATOR sm_90
                             COMMAND $<TARGET_FILE:tilegemm_command> cuda)
  endif()
endforeach()
