# Read by find_package(tilegemm). Defines tilegemm::tilegemm, which is shared, and tilegemm::static.
if(TARGET tilegemm::tilegemm)
  return()
endif()

# Where /lib is a link to /usr/lib this file may be found through it, but /include does not exist.
get_filename_component(_tilegemm_folder ${CMAKE_CURRENT_LIST_DIR} REALPATH)
include(${_tilegemm_folder}/tilegemm-targets.cmake)
unset(_tilegemm_folder)

# Only the static library leaves Jansson to its user, who needs none of its development files.
# If it is not found here, the linker is left to find it, or to say that it cannot.
find_library(TILEGEMM_JANSSON_LIBRARY NAMES jansson libjansson.so.4)
mark_as_advanced(TILEGEMM_JANSSON_LIBRARY)
set_property(TARGET tilegemm::static APPEND PROPERTY INTERFACE_LINK_LIBRARIES
             $<IF:$<BOOL:${TILEGEMM_JANSSON_LIBRARY}>,${TILEGEMM_JANSSON_LIBRARY},-ljansson>)
