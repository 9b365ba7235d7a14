/* A few of a device's conformance cases, for the tests that run by default. */
#ifndef TG_TESTS_SUPPORT_SAMPLE_H
#define TG_TESTS_SUPPORT_SAMPLE_H

#include "conformance/cases.h"

/* The sample has each style of kernel, type, activation and kind of scale. Each family meets each
 * feature, layout, alignment and type of D, with and without a split.
 * Returns whether each case is in it, to be released with free; NULL if memory ran out. */
bool *sample_choose(const case_list *list);

#endif
