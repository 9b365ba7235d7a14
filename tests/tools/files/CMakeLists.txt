add_library(tilegemm_file_fixtures STATIC command_runner.c fixtures.c products.c)
target_include_directories(tilegemm_file_fixtures PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(tilegemm_file_fixtures PUBLIC tilegemm_files tilegemm_test_support tilegemm_cmocka)

foreach(name array_file array_formats elements gguf shape_table)
  tilegemm_add_test(${name} SOURCES test_${name}.c LIBRARIES tilegemm_file_fixtures)
endforeach()
target_link_libraries(test_shape_table PRIVATE tilegemm_inspect)

tilegemm_add_test(outputs SOURCES test_outputs.c LABELS device
                  LIBRARIES tilegemm_matmul tilegemm_file_fixtures RUNS_COMMAND)

# It acts as an ordinary user for a moment, who may be unable to reach the build folder.
set_tests_properties(array_file PROPERTIES WORKING_DIRECTORY /tmp)
