# The command uses the public API only. Its parts are static libraries so that tests can link them.
function(tilegemm_add_tool_library name)
  add_library(${name} STATIC ${ARGN})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/tools)
  target_link_libraries(${name} PUBLIC tilegemm tilegemm_jansson m)
endfunction()

add_executable(tilegemm_command main.c)
set_target_properties(tilegemm_command PROPERTIES OUTPUT_NAME tilegemm
                                                  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_subdirectory(cli)
add_subdirectory(files)
add_subdirectory(conformance)
add_subdirectory(matmul)
add_subdirectory(layers)
add_subdirectory(inspect)
add_subdirectory(bench)
add_subdirectory(transfer)
add_subdirectory(tune)
add_subdirectory(kit)
if(TILEGEMM_VULKAN)
  add_subdirectory(vendor)
endif()
