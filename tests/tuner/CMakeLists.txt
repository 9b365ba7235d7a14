tilegemm_add_test(tuning INTERNAL SOURCES test_tuning.c LIBRARIES tilegemm_invented)
foreach(name search vetting)
  tilegemm_add_test(${name} INTERNAL LIBRARIES tilegemm_invented
                    SOURCES test_${name}.c host_device.c ${PROJECT_SOURCE_DIR}/tools/conformance/reference.c)
endforeach()

file(GLOB tunings CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tunings/*.json)
tilegemm_add_test(tune_command SOURCES test_tune_command.c LABELS device
                  LIBRARIES tilegemm_inspect tilegemm_file_fixtures
                  ARGUMENTS ${tunings} $<TARGET_FILE:tilegemm_command>)
add_dependencies(test_tune_command tilegemm_command)
