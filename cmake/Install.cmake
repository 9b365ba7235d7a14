# What `cmake --install` copies. Each file finds the others from its own place, so the tree can move.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS ${tilegemm_public_libraries} EXPORT tilegemm
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY runtime/include/tilegemm TYPE INCLUDE)

if(WIN32)
  install(FILES ${PROJECT_BINARY_DIR}/tilegemm.def ${tilegemm_import_library} TYPE LIB)
endif()

# `cmake --install --strip` passes over archives.
if(TARGET tilegemm_archive)
  install(CODE "
    if(CMAKE_INSTALL_DO_STRIP)
      set(archive \"${CMAKE_INSTALL_LIBDIR}/$<TARGET_FILE_NAME:tilegemm_archive>\")
      get_filename_component(archive \"\${archive}\" ABSOLUTE BASE_DIR \"\${CMAKE_INSTALL_PREFIX}\")
      execute_process(COMMAND \"${CMAKE_STRIP}\" --strip-debug \"\$ENV{DESTDIR}\${archive}\"
                      COMMAND_ERROR_IS_FATAL ANY)
    endif()")
endif()

if(TILEGEMM_BUILD_TOOLS)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET tilegemm_command APPEND PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS tilegemm_command)
  # What scripts/start builds can be installed.
  add_dependencies(tilegemm_command ${tilegemm_public_libraries})
endif()

# Not CMAKE_INSTALL_DOCDIR, which may have a parent project's name. Debian wants "copyright".
set(documents ${CMAKE_INSTALL_DATAROOTDIR}/doc/tilegemm)
install(FILES LICENSE DESTINATION ${documents} RENAME copyright)
install(FILES LICENSE README.md CHANGELOG.md CONTRIBUTING.md DESTINATION ${documents})
install(DIRECTORY docs examples DESTINATION ${documents})
set(TILEGEMM_NOTICES "" CACHE PATH "A folder of the licences of what is linked statically")
if(TILEGEMM_NOTICES)
  install(DIRECTORY ${TILEGEMM_NOTICES}/ DESTINATION ${documents}/licences)
endif()

set(generated ${PROJECT_BINARY_DIR}/CMakeFiles/package)
set(cmake_package ${CMAKE_INSTALL_LIBDIR}/cmake/tilegemm)
write_basic_package_version_file(${generated}/tilegemm-config-version.cmake
                                 VERSION ${PROJECT_VERSION} COMPATIBILITY SameMajorVersion)
install(EXPORT tilegemm NAMESPACE tilegemm:: FILE tilegemm-targets.cmake DESTINATION ${cmake_package})
install(FILES cmake/tilegemm-config.cmake ${generated}/tilegemm-config-version.cmake
        DESTINATION ${cmake_package})

set(pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pkgconfig_to_include ${pkgconfig} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(static_needs "")
if(TARGET tilegemm_archive)
  list(JOIN tilegemm_system_libraries " -l" static_needs)
  string(PREPEND static_needs "-l:libjansson.so.4 -l")
endif()
configure_file(cmake/tilegemm.pc.in ${generated}/tilegemm.pc @ONLY)
install(FILES ${generated}/tilegemm.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
