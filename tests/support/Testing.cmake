# How a test is built and registered. Every test goes through these functions, which give it its
# labels, its time limit and its environment.

# Seconds. These only guard against hangs, so they leave room for sanitizers on a busy machine.
set(time_limit 1800)
set(full_time_limit 7200)

# Registers a test, which is labelled with the folders that it lies in.
#   COMMAND       as usual; the status 77 means that it cannot run here, and has said why
#   LABELS        "device" if it needs a Vulkan driver; "wide" or "full" if only scripts/test's
#                 option of that name runs it; "every-case" as well if it is too long for .ci/run
#   SIMULATOR     the devices that the simulated CUDA driver presents to it
#   LAYERS        those of tilegemm_add_layer's that the Vulkan loader must find
#   ENVIRONMENT   changes, written as for ENVIRONMENT_MODIFICATION
#   OPTIMISED     let lavapipe optimise its code, as it does for a user. Most tests run so little
#                 of each pipeline that it would take longer than it saves.
#   SLOW          start it early, so that no core waits for it at the end
function(tilegemm_register_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "OPTIMISED;SLOW" "SIMULATOR" "COMMAND;LAYERS;LABELS;ENVIRONMENT")
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/tests
             OUTPUT_VARIABLE folder)
  string(REPLACE / ";" labels ${folder})
  list(APPEND labels ${arg_LABELS})
  set(environment XDG_CACHE_HOME=set:${PROJECT_BINARY_DIR}/cache ${arg_ENVIRONMENT})

  if(arg_SIMULATOR)
    list(APPEND labels simulator)
    # A real driver on LD_LIBRARY_PATH must not take the simulator's place.
    list(APPEND environment TILEGEMM_SIMULATOR_DEVICES=set:${arg_SIMULATOR}
         LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:simulated_cuda>)
  endif()
  foreach(layer IN LISTS arg_LAYERS)
    list(APPEND environment VK_ADD_LAYER_PATH=path_list_append:$<TARGET_FILE_DIR:${layer}>)
  endforeach()
  if("device" IN_LIST labels AND NOT arg_OPTIMISED)
    list(APPEND environment GALLIVM_PERF=set:nopt)
  endif()
  if("full" IN_LIST labels)
    set(only_when_asked CONFIGURATIONS full)
    set(time_limit ${full_time_limit})
  elseif("wide" IN_LIST labels)
    set(only_when_asked CONFIGURATIONS wide full)
  endif()

  add_test(NAME ${name} ${only_when_asked} COMMAND ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES LABELS "${labels}" TIMEOUT ${time_limit}
                       ENVIRONMENT_MODIFICATION "${environment}" SKIP_RETURN_CODE 77)
  if(arg_SLOW)
    set_tests_properties(${name} PROPERTIES COST 1000)
  endif()
endfunction()

# Stands in for a test that this build cannot have.
function(tilegemm_skip_test name reason)
  tilegemm_register_test(${name} COMMAND ${CMAKE_COMMAND} -E echo "Skipped: ${reason}.")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
endfunction()

# Builds the cmocka program test_<name> and registers it. Beside tilegemm_register_test's options:
#   SOURCES, LIBRARIES, ARGUMENTS   as usual
#   INTERNAL                        link the static library, and allow its private headers
#   RUNS_COMMAND                    its last argument is the path of the built command
function(tilegemm_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "INTERNAL;RUNS_COMMAND;OPTIMISED;SLOW" "SIMULATOR"
                        "SOURCES;LAYERS;LIBRARIES;ARGUMENTS;LABELS;ENVIRONMENT")
  add_executable(test_${name} ${arg_SOURCES})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests
                             ${PROJECT_SOURCE_DIR}/tools)
  if(arg_INTERNAL)
    target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}
                               ${PROJECT_SOURCE_DIR}/runtime ${PROJECT_SOURCE_DIR}/backends)
    target_link_libraries(test_${name} PRIVATE tilegemm_static)
  else()
    target_link_libraries(test_${name} PRIVATE tilegemm)
  endif()
  target_link_libraries(test_${name} PRIVATE ${arg_LIBRARIES} tilegemm_cmocka tilegemm_jansson m)
  if(arg_RUNS_COMMAND)
    list(APPEND arg_ARGUMENTS $<TARGET_FILE:tilegemm_command>)
    add_dependencies(test_${name} tilegemm_command)
  endif()
  if(arg_SIMULATOR)
    add_dependencies(test_${name} simulated_cuda)
  endif()
  if(arg_LAYERS)
    add_dependencies(test_${name} ${arg_LAYERS})
  endif()
  list(FILTER ARGN INCLUDE REGEX "^(OPTIMISED|SLOW)$")
  tilegemm_register_test(${name} ${ARGN} COMMAND test_${name} ${arg_ARGUMENTS}
                         LABELS ${arg_LABELS} SIMULATOR ${arg_SIMULATOR} LAYERS ${arg_LAYERS}
                         ENVIRONMENT ${arg_ENVIRONMENT})
endfunction()

# Registers a Python script, which may import NumPy, gguf and tests/support/judges.py. Its arguments
# are COMMAND, which comes last, after any other options of tilegemm_register_test.
find_program(TILEGEMM_TEST_PYTHON python3 DOC "A Python with NumPy and gguf, which judge some tests")
function(tilegemm_add_python_test name script)
  if(NOT TILEGEMM_TEST_PYTHON)
    tilegemm_skip_test(${name} "it needs Python, with NumPy and gguf")
    return()
  endif()
  list(TRANSFORM ARGN REPLACE ^COMMAND$
       "COMMAND;${TILEGEMM_TEST_PYTHON};-B;${CMAKE_CURRENT_SOURCE_DIR}/${script}")
  tilegemm_register_test(${name} ENVIRONMENT PYTHONPATH=set:${PROJECT_SOURCE_DIR}/tests/support ${ARGN})
endfunction()

# Deals the conformance cases that COMMAND runs out to the tests <name>_1 to <name>_<count>, which
# can run side by side. COMMAND comes last, after any other options of tilegemm_register_test.
function(tilegemm_add_shards name count)
  foreach(shard RANGE 1 ${count})
    tilegemm_register_test(${name}_${shard} SLOW ${ARGN} --shard ${shard} --of ${count})
  endforeach()
endfunction()

# Builds the Vulkan layer tilegemm_<name> from <name>.c, with the manifest <name>.json.
function(tilegemm_add_layer name)
  add_library(tilegemm_${name} MODULE ${name}.c ${PROJECT_SOURCE_DIR}/tests/support/layer.c ${ARGN})
  target_include_directories(tilegemm_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(tilegemm_${name} PRIVATE tilegemm_vulkan_headers)
  # Two layers in one process must not share their state.
  set_target_properties(tilegemm_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${name}
                                                    C_VISIBILITY_PRESET hidden)
  file(GENERATE OUTPUT $<TARGET_FILE_DIR:tilegemm_${name}>/${name}.json INPUT ${name}.json)
endfunction()
