file(GLOB tunings CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tunings/*.json)
tilegemm_add_test(tune_command SOURCES test_tune_command.c LABELS device
                  LIBRARIES tilegemm_inspect tilegemm_file_fixtures
                  ARGUMENTS ${tunings} $<TARGET_FILE:tilegemm_command>)
add_dependencies(test_tune_command tilegemm_command)

add_library(tilegemm_faulty_layer MODULE faulty_layer.c)
target_link_libraries(tilegemm_faulty_layer PRIVATE tilegemm_vulkan_headers)
file(GENERATE OUTPUT layers/faulty_layer.json INPUT faulty_layer.json)
tilegemm_add_test(faulty_driver SOURCES test_faulty_driver.c LABELS device
                  LIBRARIES tilegemm_inspect tilegemm_file_fixtures
                  ARGUMENTS $<TARGET_FILE:tilegemm_command>)
add_dependencies(test_faulty_driver tilegemm_command tilegemm_faulty_layer)
set_property(TEST faulty_driver PROPERTY ENVIRONMENT_MODIFICATION
             VK_ADD_LAYER_PATH=path_list_append:${CMAKE_CURRENT_BINARY_DIR}/layers)
