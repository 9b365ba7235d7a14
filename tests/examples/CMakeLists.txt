# The examples are a project of their own. Built here too, they get the warnings and the sanitizers.
if(TILEGEMM_HAS_CUDA)
  add_library(CUDA::cuda_driver ALIAS simulated_cuda)
else()
  set(CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit ON)
endif()
set(examples ${PROJECT_SOURCE_DIR}/examples)
set(built ${PROJECT_BINARY_DIR}/examples)
add_subdirectory(${examples} ${built})

function(add_listing_test name page source)
  tilegemm_register_test(${name} COMMAND ${CMAKE_COMMAND} -DPAGE=${PROJECT_SOURCE_DIR}/${page}
                         -DSOURCE=${source} ${ARGN} -P ${CMAKE_CURRENT_SOURCE_DIR}/listing.cmake)
endfunction()
add_listing_test(readme_listing README.md ${examples}/first_product.c -DWHOLE=ON)
add_listing_test(cublas_listings docs/cublas.md ${CMAKE_CURRENT_SOURCE_DIR}/test_cublas_recipes.c)

tilegemm_add_test(cublas_recipes SOURCES test_cublas_recipes.c LABELS device ARGUMENTS vulkan)
if(TILEGEMM_HAS_CUDA)
  tilegemm_register_test(cuda_cublas_recipes COMMAND test_cublas_recipes cuda SIMULATOR sm_90)
endif()

tilegemm_add_python_test(example_generate test_generate.py LABELS device wide
                         COMMAND $<TARGET_FILE:generate> vulkan)
if(TILEGEMM_HAS_CUDA)
  tilegemm_add_python_test(cuda_example_generate test_generate.py SIMULATOR sm_90
                           COMMAND $<TARGET_FILE:generate> cuda)
  tilegemm_add_python_test(cuda_example_feed_forward test_feed_forward.py SIMULATOR sm_90
                           COMMAND $<TARGET_FILE:feed_forward_cuda>)
endif()

if(NOT TARGET renderer OR NOT TARGET feed_forward_vulkan)
  return() # A test of the missing example's own name skips, and says why.
endif()

add_custom_command(
  OUTPUT witness.spv
  COMMAND ${GLSLANG} --quiet --target-env vulkan1.2 -o witness.spv
          ${CMAKE_CURRENT_SOURCE_DIR}/witness.comp
  DEPENDS witness.comp
  VERBATIM)
add_library(tilegemm_witness OBJECT witness.c witness.spv)
target_compile_definitions(tilegemm_witness PRIVATE WITNESS_PATH="${CMAKE_CURRENT_BINARY_DIR}/witness.spv")
target_link_libraries(tilegemm_witness PUBLIC example_gpu tilegemm_vulkan_app)
foreach(symbol tg_plan_destroy tg_plan_max_workspace_size tg_plan_operand_size
               tg_vulkan_plan_create tg_vulkan_record vkCmdPipelineBarrier2 vkCreateInstance
               vkDestroyDevice vkDestroyInstance vkGetBufferDeviceAddress vkGetInstanceProcAddr
               vkQueueSubmit vkWaitForFences)
  target_link_options(tilegemm_witness INTERFACE LINKER:--wrap=${symbol})
endforeach()

foreach(example renderer feed_forward_vulkan)
  get_target_property(libraries ${example} LINK_LIBRARIES)
  add_executable(watched_${example} $<TARGET_OBJECTS:${example}>)
  target_link_libraries(watched_${example} PRIVATE tilegemm_witness ${libraries})
  add_dependencies(watched_${example} ${example})
endforeach()

get_target_property(libraries renderer LINK_LIBRARIES)
add_executable(probed_renderer gradient_probe.c $<TARGET_OBJECTS:renderer>)
target_include_directories(probed_renderer PRIVATE ${examples}/renderer ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(probed_renderer PRIVATE ${libraries})
target_link_options(probed_renderer PRIVATE LINKER:--wrap=training_destroy)
add_dependencies(probed_renderer renderer)
set(probe $<TARGET_FILE:probed_renderer> ${examples}/renderer/lighting.f16)
tilegemm_add_python_test(example_gradients test_gradients.py LABELS device OPTIMISED
                         ENVIRONMENT OPENBLAS_NUM_THREADS=set:1 COMMAND ${probe} GradientTest)
tilegemm_add_python_test(example_tracer test_gradients.py LABELS device wide OPTIMISED
                         COMMAND ${probe} TracerTest)

foreach(name barriers renderer)
  tilegemm_add_test(example_${name} SOURCES test_${name}.c LIBRARIES tilegemm_test_support
                    LABELS device OPTIMISED)
  target_compile_definitions(test_example_${name} PRIVATE EXAMPLES="${examples}" BUILT="${built}"
                             WATCHED="${CMAKE_CURRENT_BINARY_DIR}/watched_")
  add_dependencies(test_example_${name} watched_renderer watched_feed_forward_vulkan check_frames)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set_tests_properties(example_${name} PROPERTIES WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
endforeach()
