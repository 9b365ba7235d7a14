# Gives the shared library its symbol versions, and makes the static one. Both need ELF's tools.

set(version_script ${CMAKE_CURRENT_LIST_DIR}/symbol_versions.map)
target_link_options(tilegemm PRIVATE LINKER:--version-script,${version_script}
                    LINKER:--compress-debug-sections=zlib)
set_target_properties(tilegemm PROPERTIES LINK_DEPENDS ${version_script})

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
list(APPEND tilegemm_public_libraries tilegemm_archive)
