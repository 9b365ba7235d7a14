# Only the files that are named for an operating system may include its headers, so that a port has
# one to write for the library and one for the command.
set(iso_c assert|ctype|errno|float|inttypes|limits|math|std[a-z]+|string)
set(dependencies tilegemm/[a-z]+|vulkan/vulkan_core|jansson|cuda[A-Za-z]*)

file(GLOB_RECURSE sources RELATIVE ${ROOT} ${ROOT}/runtime/*.[ch] ${ROOT}/backends/*.[ch]
     ${ROOT}/spirv/*.[ch] ${ROOT}/tools/*.[ch])
list(FILTER sources EXCLUDE REGEX "^tools/(kit|vendor)/") # These are for Linux alone.
foreach(source IN LISTS sources)
  file(STRINGS ${ROOT}/${source} includes REGEX "^# *include *<")
  list(FILTER includes EXCLUDE REGEX "<(${iso_c}|${dependencies})\\.h>")
  if(source MATCHES "^tools/") # MinGW-w64 has these.
    list(FILTER includes EXCLUDE REGEX "<(getopt|strings|time)\\.h>")
  endif()
  if(includes)
    list(APPEND unportable ${source})
  endif()
endforeach()
set(expected runtime/base/platform_posix.c runtime/base/platform_windows.c tools/cli/host_posix.c
             tools/cli/host_windows.c)
if(NOT unportable STREQUAL expected)
  message(FATAL_ERROR "These include headers beyond ISO C and our dependencies: ${unportable}")
endif()
