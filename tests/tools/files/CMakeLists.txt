add_library(tilegemm_file_fixtures STATIC command_runner.c fixtures.c products.c)
target_include_directories(tilegemm_file_fixtures PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(tilegemm_file_fixtures PUBLIC tilegemm_files tilegemm_test_support tilegemm_cmocka)

foreach(name array_file array_formats elements shape_table)
  tilegemm_add_test(${name} SOURCES test_${name}.c LIBRARIES tilegemm_file_fixtures)
endforeach()
target_link_libraries(test_shape_table PRIVATE tilegemm_inspect)

tilegemm_add_test(outputs SOURCES test_outputs.c LABELS device
                  LIBRARIES tilegemm_matmul tilegemm_file_fixtures
                  ARGUMENTS $<TARGET_FILE:tilegemm_command>)
add_dependencies(test_outputs tilegemm_command)
