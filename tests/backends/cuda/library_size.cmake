# The limit is for the library as it is built, with every kernel and its debugging information.
file(SIZE ${LIBRARY} size)
message(STATUS "The library has ${size} bytes")
if(size GREATER_EQUAL 15000000)
  message(FATAL_ERROR "The library must be under 15 MB")
endif()
