# The toolchain file for x86-64 Windows, with a MinGW-w64 for the Universal C Runtime on PATH.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
find_program(CMAKE_C_COMPILER NAMES x86_64-w64-mingw32ucrt-gcc x86_64-w64-mingw32-gcc REQUIRED)
string(REGEX REPLACE "gcc$" windres CMAKE_RC_COMPILER ${CMAKE_C_COMPILER})
