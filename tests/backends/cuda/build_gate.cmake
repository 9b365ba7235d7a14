# The build must refuse each spoiled kernel, say why, and remove even an earlier build's output.
set(stem ${FOLDER}/spoiled)

function(compile werror)
  execute_process(
    COMMAND ${CMAKE_COMMAND} -DNVCC=${NVCC} -DPTXAS=${PTXAS} -DWERROR=${werror} -DSTEM=${stem}
            -DSOURCE=${CMAKE_CURRENT_LIST_DIR}/spoiled.cu -DARCHITECTURE=90a "-DOPTIONS=${ARGN}"
            -P ${CMAKE_CURRENT_LIST_DIR}/../../../cmake/CompileKernel.cmake
    RESULT_VARIABLE status ERROR_VARIABLE said)
  file(GLOB outputs ${stem}.cubin ${stem}.ptx ${stem}.log ${stem}.unchecked)
  list(LENGTH outputs output_count)
  foreach(result status said output_count)
    set(${result} "${${result}}" PARENT_SCOPE)
  endforeach()
endfunction()

function(expect_refusal reason werror)
  file(TOUCH ${stem}.cubin)
  compile(${werror} ${ARGN})
  if(status EQUAL 0 OR NOT said MATCHES "spoiled: [^\n]*${reason}" OR NOT output_count EQUAL 0)
    message(SEND_ERROR "${ARGN} left ${output_count} files and was not refused for ${reason}:\n${said}")
  endif()
endfunction()

compile(OFF -DFAULT=NONE -DHAS_WARNING)
if(NOT status EQUAL 0 OR NOT output_count EQUAL 3 OR NOT said MATCHES "amiss")
  message(SEND_ERROR "A sound kernel did not build, or its warning was hidden:\n${said}")
endif()
expect_refusal("warning" ON -DFAULT=NONE -DHAS_WARNING)
expect_refusal("spill" OFF -DFAULT=SPILL)
expect_refusal("stack frame" OFF -DFAULT=STACK_FRAME)
expect_refusal(C7508 OFF -DFAULT=UNBOUNDED)
expect_refusal(C7510 OFF -DFAULT=SERIALISED)
expect_refusal(C7517 OFF -DFAULT=NO_WAIT)
expect_refusal(C7519 OFF -DFAULT=NO_FENCE)
