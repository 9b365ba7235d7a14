/* Defines where the linker's --wrap=NAME sends calls. The original is __real_NAME. */
#ifndef TG_TESTS_SUPPORT_WRAPPED_H
#define TG_TESTS_SUPPORT_WRAPPED_H

/* NOLINTBEGIN(misc-use-internal-linkage): the linker must find it. */
#define WRAPPED(result, name, parameters)                                                          \
    result __real_##name parameters;                                                               \
    result __wrap_##name parameters;                                                               \
    result __wrap_##name parameters
/* NOLINTEND(misc-use-internal-linkage) */

#endif
