tilegemm_add_test(import SOURCES test_import.c)
