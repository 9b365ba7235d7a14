# Makes the libraries out of tilegemm_objects.

# Link-time optimisation would leave objcopy, below, no machine code to work on.
set_target_properties(tilegemm_objects PROPERTIES POSITION_INDEPENDENT_CODE ON
                      C_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION OFF)
target_compile_options(tilegemm_objects PRIVATE -fno-lto)
set(tilegemm_system_libraries m pthread ${CMAKE_DL_LIBS})

set(version_script ${CMAKE_CURRENT_LIST_DIR}/symbol_versions.map)
add_library(tilegemm SHARED $<TARGET_OBJECTS:tilegemm_objects>)
add_library(tilegemm::tilegemm ALIAS tilegemm)
target_link_options(tilegemm PRIVATE LINKER:--version-script,${version_script}
                    LINKER:--compress-debug-sections=zlib)
set_target_properties(tilegemm PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${version_script})

# Hidden symbols are still global in an archive, where they could clash with an application's. So
# the objects are linked into one, in which all but the API can be made local.
set(merged ${PROJECT_BINARY_DIR}/CMakeFiles/$<CONFIG>/tilegemm.o)
add_custom_command(
  OUTPUT ${merged}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/CMakeFiles/$<CONFIG>
  COMMAND ${CMAKE_LINKER} -r -o ${merged}.global $<TARGET_OBJECTS:tilegemm_objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged}.global ${merged}
  COMMAND ${CMAKE_COMMAND} -E rm ${merged}.global
  DEPENDS tilegemm_objects $<TARGET_OBJECTS:tilegemm_objects>
  COMMENT "Merging Tilegemm's objects"
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(tilegemm_archive STATIC ${merged})
add_library(tilegemm::static ALIAS tilegemm_archive)
set_target_properties(tilegemm_archive PROPERTIES OUTPUT_NAME tilegemm EXPORT_NAME static
                                                  LINKER_LANGUAGE C)

# The objects as they are, for the tests that call internal functions and for the GPU kit.
add_library(tilegemm_static STATIC $<TARGET_OBJECTS:tilegemm_objects>)

foreach(library tilegemm tilegemm_archive tilegemm_static)
  target_include_directories(${library} PUBLIC
                             $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>)
  target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:tilegemm_jansson>
                                           ${tilegemm_system_libraries})
endforeach()

# A parent project builds only the one that it links.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT TILEGEMM_INSTALL)
  set_target_properties(tilegemm tilegemm_archive tilegemm_static PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
