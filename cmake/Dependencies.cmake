# Finds what the build needs: in the Vulkan SDK that VULKAN_SDK names, in what scripts/setup has
# installed, and in the system. Names in the cache start with TILEGEMM_, as a parent project shares it.
set(tilegemm_prefixes $ENV{VULKAN_SDK} ${PROJECT_SOURCE_DIR}/.toolchain/build)

# Stops the configuration. What was found is forgotten, so that the next one looks again.
function(tilegemm_lacks what)
  foreach(variable IN LISTS ARGN)
    unset(${variable} CACHE)
  endforeach()
  message(FATAL_ERROR "Tilegemm needs ${what}. Install that, or run\n"
                      "  ${PROJECT_SOURCE_DIR}/scripts/setup\n"
                      "which puts all that is missing in a folder of its own. Then configure again.")
endfunction()

# Defines the interface target tilegemm_<name> for a C library with one header.
function(tilegemm_find_library name header)
  string(TOUPPER TILEGEMM_${name} prefix)
  find_path(${prefix}_INCLUDE_DIR ${header} HINTS ${tilegemm_prefixes} PATH_SUFFIXES include)
  find_library(${prefix}_LIBRARY ${name} HINTS ${tilegemm_prefixes} PATH_SUFFIXES lib)
  if(NOT ${prefix}_INCLUDE_DIR OR NOT ${prefix}_LIBRARY)
    tilegemm_lacks("${name} with its header" ${prefix}_INCLUDE_DIR ${prefix}_LIBRARY)
  endif()
  add_library(tilegemm_${name} INTERFACE)
  target_include_directories(tilegemm_${name} SYSTEM INTERFACE ${${prefix}_INCLUDE_DIR})
  target_link_libraries(tilegemm_${name} INTERFACE ${${prefix}_LIBRARY})
endfunction()

# Sets `variable` to a program with one of the names that follow, whose version is `least` or later.
function(tilegemm_find_program variable least)
  set(cached TILEGEMM_${variable})
  find_program(${cached} NAMES ${ARGN} NAMES_PER_DIR HINTS ${tilegemm_prefixes} PATH_SUFFIXES bin)
  execute_process(COMMAND ${${cached}} --version OUTPUT_VARIABLE said ERROR_VARIABLE said)
  string(REGEX MATCH "[0-9]+\\.[0-9]+" version "${said}")
  if(NOT version VERSION_GREATER_EQUAL least)
    tilegemm_lacks("${ARGV2} ${least} or later" ${cached})
  endif()
  set(${variable} ${${cached}} PARENT_SCOPE)
endfunction()

# Sets `variable` to a folder for including those entries of another. They suit any system, but may lie
# among this machine's own headers, which a cross compiler must not see.
function(tilegemm_isolate_headers variable folder)
  set(${variable} ${folder} PARENT_SCOPE)
  if(CMAKE_CROSSCOMPILING)
    list(TRANSFORM ARGN PREPEND ${folder}/)
    file(COPY ${ARGN} DESTINATION ${PROJECT_BINARY_DIR}/include FOLLOW_SYMLINK_CHAIN)
    set(${variable} ${PROJECT_BINARY_DIR}/include PARENT_SCOPE)
  endif()
endfunction()

tilegemm_find_library(jansson jansson.h)
file(STRINGS ${TILEGEMM_JANSSON_INCLUDE_DIR}/jansson.h jansson_version
     REGEX "define JANSSON_VERSION \"")
string(REGEX MATCH "[0-9.]+" jansson_version "${jansson_version}")
if(jansson_version VERSION_LESS 2.14)
  tilegemm_lacks("Jansson 2.14 or later, not ${jansson_version}" TILEGEMM_JANSSON_INCLUDE_DIR
                 TILEGEMM_JANSSON_LIBRARY)
endif()

if(NOT TILEGEMM_VULKAN)
  return()
endif()

# Headers only: the loader is opened at run time.
find_path(TILEGEMM_VULKAN_INCLUDE_DIR vulkan/vulkan_core.h HINTS ${tilegemm_prefixes}
          PATH_SUFFIXES include)
set(vulkan_is_recent "")
if(TILEGEMM_VULKAN_INCLUDE_DIR)
  file(STRINGS ${TILEGEMM_VULKAN_INCLUDE_DIR}/vulkan/vulkan_core.h vulkan_is_recent
       REGEX "define VK_EXT_shader_float8 ")
endif()
if(NOT vulkan_is_recent)
  tilegemm_lacks("Vulkan headers that have VK_EXT_shader_float8" TILEGEMM_VULKAN_INCLUDE_DIR)
endif()
tilegemm_isolate_headers(vulkan_headers ${TILEGEMM_VULKAN_INCLUDE_DIR} vulkan vk_video)
add_library(tilegemm_vulkan_headers INTERFACE)
target_include_directories(tilegemm_vulkan_headers SYSTEM INTERFACE ${vulkan_headers})

tilegemm_find_program(GLSLANG 16.0 glslang glslangValidator)
tilegemm_find_program(SPIRV_VAL 2026.2 spirv-val)
tilegemm_find_program(SPIRV_OPT 2026.2 spirv-opt)
