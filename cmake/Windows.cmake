# Makes the DLL export the API, and makes its import library for Microsoft's linker.

# The headers mark no function for export, so that they are the same for every compiler and user.
file(GLOB headers ${PROJECT_SOURCE_DIR}/runtime/include/tilegemm/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
set(exports "")
foreach(file IN LISTS headers)
  file(READ ${file} text)
  string(REGEX MATCHALL "\nTG_API [^(]+" functions "${text}")
  list(TRANSFORM functions REPLACE "^.*[ *\n]" "")
  list(APPEND exports ${functions})
endforeach()
list(JOIN exports "\n" exports)
set(definitions ${PROJECT_BINARY_DIR}/tilegemm.def)
file(CONFIGURE OUTPUT ${definitions} CONTENT "LIBRARY tilegemm.dll\nEXPORTS\n${exports}\n")
target_sources(tilegemm PRIVATE ${definitions})
set_target_properties(tilegemm PROPERTIES PREFIX "" RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# GNU's tools write an older kind of import library than Microsoft's do.
find_program(TILEGEMM_LLD_LINK lld-link)
if(NOT TILEGEMM_LLD_LINK)
  message(STATUS "Tilegemm has no tilegemm.lib without lld-link; lib.exe can make it from tilegemm.def")
  return()
endif()
set(tilegemm_import_library ${PROJECT_BINARY_DIR}/tilegemm.lib)
add_custom_command(TARGET tilegemm POST_BUILD BYPRODUCTS ${tilegemm_import_library} VERBATIM
                   COMMAND ${TILEGEMM_LLD_LINK} -machine:x64 -def:${definitions}
                           -out:${tilegemm_import_library})
