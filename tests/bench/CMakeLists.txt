tilegemm_add_test(bench_pacing SOURCES test_pacing.c LIBRARIES tilegemm_bench)

foreach(name race verifier)
  tilegemm_add_test(bench_${name} SOURCES test_${name}.c host_product.c
                    LIBRARIES tilegemm_bench tilegemm_file_fixtures)
endforeach()

tilegemm_add_test(bench_commands SOURCES test_commands.c
                  LIBRARIES tilegemm_inspect tilegemm_file_fixtures
                  ARGUMENTS $<TARGET_FILE:tilegemm_command>)
tilegemm_add_test(bench_commands_on_device SOURCES test_commands_on_device.c LABELS device
                  LIBRARIES tilegemm_inspect tilegemm_file_fixtures
                  ARGUMENTS $<TARGET_FILE:tilegemm_command>)
add_dependencies(test_bench_commands tilegemm_command)
add_dependencies(test_bench_commands_on_device tilegemm_command)
