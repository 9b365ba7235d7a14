add_executable(first_product first_product.c)
target_link_libraries(first_product PRIVATE tilegemm::tilegemm)

add_test(NAME first_product COMMAND first_product)
set_tests_properties(first_product PROPERTIES LABELS device PASS_REGULAR_EXPRESSION "^4 5. 10 11\n$")
