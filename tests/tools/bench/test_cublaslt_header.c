/* Holds bench/cublaslt_api.h to the toolkit's headers. */
#include "support/testing.h"

#include <cublasLt.h>
#include <cuda.h>

#define CUBLASLT_API_TYPE(name, stand_in, original) typedef original name;
#include "bench/cublaslt_api.h"

#define TEXT_OF(name) #name
#define EXPANDED_TEXT_OF(name) TEXT_OF(name)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parts of declarators. */
#define CHECK_TYPE(name, stand_in, original)                                                       \
    assert_int_equal(sizeof(stand_in), sizeof(original));                                          \
    assert_int_equal(_Alignof(stand_in), _Alignof(original));
#define CHECK_CONSTANT(name, value, original) assert_int_equal(value, original);
#define CHECK_MEMBER(member)                                                                       \
    assert_int_equal(offsetof(lt_heuristic_bits, member), offsetof(lt_heuristic, member))
#define CHECK_SIGNATURE(function, result, parameters)                                              \
    assert_true(_Generic(&function, result(*) parameters: true, default: false));
#define CHECK_DRIVER_FUNCTION(name, version, parameters)                                           \
    assert_string_equal("cu" #name #version, EXPANDED_TEXT_OF(cu##name));                          \
    CHECK_SIGNATURE(cu##name, CUresult, parameters)
#define CHECK_LT_FUNCTION(result, name, parameters)                                                \
    assert_string_equal("cublasLt" #name, EXPANDED_TEXT_OF(cublasLt##name));                       \
    CHECK_SIGNATURE(cublasLt##name, result, parameters)
/* NOLINTEND(bugprone-macro-parentheses) */

static void types_and_constants_are_the_toolkits(void **state)
{
    (void)state;
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers. */
    CUBLASLT_API_TYPES(CHECK_TYPE)
    CUBLASLT_API_CONSTANTS(CHECK_CONSTANT)
    CHECK_MEMBER(algo);
    CHECK_MEMBER(state);
}

static void symbols_and_signatures_are_the_toolkits(void **state)
{
    (void)state;
    CUDA_DRIVER_FUNCTIONS(CHECK_DRIVER_FUNCTION)
    CUBLASLT_FUNCTIONS(CHECK_LT_FUNCTION)
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_and_constants_are_the_toolkits),
        cmocka_unit_test(symbols_and_signatures_are_the_toolkits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
