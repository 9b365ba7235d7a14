# tilegemm_embed(SYMBOL FILE...) builds files into the library as `const tg_embedded_file SYMBOL[]`,
# each named by its file name less the last extension. The build runs this same file as a script.

# Sets `result` to C that defines `const TYPE LABEL[]` as a file's bytes and four zeros. The assembler
# reads the file itself, which takes no time even for megabytes. SYSTEM is CMAKE_SYSTEM_NAME.
function(tilegemm_embedding type label file result)
  if(NOT CMAKE_SCRIPT_MODE_FILE)
    set(SYSTEM ${CMAKE_SYSTEM_NAME})
  endif()
  set(begin ".pushsection .rodata\\n.hidden ${label}")
  set(end .popsection)
  if(SYSTEM STREQUAL "Windows")
    set(begin [[.section .rdata,\"dr\"]])
    set(end .text)
  elseif(SYSTEM STREQUAL "Darwin")
    set(begin ".pushsection __TEXT,__const\\n.private_extern ${label}")
  endif()
  # Escaped twice: for the assembler, and for C.
  string(REGEX REPLACE [=[["\]]=] [[\\\\\\\0]] path "${file}")
  string(CONFIGURE [[
__asm__("@begin@\n.balign 16\n.globl @label@\n"
        "@label@: .incbin \"@path@\"\n.zero 4\n@end@");
extern const @type@ @label@[] __asm__("@label@");
]] code @ONLY)
  set(${result} "${code}" PARENT_SCOPE)
endfunction()

if(NOT CMAKE_SCRIPT_MODE_FILE)
  # All that another build can take from this one.
  add_custom_target(tilegemm_kernels)

  function(tilegemm_embed symbol)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} "-DFILES=${ARGN}" -DOUTPUT=${output}
              -DSYSTEM=${CMAKE_SYSTEM_NAME} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      VERBATIM)
    add_custom_target(${symbol} DEPENDS ${output})
    add_dependencies(tilegemm_objects ${symbol})
    add_dependencies(tilegemm_kernels ${symbol})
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
  set(label ${SYMBOL}_${index})
  tilegemm_embedding(uint32_t ${label} "${file}" array)
  string(APPEND arrays "${array}")
  string(APPEND rows "    {\"${name}\", ${label}, ${size}},\n")
  math(EXPR index "${index} + 1")
endforeach()
file(WRITE "${OUTPUT}" "#include \"base/embedded.h\"\n${arrays}"
     "const tg_embedded_file ${SYMBOL}[] = {\n${rows}    {NULL, NULL, 0},\n};\n")
