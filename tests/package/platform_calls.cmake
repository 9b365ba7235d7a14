# Only platform.c may include a header of the operating system, so that a port has one file to write.
set(iso_c assert|ctype|errno|float|inttypes|limits|math|std[a-z]+|string)
set(dependencies tilegemm/[a-z]+|vulkan/vulkan_core|jansson|cuda[A-Za-z]*)

file(GLOB_RECURSE sources RELATIVE ${ROOT} ${ROOT}/runtime/*.[ch] ${ROOT}/backends/*.[ch]
     ${ROOT}/spirv/*.[ch])
foreach(source IN LISTS sources)
  file(STRINGS ${ROOT}/${source} includes REGEX "^# *include *<")
  list(FILTER includes EXCLUDE REGEX "<(${iso_c}|${dependencies})\\.h>")
  if(includes)
    list(APPEND unportable ${source})
  endif()
endforeach()
if(NOT unportable STREQUAL "runtime/base/platform.c")
  message(FATAL_ERROR "These include headers beyond ISO C and our dependencies: ${unportable}")
endif()
