# The limit is for the library as the packages ship it: with every kernel, and stripped.
execute_process(COMMAND ${STRIP} -o stripped_library ${LIBRARY} COMMAND_ERROR_IS_FATAL ANY)
file(SIZE stripped_library size)
file(REMOVE stripped_library)
message(STATUS "The library has ${size} bytes")
if(size GREATER_EQUAL 15000000)
  message(FATAL_ERROR "The library must be under 15 MB")
endif()
