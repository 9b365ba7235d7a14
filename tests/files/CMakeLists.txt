add_library(tilegemm_file_fixtures STATIC command_runner.c fixtures.c products.c)
target_include_directories(tilegemm_file_fixtures PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(tilegemm_file_fixtures PUBLIC tilegemm_files tilegemm_test_support tilegemm_cmocka)

foreach(name array_file array_formats elements shape_table)
  tilegemm_add_test(${name} SOURCES test_${name}.c LIBRARIES tilegemm_file_fixtures)
endforeach()

tilegemm_add_test(matmul_rules SOURCES test_matmul_rules.c
                  LIBRARIES tilegemm_matmul tilegemm_file_fixtures
                  ARGUMENTS $<TARGET_FILE:tilegemm_command>)
add_dependencies(test_matmul_rules tilegemm_command)

foreach(name matmul matmul_readings matmul_values outputs)
  tilegemm_add_test(${name} SOURCES test_${name}.c LABELS device
                    LIBRARIES tilegemm_matmul tilegemm_file_fixtures
                    ARGUMENTS $<TARGET_FILE:tilegemm_command>)
  add_dependencies(test_${name} tilegemm_command)
endforeach()

if(NOT TILEGEMM_VULKAN)
  return()
endif()
add_library(tilegemm_faulty_layer MODULE faulty_layer.c)
target_link_libraries(tilegemm_faulty_layer PRIVATE tilegemm_vulkan_headers)
file(GENERATE OUTPUT layers/faulty_layer.json INPUT faulty_layer.json)
tilegemm_add_test(faulty_driver SOURCES test_faulty_driver.c LABELS device
                  LIBRARIES tilegemm_inspect tilegemm_file_fixtures
                  ARGUMENTS $<TARGET_FILE:tilegemm_command>)
add_dependencies(test_faulty_driver tilegemm_command tilegemm_faulty_layer)
set_property(TEST faulty_driver PROPERTY ENVIRONMENT_MODIFICATION
             VK_ADD_LAYER_PATH=path_list_append:${CMAKE_CURRENT_BINARY_DIR}/layers)
