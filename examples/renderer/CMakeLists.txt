find_program(GLSLANG NAMES glslang glslangValidator HINTS ENV VULKAN_SDK PATH_SUFFIXES bin)
find_path(STB_INCLUDE_DIR stb_image_write.h PATH_SUFFIXES stb)
if(NOT Vulkan_FOUND OR NOT GLSLANG OR NOT STB_INCLUDE_DIR)
  leave_out(renderer "Vulkan's loader and headers, glslang, and stb's headers")
  return()
endif()

set(includes constants.h features.glsl g_buffer.glsl lesson.glsl pixel.glsl push.glsl)
list(TRANSFORM includes PREPEND shaders/)
foreach(shader g_buffer.vert g_buffer.frag encode.comp composite.comp trace.comp adam.comp)
  add_custom_command(
    OUTPUT ${shader}.spv
    COMMAND ${GLSLANG} --quiet --target-env vulkan1.2 -o ${shader}.spv
            ${CMAKE_CURRENT_SOURCE_DIR}/shaders/${shader}
    DEPENDS shaders/${shader} ${includes}
    VERBATIM)
  list(APPEND modules ${shader}.spv)
endforeach()

# Each of stb's headers is also its own source.
add_library(renderer_stb STATIC ${STB_INCLUDE_DIR}/stb_image.h ${STB_INCLUDE_DIR}/stb_image_write.h)
set_source_files_properties(${STB_INCLUDE_DIR}/stb_image.h ${STB_INCLUDE_DIR}/stb_image_write.h
                            PROPERTIES LANGUAGE C)
target_include_directories(renderer_stb SYSTEM PUBLIC ${STB_INCLUDE_DIR})
target_compile_definitions(renderer_stb PRIVATE STB_IMAGE_IMPLEMENTATION STBI_ONLY_PNG
                                                STB_IMAGE_WRITE_IMPLEMENTATION)
target_compile_options(renderer_stb PRIVATE -w)

add_library(renderer_scene STATIC network.c scene.c)
target_link_libraries(renderer_scene PUBLIC example_support)
target_compile_definitions(renderer_scene PUBLIC SHADER_FOLDER="${CMAKE_CURRENT_BINARY_DIR}"
                           DEFAULT_WEIGHTS="${CMAKE_CURRENT_SOURCE_DIR}/lighting.f16")

add_executable(renderer main.c lighting.c pipelines.c targets.c training.c ${modules})
target_link_libraries(renderer PRIVATE example_gpu renderer_scene renderer_stb)

add_executable(check_frames check_frames.c)
target_link_libraries(check_frames PRIVATE renderer_scene renderer_stb)

# These let the compiler vectorise the network's sums on the CPU.
if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  set_source_files_properties(check_frames.c PROPERTIES COMPILE_OPTIONS
                              "-O3;-fassociative-math;-fno-signed-zeros;-fno-trapping-math")
endif()

add_test(NAME renderer COMMAND renderer 203 87)
add_test(NAME renderer_frames COMMAND check_frames)
set_tests_properties(renderer renderer_frames PROPERTIES LABELS "examples;device" TIMEOUT ${time_limit})
set_tests_properties(renderer PROPERTIES FIXTURES_SETUP frames)
set_tests_properties(renderer_frames PROPERTIES FIXTURES_REQUIRED frames)
