tilegemm_add_test(problem INTERNAL SOURCES test_problem.c)
