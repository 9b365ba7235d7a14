# These apply to this project's directories alone, so a parent project's flags stay as they are.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_definitions(_XOPEN_SOURCE=700 _FILE_OFFSET_BITS=64)

if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes
                      -Wmissing-prototypes -Wformat=2 -Wvla -Wundef)
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    # Messages are cut to fit their buffers on purpose.
    add_compile_options(-Wno-format-truncation)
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
