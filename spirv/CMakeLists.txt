set(module_files)

# The file takes its final name only once it is valid, so a failed build cannot leave one behind.
function(tilegemm_module shader variant)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/${shader}_${variant}.spv)
  list(TRANSFORM ARGN PREPEND -D OUTPUT_VARIABLE macros)
  file(GLOB includes ${PROJECT_SOURCE_DIR}/shaders/*.glsl ${PROJECT_SOURCE_DIR}/shaders/*.h)
  set(source ${PROJECT_SOURCE_DIR}/shaders/${shader}.comp)
  add_custom_command(
    OUTPUT ${file}
    COMMAND ${GLSLANG} --quiet -g0 --target-env vulkan1.3 ${macros} ${source} -o ${file}.unchecked
    COMMAND ${SPIRV_VAL} --target-env vulkan1.3 ${file}.unchecked
    COMMAND ${CMAKE_COMMAND} -E rename ${file}.unchecked ${file}
    DEPENDS ${source} ${includes}
    COMMENT "Compiling and validating ${shader}_${variant}.spv"
    VERBATIM)
  set(module_files ${module_files} ${file} PARENT_SCOPE)
endfunction()

include(modules.cmake)

tilegemm_embed(tg_spirv_modules ${module_files})
target_sources(tilegemm_objects PRIVATE freeze.c module.c)
