file(GLOB tunings CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tunings/*.json)
tilegemm_add_test(tune_command SOURCES test_tune_command.c LABELS device RUNS_COMMAND
                  LIBRARIES tilegemm_inspect tilegemm_file_fixtures ARGUMENTS ${tunings})

tilegemm_add_layer(faulty_layer ../../support/spoiled_module.c)
tilegemm_add_test(faulty_driver SOURCES test_faulty_driver.c LABELS device RUNS_COMMAND
                  LIBRARIES tilegemm_inspect tilegemm_file_fixtures LAYERS tilegemm_faulty_layer)
