# The GPU kit's runner, and the program that takes its summary into the repository. They are for
# Linux, and are not installed.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

add_executable(tilegemm_kit checks.c devices.c jobs.c main.c products.c record.c steps.c
                            summary.c target.c words.c)
add_executable(tilegemm_adopt adopt.c summary.c table.c)
foreach(program kit adopt)
  target_link_libraries(tilegemm_${program} PRIVATE tilegemm_bench)
  set_target_properties(tilegemm_${program} PROPERTIES OUTPUT_NAME tilegemm-${program}
                                                       RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
