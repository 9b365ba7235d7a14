tilegemm_add_tool_library(tilegemm_conformance
  assumption_cases.c
  case_subcases.c
  cases.c
  chain.c
  check_request.c
  checklist.c
  drawing.c
  encoding.c
  forced_cases.c
  forms.c
  invariance_cases.c
  kernels.c
  layer_problems.c
  layer_subcases.c
  model_cases.c
  model_problems.c
  model_subcases.c
  opened_harness.c
  pairwise.c
  planned_cases.c
  reference.c
  subcase.c
  subcase_data.c
  subcase_description.c
  subcase_groups.c
  subcase_judge.c
  subcase_layers.c
  subcase_run.c
  transfer_cases.c
  transfer_launch.c
  tuned_cases.c)
target_link_libraries(tilegemm_conformance PUBLIC tilegemm_cli tilegemm_inspect)
# The reference takes much of a check's time, in loops that vectorise.
set_source_files_properties(reference.c PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)

if(TILEGEMM_HAS_CUDA)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/transfer)
  tilegemm_compile_kernel(${stem} ${CMAKE_CURRENT_SOURCE_DIR}/transfer.cu 90a)
  tilegemm_embedding(char transfer_ptx ${stem}.ptx embedding)
  file(CONFIGURE OUTPUT transfer_ptx.h CONTENT "${embedding}" @ONLY)
  add_custom_target(tg_transfer_ptx DEPENDS ${stem}.cubin)
  add_dependencies(tilegemm_kernels tg_transfer_ptx)
  add_dependencies(tilegemm_conformance tg_transfer_ptx)
  set_source_files_properties(transfer_launch.c PROPERTIES OBJECT_DEPENDS ${stem}.cubin
                              COMPILE_DEFINITIONS HAS_TRANSFER_PTX
                              COMPILE_OPTIONS "-isystem;${CUDA_HEADER_DIR};-I${CMAKE_CURRENT_BINARY_DIR}")
endif()

target_sources(tilegemm_command PRIVATE check_command.c)
target_link_libraries(tilegemm_command PRIVATE tilegemm_conformance)
