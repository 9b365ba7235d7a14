/* A harness that makes a right kernel commit a mistake, for the tests of the checker. */
#ifndef TG_TESTS_TOOLS_CONFORMANCE_SABOTEUR_H
#define TG_TESTS_TOOLS_CONFORMANCE_SABOTEUR_H

#include "backends/vulkan/guarded.h"
#include "support/testing.h"

/* Changes the images, each of which starts with its operand. */
typedef void mistake(unsigned char *const operands[TG_OPERAND_COUNT]);

typedef void misreading(tg_dispatch *dispatch);

/* These open and close the device. The second returns the program's status. */
void sabotage_start(void);
int sabotage_stop(int failures);

/* The subcase passes as it is, and fails with these words if its inputs are changed while it runs,
 * or its result afterwards. Either mistake may be NULL. */
void assert_finds(product_subcase subcase, mistake *before, mistake *after, const char *expected);

/* The same if the kernel is given another dispatch. */
void assert_finds_misread(product_subcase subcase, misreading *misread, const char *expected);

#endif
