set(module_files)
set(TILEGEMM_SHADERS_FROM "" CACHE PATH "An up-to-date build folder to take the SPIR-V modules from")

foreach(enumeration type activation operand)
  tilegemm_read_enumerators(${enumeration} names)
  string(REGEX REPLACE "([A-Z0-9_]+) = ([0-9]+);?" "#define \\1 \\2\n" macros_of_${enumeration} "${names}")
endforeach()
file(CONFIGURE OUTPUT enumerators.glsl CONTENT "${macros_of_type}${macros_of_activation}${macros_of_operand}")

# Compiles a row of modules.cmake to `file`, with more FLAGS for glslang and files that it DEPENDS
# on. The file takes its final name only once it is valid, so a failed build cannot leave one behind.
function(tilegemm_compile_module module file)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "FLAGS;DEPENDS")
  get_property(macros GLOBAL PROPERTY tilegemm_module_${module})
  list(POP_FRONT macros shader)
  list(TRANSFORM macros PREPEND -D)
  file(GLOB includes ${PROJECT_SOURCE_DIR}/shaders/*.glsl ${PROJECT_SOURCE_DIR}/shaders/*.h
       ${PROJECT_SOURCE_DIR}/runtime/base/code_tables.h
       ${PROJECT_SOURCE_DIR}/runtime/product/routing_pass.h)
  set(source ${PROJECT_SOURCE_DIR}/shaders/${shader}.comp)
  # Taking variables out of memory makes a module a sixth smaller, and inlines nothing. Matrices are
  # left as glslang wrote them, since spirv-opt has broken such code before.
  set(shrink "")
  if(NOT shader MATCHES "^(coopmat|probe)")
    set(shrink COMMAND ${SPIRV_OPT} --target-env=vulkan1.3 --preserve-spec-constants --ssa-rewrite
        --eliminate-dead-code-aggressive --redundancy-elimination --merge-blocks --cfg-cleanup
        ${file}.unchecked -o ${file}.unchecked)
  endif()
  add_custom_command(
    OUTPUT ${file}
    COMMAND ${GLSLANG} --quiet -g0 --target-env vulkan1.3 ${macros} ${arg_FLAGS} ${source}
            -I${PROJECT_BINARY_DIR}/spirv -I${PROJECT_SOURCE_DIR}/runtime -o ${file}.unchecked
    ${shrink}
    COMMAND ${SPIRV_VAL} --target-env vulkan1.3 ${file}.unchecked
    COMMAND ${CMAKE_COMMAND} -E rename ${file}.unchecked ${file}
    DEPENDS ${source} ${includes} ${PROJECT_BINARY_DIR}/spirv/enumerators.glsl ${arg_DEPENDS}
    COMMENT "Compiling and validating ${module}.spv"
    VERBATIM)
endfunction()

# The rows are kept as properties, from which the tests build the modules again with checks.
function(tilegemm_module shader variant)
  set(module ${shader}_${variant})
  set_property(GLOBAL APPEND PROPERTY tilegemm_modules ${module})
  set_property(GLOBAL PROPERTY tilegemm_module_${module} ${shader} ${ARGN})
  if(TILEGEMM_SHADERS_FROM)
    set(file ${TILEGEMM_SHADERS_FROM}/spirv/${module}.spv)
  else()
    set(file ${CMAKE_CURRENT_BINARY_DIR}/${module}.spv)
    tilegemm_compile_module(${module} ${file})
  endif()
  set(module_files ${module_files} ${file} PARENT_SCOPE)
endfunction()

include(modules.cmake)

tilegemm_embed(tg_spirv_modules ${module_files})
include(probes.cmake)
target_sources(tilegemm_objects PRIVATE freeze.c module.c prune.c)
