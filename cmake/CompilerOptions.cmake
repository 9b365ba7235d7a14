# These apply to this project's directories alone, so a parent project's flags stay as they are.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_definitions(_XOPEN_SOURCE=700 _FILE_OFFSET_BITS=64)

# tilegemm_system names the source files that call the operating system.
set(tilegemm_system posix)
set(tilegemm_system_libraries m pthread ${CMAKE_DL_LIBS})
if(WIN32)
  if(NOT MINGW)
    message(FATAL_ERROR "Tilegemm is built for Windows with MinGW-w64. MSVC can link the DLL from its zip.")
  endif()
  set(tilegemm_system windows)
  set(tilegemm_system_libraries "")
  enable_language(RC)
  # So that no DLL of the compiler's is needed. The stack is as large as on Linux.
  add_link_options(-static LINKER:--stack,8388608)
elseif(APPLE)
  add_compile_definitions(_DARWIN_C_SOURCE)
elseif(ANDROID)
  list(REMOVE_ITEM tilegemm_system_libraries pthread)
endif()

if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes
                      -Wmissing-prototypes -Wformat=2 -Wvla -Wundef)
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    # Messages are cut to fit their buffers on purpose.
    add_compile_options(-Wno-format-truncation)
  endif()
  if(MINGW)
    # Its isnan and isfinite name the float function, even for a double.
    add_compile_options(-Wno-float-conversion)
  endif()
  if(TILEGEMM_WERROR)
    add_compile_options(-Werror)
  endif()
  if(TILEGEMM_SANITIZE)
    add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
  endif()
  if(TILEGEMM_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
  endif()
endif()
