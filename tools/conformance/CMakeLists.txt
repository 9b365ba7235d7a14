tilegemm_add_tool_library(tilegemm_conformance
  case_trials.c
  cases.c
  kernels.c
  opened_harness.c
  pairwise.c
  reference.c
  trial.c
  trial_data.c
  trial_run.c)
target_link_libraries(tilegemm_conformance PUBLIC tilegemm_cli)

target_sources(tilegemm_command PRIVATE check_command.c)
target_link_libraries(tilegemm_command PRIVATE tilegemm_conformance)
