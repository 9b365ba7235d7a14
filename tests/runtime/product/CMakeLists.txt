tilegemm_add_test(problem INTERNAL SOURCES test_problem.c)
foreach(name operands slicing)
  tilegemm_add_test(${name} INTERNAL SOURCES test_${name}.c LIBRARIES tilegemm_invented)
endforeach()
