# A kit carries no sanitizer's libraries, and is made for one kind of machine.
if(TILEGEMM_SANITIZE OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" OR NOT TARGET tilegemm_kit
   OR NOT CMAKE_GENERATOR STREQUAL "Ninja")
  return()
endif()

tilegemm_register_test(kit LABELS device ENVIRONMENT CUDA_VISIBLE_DEVICES=set:
                       COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_vulkan.sh ${PROJECT_BINARY_DIR})
if(NOT TILEGEMM_HAS_CUDA)
  return()
endif()
tilegemm_register_test(kit_simulator LABELS simulator
                       COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_simulator.sh ${PROJECT_BINARY_DIR})

set(tools ${PROJECT_SOURCE_DIR}/tools)
add_executable(mock_tilegemm mock_command.c mock_device.c ${tools}/bench/report_command.c
               ${tools}/conformance/check_command.c ${tools}/inspect/devices_command.c)
target_include_directories(mock_tilegemm PRIVATE ../..)
target_link_libraries(mock_tilegemm PRIVATE tilegemm_bench)
foreach(name tg_device_list tg_device_open tg_device_profile tg_device_destroy case_list_select
             checklist_run)
  target_link_options(mock_tilegemm PRIVATE LINKER:--wrap=${name})
endforeach()

add_library(virtual_clock MODULE virtual_clock.c)
target_link_libraries(virtual_clock PRIVATE ${CMAKE_DL_LIBS})

set(mocked ${CMAKE_CURRENT_SOURCE_DIR}/test_mock.sh ${PROJECT_BINARY_DIR} $<TARGET_FILE:mock_tilegemm>)
tilegemm_register_test(kit_mock COMMAND ${mocked} $<TARGET_FILE:virtual_clock>)
tilegemm_register_test(kit_mock_in_real_time LABELS full COMMAND ${mocked})
