tilegemm_add_test(vulkan_context SOURCES test_context.c LIBRARIES tilegemm_spy LABELS device)

# The test includes absent.c, so the linker takes nothing of the real backend from the archive.
tilegemm_add_test(vulkan_absent INTERNAL LIBRARIES tilegemm_vulkan_headers
                  SOURCES test_absent.c)

# scripts/test-package compiles it against the installed headers; here the linter sees it.
add_executable(package_headers headers.c)
target_link_libraries(package_headers PRIVATE tilegemm tilegemm_vulkan_headers)
tilegemm_register_test(headers COMMAND package_headers)

tilegemm_register_test(platform_calls COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
                       -P ${CMAKE_CURRENT_SOURCE_DIR}/platform_calls.cmake)
