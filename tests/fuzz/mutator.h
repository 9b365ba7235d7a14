/* libFuzzer's interface for mutators. Not every installation has its header. */
#ifndef TG_TESTS_FUZZ_MUTATOR_H
#define TG_TESTS_FUZZ_MUTATOR_H

#include <stddef.h>
#include <stdint.h>

/* Ours and libFuzzer's own. Each changes `data` in place, and returns its new size. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

#endif
