# The tests of other folders use it too.
add_library(tilegemm_invented STATIC invented.c)
target_include_directories(tilegemm_invented PRIVATE .. ${PROJECT_SOURCE_DIR}
  ${PROJECT_SOURCE_DIR}/tools ${PROJECT_SOURCE_DIR}/runtime ${PROJECT_SOURCE_DIR}/backends)
target_link_libraries(tilegemm_invented PRIVATE tilegemm_static tilegemm_cmocka tilegemm_jansson
                                                tilegemm_vulkan_headers)

# None of these needs a device.
foreach(name convert problem region weights)
  tilegemm_add_test(${name} INTERNAL SOURCES test_${name}.c)
endforeach()

foreach(name dispatch inference_choices kernel_names matrix_families profile quirks
             schedule spirv tilings)
  tilegemm_add_test(${name} INTERNAL SOURCES test_${name}.c
                    LIBRARIES tilegemm_invented tilegemm_test_support tilegemm_vulkan_headers)
endforeach()
target_compile_definitions(test_spirv PRIVATE SPIRV_VAL="${SPIRV_VAL}")

target_sources(test_tilings PRIVATE tile_rules.c vulkan_rules.c)
target_compile_definitions(test_tilings PRIVATE SPIRV_VAL="${SPIRV_VAL}")
add_test(NAME tilings_full COMMAND test_tilings --full CONFIGURATIONS full)
set_tests_properties(tilings_full PROPERTIES LABELS full)

tilegemm_add_test(submit INTERNAL SOURCES test_submit.c LIBRARIES tilegemm_invented)
target_link_options(test_submit PRIVATE LINKER:--wrap=tg_clock_seconds)
