set(with_matmul_case ENVIRONMENT PYTHONPATH=path_list_append:${PROJECT_SOURCE_DIR}/tests/tools/matmul)

# Each product is a pipeline of its own, which lavapipe takes a second or two to compile.
foreach(name conv mlp)
  set(command COMMAND $<TARGET_FILE:tilegemm_command>)
  tilegemm_add_python_test(${name}_refusals test_${name}.py ${with_matmul_case}
                           ${command} none RefusalTest)
  tilegemm_add_python_test(${name} test_${name}.py LABELS device ${with_matmul_case}
                           ${command} vulkan UsualTest)
  tilegemm_add_python_test(${name}_options test_${name}.py LABELS device wide ${with_matmul_case}
                           ${command} vulkan OptionsTest)
  if(TILEGEMM_HAS_CUDA)
    tilegemm_add_python_test(cuda_${name} test_${name}.py SIMULATOR sm_90 ${with_matmul_case}
                             ${command} cuda UsualTest OptionsTest)
  endif()
endforeach()
