tilegemm_add_test(reference SOURCES test_reference.c LIBRARIES tilegemm_conformance)
tilegemm_add_test(cases SOURCES test_cases.c LIBRARIES tilegemm_conformance)
tilegemm_add_test(coverage SOURCES test_coverage.c LIBRARIES tilegemm_conformance)

tilegemm_add_test(check_command
  SOURCES test_check_command.c ${PROJECT_SOURCE_DIR}/tools/conformance/check_command.c
  LIBRARIES tilegemm_conformance tilegemm_inspect tilegemm_file_fixtures
  LABELS device)
target_link_options(test_check_command PRIVATE LINKER:--wrap=tg_buffer_read)

tilegemm_add_test(invariance INTERNAL SOURCES test_invariance.c LIBRARIES tilegemm_conformance
                  LABELS device ARGUMENTS vulkan)

tilegemm_add_test(checker SOURCES test_checker.c LIBRARIES tilegemm_vulkan_app LABELS device)
tilegemm_add_test(checker_scaled SOURCES test_checker_scaled.c LIBRARIES tilegemm_vulkan_app
                  LABELS device)

# Compiling a pipeline takes one core, so the cases are dealt out to tests that can run together.
function(tilegemm_add_shards name count labels)
  foreach(shard RANGE 1 ${count})
    add_test(NAME ${name}_${shard} COMMAND test_imported --shard ${shard} --of ${count} ${ARGN})
    set_tests_properties(${name}_${shard} PROPERTIES LABELS "${labels}" SKIP_RETURN_CODE 77)
    list(APPEND shards ${name}_${shard})
  endforeach()
  set(${name}_shards ${shards} PARENT_SCOPE)
endfunction()

add_executable(test_imported test_imported.c)
target_link_libraries(test_imported PRIVATE tilegemm_vulkan_app tilegemm_shards)
tilegemm_add_shards(conformance 8 device --styles)
set(conformance_shards ${conformance_shards} PARENT_SCOPE)
tilegemm_add_shards(conformance_full 16 "device;full" --full CONFIGURATIONS full)

add_test(NAME check_every_case COMMAND tilegemm_command check --seed 2 CONFIGURATIONS full)
set_tests_properties(check_every_case PROPERTIES LABELS "device;full")

# It forces Vulkan kernels on the best device.
set_property(TEST check_command APPEND PROPERTY ENVIRONMENT CUDA_VISIBLE_DEVICES=)

if(TILEGEMM_HAS_CUDA)
  tilegemm_add_test(assumptions SOURCES test_assumptions.c LIBRARIES tilegemm_cuda_app)
  target_link_options(test_assumptions PRIVATE LINKER:--wrap=tg_plan_time)
  set_tests_properties(assumptions PROPERTIES ENVIRONMENT_MODIFICATION
    "LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/tests/simulator/lib;TILEGEMM_SIMULATOR_DEVICES=set:sm_90")
endif()
