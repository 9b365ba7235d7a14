tilegemm_add_test(vulkan_context SOURCES test_context.c LIBRARIES tilegemm_spy LABELS device)

# absent.c comes first, so the linker takes nothing of the real backend from the archive.
tilegemm_add_test(vulkan_absent INTERNAL LIBRARIES tilegemm_vulkan_headers
                  SOURCES test_absent.c ${PROJECT_SOURCE_DIR}/backends/vulkan/absent.c)
