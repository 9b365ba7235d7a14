# The tests of a Windows build, which scripts/test-windows runs under Wine. The others need POSIX.
tilegemm_find_library(cmocka cmocka.h)
target_compile_definitions(tilegemm_cmocka INTERFACE CMOCKA_STATIC)
include(../support/Testing.cmake)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}) # Where they find the DLL.

foreach(test base/convert base/region base/weights product/problem)
  cmake_path(GET test PARENT_PATH folder)
  cmake_path(GET test FILENAME name)
  tilegemm_add_test(${name} INTERNAL SOURCES ../runtime/${folder}/test_${name}.c)
endforeach()
tilegemm_add_test(import SOURCES ../runtime/import/test_import.c)
tilegemm_add_test(strides SOURCES ../runtime/api/test_strides.c LABELS device ARGUMENTS vulkan)
tilegemm_add_test(cache SOURCES test_cache.c ${PROJECT_SOURCE_DIR}/tools/windows.rc
                  LIBRARIES tilegemm_inspect LABELS device)
target_link_options(test_cache PRIVATE LINKER:--wrap=tg_device_save_cache,--wrap=tg_device_load_cache)

tilegemm_add_python_test(command test_command.py LABELS device
                         COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:tilegemm_command>)
