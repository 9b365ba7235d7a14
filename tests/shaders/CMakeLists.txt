# The checked build of every module, which only these tests contain.
get_property(modules GLOBAL PROPERTY tilegemm_modules)
list(FILTER modules EXCLUDE REGEX "^coopmat_nv") # Its A and B have one type; see size_of.
file(GLOB checks checked/*)
foreach(module IN LISTS modules)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/${module}.spv)
  tilegemm_compile_module(${module} ${file} FLAGS -DCHECKED -I${CMAKE_CURRENT_SOURCE_DIR}
                          DEPENDS ${checks})
  list(APPEND checked_files ${file})
endforeach()
add_custom_command(
  OUTPUT checked_modules.c
  COMMAND ${CMAKE_COMMAND} -DSYMBOL=tg_checked_modules "-DFILES=${checked_files}"
          -DOUTPUT=checked_modules.c -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${checked_files}
  VERBATIM)

# It reaches into the library's device, so it takes every object of the library, as the spy does.
add_library(tilegemm_checked OBJECT checked_device.c checked_modules.c)
target_include_directories(tilegemm_checked PUBLIC ${PROJECT_SOURCE_DIR}
                           ${PROJECT_SOURCE_DIR}/runtime ${PROJECT_SOURCE_DIR}/backends)
target_link_libraries(tilegemm_checked PUBLIC tilegemm_styles Threads::Threads)
target_sources(tilegemm_checked INTERFACE $<TARGET_OBJECTS:tilegemm_objects>)
target_link_options(tilegemm_checked INTERFACE LINKER:--wrap=tg_spirv_specialise)

add_library(tilegemm_styles STATIC styles.c)
target_link_libraries(tilegemm_styles PUBLIC tilegemm_product)

foreach(name checked tensors vendor_shapes)
  tilegemm_add_test(${name} SOURCES test_${name}.c LIBRARIES tilegemm_checked LABELS device SLOW)
  tilegemm_register_test(${name}_wide LABELS device wide SLOW COMMAND test_${name} --wide)
  tilegemm_register_test(${name}_full LABELS device full OPTIMISED COMMAND test_${name} --full)
endforeach()
target_sources(test_tensors PRIVATE ../backends/vulkan/scattered.c)

tilegemm_add_test(spirv INTERNAL SOURCES test_spirv.c
                  LIBRARIES tilegemm_invented tilegemm_test_support tilegemm_vulkan_headers)
target_compile_definitions(test_spirv PRIVATE SPIRV_VAL="${SPIRV_VAL}" SPIRV_OPT="${SPIRV_OPT}")

add_custom_command(
  OUTPUT pruning_modules.c
  COMMAND ${GLSLANG} --quiet --target-env vulkan1.3 ${CMAKE_CURRENT_SOURCE_DIR}/pruning.comp -o pruning.spv
  COMMAND ${SPIRV_OPT} --target-env=vulkan1.3 --ssa-rewrite pruning.spv -o pruning.spv
  COMMAND ${CMAKE_COMMAND} -DSYMBOL=tg_pruning_modules -DFILES=${CMAKE_CURRENT_BINARY_DIR}/pruning.spv
          -DOUTPUT=pruning_modules.c -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS pruning.comp
  VERBATIM)
tilegemm_add_test(pruning INTERNAL SOURCES test_pruning.c pruning_modules.c)

tilegemm_add_test(values SOURCES test_values.c LIBRARIES tilegemm_product LABELS device OPTIMISED)
tilegemm_register_test(values_wide LABELS device wide COMMAND test_values --wide)
tilegemm_add_test(pieces SOURCES test_pieces.c LIBRARIES tilegemm_styles LABELS device)
tilegemm_add_test(ranges SOURCES test_ranges.c LABELS device ARGUMENTS vulkan)

# lavapipe's subgroup is a vector of 32-bit lanes. The other tests run it at its default, 8 lanes;
# 16 need another version of it, and scripts/test-16-lanes.
tilegemm_add_test(lanes SOURCES test_lanes.c LIBRARIES tilegemm_styles LABELS device ARGUMENTS 4
                  ENVIRONMENT LP_NATIVE_VECTOR_WIDTH=set:128)
tilegemm_register_test(lanes_wide LABELS device wide ENVIRONMENT LP_NATIVE_VECTOR_WIDTH=set:128
                       COMMAND test_lanes 4 --wide)

tilegemm_add_layer(nvidia_layer)
tilegemm_add_test(nvidia SOURCES test_nvidia.c LIBRARIES tilegemm_styles LABELS device
  LAYERS tilegemm_nvidia_layer tilegemm_hollow_layer
  ENVIRONMENT VK_INSTANCE_LAYERS=set:VK_LAYER_KHRONOS_validation:VK_LAYER_TILEGEMM_nvidia:VK_LAYER_TILEGEMM_hollow)
target_include_directories(test_nvidia PRIVATE ${PROJECT_SOURCE_DIR}/runtime)
