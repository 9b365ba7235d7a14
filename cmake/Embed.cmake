# tilegemm_embed(SYMBOL FILE...) builds files into the library as `const tg_embedded_file SYMBOL[]`,
# each named by its file name less the extension. The build runs this same file as a script.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(tilegemm_embed symbol)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} "-DFILES=${ARGN}" -DOUTPUT=${output}
              -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      VERBATIM)
    add_custom_target(${symbol} DEPENDS ${output})
    add_dependencies(tilegemm_objects ${symbol})
    target_sources(tilegemm_objects PRIVATE ${output})
    set_source_files_properties(${output} TARGET_DIRECTORY tilegemm_objects PROPERTIES GENERATED ON)
  endfunction()
  return()
endif()

set(arrays "")
set(rows "")
set(index 0)
foreach(file IN LISTS FILES)
  get_filename_component(name "${file}" NAME_WLE)
  file(SIZE "${file}" size)
  file(READ "${file}" hex HEX)
  # Whole words, so that SPIR-V can be read in place. Vulkan hosts are little-endian.
  string(REGEX MATCHALL "........" words "${hex}000000")
  list(JOIN words "," words)
  string(REGEX REPLACE "([^,].)(..)(..)(..)" "0x\\4\\3\\2\\1" words "${words}")
  string(APPEND arrays "static const uint32_t file_${index}[] = {${words}};\n")
  string(APPEND rows "    {\"${name}\", file_${index}, ${size}},\n")
  math(EXPR index "${index} + 1")
endforeach()
file(WRITE "${OUTPUT}" "#include \"base/embedded.h\"\n${arrays}"
     "const tg_embedded_file ${SYMBOL}[] = {\n${rows}    {NULL, NULL, 0},\n};\n")
