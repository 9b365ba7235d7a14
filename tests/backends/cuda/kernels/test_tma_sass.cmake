# Reads the machine code of every TMA module, which is as near as a host gets to its speed.
if(NOT NVDISASM)
  message("Skipped: nvdisasm was not found when the build was configured.")
  return()
endif()

function(count pattern result)
  string(REGEX MATCHALL "${pattern}" matches "${sass}")
  list(LENGTH matches length)
  set(${result} ${length} PARENT_SCOPE)
endfunction()

# Every module of a family's loop must have all the instructions in ARGN.
function(check_modules family loop)
  file(GLOB cubins ${KERNELS}/${family}_${loop}_*.cubin)
  if(NOT cubins)
    message(SEND_ERROR "${KERNELS} has no ${loop} ${family} modules")
  endif()
  foreach(cubin IN LISTS cubins)
    execute_process(COMMAND ${NVDISASM} --print-code ${cubin} OUTPUT_VARIABLE sass
                    COMMAND_ERROR_IS_FATAL ANY)
    foreach(instruction IN LISTS ARGN)
      if(NOT sass MATCHES " ${instruction}")
        message(SEND_ERROR "${cubin} has no ${instruction}")
      endif()
    endforeach()

    # Only the last wgmma of a step signals gsb0, and a plain step then leaves its group in flight.
    # Had ptxas serialised them, every one would signal and be waited for.
    count(" [HIQ]GMMA\\." wgmmas)
    count(" [HIQ]GMMA\\.[^\n;]*gsb0" groups)
    count("DEPBAR\\.LE gsb0, 0x1" overlaps)
    math(EXPR least_wgmmas "4 * ${groups}")
    if(wgmmas LESS least_wgmmas OR (loop STREQUAL "plain" AND NOT overlaps EQUAL groups))
      message(SEND_ERROR
              "${cubin} has ${wgmmas} wgmmas in ${groups} groups, ${overlaps} of them overlapped")
    endif()
    if(cubin MATCHES "promoting_128x256")
      check_promotion()
    endif()
  endforeach()
endfunction()

# From the wait for the first half of an e4m3 step to the first wgmma of the second, a warpgroup
# gives the tensor cores no work. That must be 64 FFMAs and little else: no load, shuffle or branch.
function(check_promotion)
  string(REGEX MATCHALL "\\*/ +(@!?U?P[0-9] )?[A-Z][A-Z0-9_.]*" opcodes "${sass}")
  string(REGEX REPLACE ";?\\*/ +(@!?U?P[0-9] )?" " " opcodes "${opcodes}")
  string(REGEX MATCHALL "WARPGROUP.DEPBAR.LE( (FFMA|FMUL|MOV|U[A-Z0-9.]+|I[MAS][A-Z0-9.]+|WARPGROUP.ARRIVE))+ QGMMA"
         gaps "${opcodes}")
  foreach(sass IN LISTS gaps)
    count(" " instructions)
    count("FFMA" fmas)
    if(fmas EQUAL 64 AND instructions LESS 80)
      return()
    endif()
  endforeach()
  message(SEND_ERROR "${cubin} does more than 64 FFMAs between the halves of a step")
endfunction()

set(specialized "UTMALDG[.0-9A-Z]*MULTICAST" UTMASTG STSM "USETMAXREG\\.DEALLOC"
                "USETMAXREG\\.TRY_ALLOC")
check_modules(tma_multistage plain UTMALDG HGMMA IGMMA)
check_modules(tma_multistage promoting UTMALDG QGMMA IGMMA)
check_modules(tma_specialized plain UTMALDG HGMMA IGMMA ${specialized})
check_modules(tma_specialized promoting UTMALDG QGMMA IGMMA ${specialized})
