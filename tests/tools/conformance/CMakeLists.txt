foreach(name cases coverage reference reference_layers reference_models)
  tilegemm_add_test(${name} SOURCES test_${name}.c LIBRARIES tilegemm_conformance)
endforeach()

tilegemm_add_test(sample SOURCES test_sample.c LIBRARIES tilegemm_shards)

# It forces Vulkan kernels on the best device.
tilegemm_add_test(check_command
  SOURCES test_check_command.c ${PROJECT_SOURCE_DIR}/tools/conformance/check_command.c
  LIBRARIES tilegemm_conformance tilegemm_inspect tilegemm_file_fixtures
  LABELS device ENVIRONMENT CUDA_VISIBLE_DEVICES=set:)
target_link_options(test_check_command PRIVATE LINKER:--wrap=tg_buffer_read)

tilegemm_add_test(invariance INTERNAL SOURCES test_invariance.c LIBRARIES tilegemm_conformance
                  LABELS device ARGUMENTS vulkan)

tilegemm_add_test(checker SOURCES test_checker.c LIBRARIES tilegemm_vulkan_app LABELS device)
foreach(name checker_layers checker_models checker_scaled)
  tilegemm_add_test(${name} SOURCES test_${name}.c saboteur.c LIBRARIES tilegemm_vulkan_app
                    LABELS device)
endforeach()

add_executable(test_imported test_imported.c)
target_link_libraries(test_imported PRIVATE tilegemm_vulkan_app tilegemm_shards)
tilegemm_add_shards(conformance 4 LABELS device COMMAND test_imported --styles --sample)
tilegemm_add_shards(conformance_wide 4 LABELS device wide COMMAND test_imported --styles --rest)
tilegemm_add_shards(conformance_full 16 LABELS device full OPTIMISED COMMAND test_imported --full)
tilegemm_register_test(check_every_case LABELS device full OPTIMISED SLOW
                       COMMAND tilegemm_command check --seed 2)

if(TILEGEMM_HAS_CUDA)
  tilegemm_add_test(assumptions SOURCES test_assumptions.c LIBRARIES tilegemm_cuda_app
                    SIMULATOR sm_90,sm_89,sm_120)
  target_link_options(test_assumptions PRIVATE LINKER:--wrap=tg_plan_time)
endif()
