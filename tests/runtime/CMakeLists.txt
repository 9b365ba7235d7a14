add_library(tilegemm_product STATIC product.c)
target_link_libraries(tilegemm_product PUBLIC tilegemm_vulkan_app)

tilegemm_add_test(features SOURCES test_features.c LIBRARIES tilegemm_product LABELS device)
tilegemm_add_test(values SOURCES test_values.c LIBRARIES tilegemm_product LABELS device)

tilegemm_add_test(extents SOURCES test_extents.c scattered.c LIBRARIES tilegemm_product
                  LABELS device)
tilegemm_add_test(slices INTERNAL SOURCES test_slices.c LIBRARIES tilegemm_conformance LABELS device
                  ARGUMENTS vulkan)
# They borrow the cases' pipelines, so they wait for those to be in the driver's cache.
set_tests_properties(extents slices PROPERTIES DEPENDS "${conformance_shards}")

# --wrap reaches only what is linked into the program. So a program that uses the spy takes every
# object of the library, which leaves nothing to be found in the shared one.
add_library(tilegemm_spy OBJECT spy_host.c spy_vulkan.c)
target_include_directories(tilegemm_spy PRIVATE ${PROJECT_SOURCE_DIR}/runtime)
target_link_libraries(tilegemm_spy PUBLIC tilegemm_product Threads::Threads)
target_sources(tilegemm_spy INTERFACE $<TARGET_OBJECTS:tilegemm_objects>)
foreach(symbol malloc calloc realloc free
               tg_mutex_lock tg_library_open tg_library_function tg_library_close)
  target_link_options(tilegemm_spy INTERFACE LINKER:--wrap=${symbol})
endforeach()

foreach(name drivers experts failures pipelines refusals self_check threads)
  tilegemm_add_test(${name} SOURCES test_${name}.c LIBRARIES tilegemm_spy LABELS device)
endforeach()
target_sources(test_self_check PRIVATE ../support/broken_matrices.c)
target_include_directories(test_self_check PRIVATE ${PROJECT_SOURCE_DIR}/runtime)
