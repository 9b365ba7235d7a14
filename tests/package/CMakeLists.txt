tilegemm_add_test(vulkan_context SOURCES test_context.c LIBRARIES tilegemm_spy LABELS device)
