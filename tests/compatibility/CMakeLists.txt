# What each version handed to its users must keep working. scripts/check-abi has the rest.

add_library(tilegemm_stored STATIC stored.c)
target_include_directories(tilegemm_stored PRIVATE ..)
target_compile_definitions(tilegemm_stored PRIVATE RELEASES_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(tilegemm_stored PRIVATE tilegemm_cmocka)

# One program, with the headers of then and of now.
foreach(name old_client old_source)
  tilegemm_add_test(${name} SOURCES test_client.c LIBRARIES tilegemm_stored tilegemm_vulkan_headers
                    LABELS device)
endforeach()
target_include_directories(test_old_client BEFORE PRIVATE 1.0)

tilegemm_add_test(old_files INTERNAL SOURCES test_files.c LIBRARIES tilegemm_stored)
tilegemm_add_test(old_imports SOURCES test_imported_weights.c LIBRARIES tilegemm_stored)
