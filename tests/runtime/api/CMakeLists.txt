tilegemm_add_test(dispatch INTERNAL SOURCES test_dispatch.c LIBRARIES tilegemm_invented)
tilegemm_add_test(submit INTERNAL SOURCES test_submit.c LIBRARIES tilegemm_invented)
target_link_options(test_submit PRIVATE LINKER:--wrap=tg_clock_seconds)

tilegemm_add_test(extents SOURCES test_extents.c ../../backends/vulkan/scattered.c LIBRARIES tilegemm_product
                  LABELS device)
tilegemm_add_test(calls INTERNAL SOURCES test_calls.c LABELS device ARGUMENTS vulkan)
tilegemm_add_test(slices INTERNAL SOURCES test_slices.c LIBRARIES tilegemm_conformance LABELS device
                  ARGUMENTS vulkan)
tilegemm_add_test(workspace INTERNAL SOURCES test_workspace.c LIBRARIES tilegemm_conformance
                  LABELS device ARGUMENTS vulkan)
tilegemm_register_test(extents_wide LABELS device wide SLOW COMMAND test_extents --wide)
tilegemm_register_test(slices_wide LABELS device wide COMMAND test_slices vulkan --wide)

tilegemm_add_test(known_products INTERNAL SOURCES test_known_products.c LIBRARIES tilegemm_conformance)
tilegemm_add_test(strides SOURCES test_strides.c LABELS device ARGUMENTS vulkan)
if(TILEGEMM_HAS_CUDA)
  tilegemm_register_test(cuda_strides SIMULATOR sm_90 COMMAND test_strides cuda)
endif()

foreach(name experts refusals routed self_check threads)
  tilegemm_add_test(${name} SOURCES test_${name}.c LIBRARIES tilegemm_spy LABELS device)
endforeach()
target_sources(test_self_check PRIVATE ../../support/broken_matrices.c ../../support/spoiled_module.c)
target_include_directories(test_self_check PRIVATE ${PROJECT_SOURCE_DIR}/runtime)
tilegemm_add_test(shortcuts SOURCES test_shortcuts.c LIBRARIES tilegemm_conformance LABELS device
                  ARGUMENTS vulkan)

tilegemm_add_test(default_plans SOURCES test_default_plans.c LIBRARIES tilegemm_conformance
                  LABELS device wide ARGUMENTS vulkan)
if(TILEGEMM_HAS_CUDA)
  tilegemm_register_test(cuda_default_plans SIMULATOR sm_90 COMMAND test_default_plans cuda)
endif()
