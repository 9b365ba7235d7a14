# Read by find_package(tilegemm). Defines tilegemm::tilegemm, which is shared, and on Linux tilegemm::static.
if(TARGET tilegemm::tilegemm)
  return()
endif()

# Where /lib is a link to /usr/lib this file may be found through it, but /include does not exist.
get_filename_component(_tilegemm_folder ${CMAKE_CURRENT_LIST_DIR} REALPATH)
include(${_tilegemm_folder}/tilegemm-targets.cmake)
unset(_tilegemm_folder)

if(NOT TARGET tilegemm::static)
  # The targets name MinGW's import library. Other linkers take Microsoft's kind, which lies beside it.
  if(WIN32 AND NOT MINGW)
    get_target_property(_tilegemm_built tilegemm::tilegemm IMPORTED_CONFIGURATIONS)
    foreach(_tilegemm_one IN LISTS _tilegemm_built)
      get_target_property(_tilegemm_file tilegemm::tilegemm IMPORTED_IMPLIB_${_tilegemm_one})
      string(REPLACE libtilegemm.dll.a tilegemm.lib _tilegemm_file "${_tilegemm_file}")
      set_property(TARGET tilegemm::tilegemm PROPERTY IMPORTED_IMPLIB_${_tilegemm_one} "${_tilegemm_file}")
    endforeach()
  endif()
  return()
endif()

# Only the static library leaves Jansson to its user, who needs none of its development files.
# If it is not found here, the linker is left to find it, or to say that it cannot.
find_library(TILEGEMM_JANSSON_LIBRARY NAMES jansson libjansson.so.4)
mark_as_advanced(TILEGEMM_JANSSON_LIBRARY)
set_property(TARGET tilegemm::static APPEND PROPERTY INTERFACE_LINK_LIBRARIES
             $<IF:$<BOOL:${TILEGEMM_JANSSON_LIBRARY}>,${TILEGEMM_JANSSON_LIBRARY},-ljansson>)
