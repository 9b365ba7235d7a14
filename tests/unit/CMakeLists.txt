# None of these needs a device.
foreach(name convert quirks region)
  tilegemm_add_test(${name} INTERNAL SOURCES test_${name}.c LIBRARIES tilegemm_vulkan_headers)
endforeach()

foreach(name dispatch kernel_names profile schedule spirv tilings)
  tilegemm_add_test(${name} INTERNAL SOURCES test_${name}.c invented.c
                    LIBRARIES tilegemm_test_support)
endforeach()
target_compile_definitions(test_spirv PRIVATE SPIRV_VAL="${SPIRV_VAL}")
