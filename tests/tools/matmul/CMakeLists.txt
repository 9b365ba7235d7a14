tilegemm_add_test(matmul_rules SOURCES test_matmul_rules.c
                  LIBRARIES tilegemm_matmul tilegemm_file_fixtures
                  ARGUMENTS $<TARGET_FILE:tilegemm_command>)
add_dependencies(test_matmul_rules tilegemm_command)

foreach(name matmul matmul_readings matmul_values)
  tilegemm_add_test(${name} SOURCES test_${name}.c LABELS device
                    LIBRARIES tilegemm_matmul tilegemm_file_fixtures
                    ARGUMENTS $<TARGET_FILE:tilegemm_command>)
  add_dependencies(test_${name} tilegemm_command)
endforeach()
