# Makes the libraries out of tilegemm_objects.

# Link-time optimisation would leave objcopy, in Elf.cmake, no machine code to work on.
set_target_properties(tilegemm_objects PROPERTIES POSITION_INDEPENDENT_CODE ON
                      C_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION OFF)
target_compile_options(tilegemm_objects PRIVATE -fno-lto)

add_library(tilegemm SHARED $<TARGET_OBJECTS:tilegemm_objects>)
add_library(tilegemm::tilegemm ALIAS tilegemm)
set_target_properties(tilegemm PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set(tilegemm_public_libraries tilegemm)
if(WIN32)
  include(${CMAKE_CURRENT_LIST_DIR}/Windows.cmake)
elseif(NOT APPLE)
  include(${CMAKE_CURRENT_LIST_DIR}/Elf.cmake)
endif()

# The objects as they are, for the tests that call internal functions and for the GPU kit.
add_library(tilegemm_static STATIC $<TARGET_OBJECTS:tilegemm_objects>)

foreach(library ${tilegemm_public_libraries} tilegemm_static)
  target_include_directories(${library} PUBLIC
                             $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>)
  target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:tilegemm_jansson>
                                           ${tilegemm_system_libraries})
endforeach()

# A parent project builds only the one that it links.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT TILEGEMM_INSTALL)
  set_target_properties(${tilegemm_public_libraries} tilegemm_static PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
