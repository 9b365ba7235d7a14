tilegemm_add_test(problem INTERNAL SOURCES test_problem.c)
foreach(name batches keys layers operands refusals_of_layers refusals_of_models routing slicing)
  tilegemm_add_test(${name} INTERNAL SOURCES test_${name}.c LIBRARIES tilegemm_invented)
endforeach()
