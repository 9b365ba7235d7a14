// Shared memory. It holds the stages during the product, and the subtiles after it.
shared uint scratch[SCRATCH_WORDS];

// Every index into it says what the access does. The tests build these sources once more with
// CHECKED defined, and there look for accesses that no barrier separates.
#ifdef CHECKED
#include "checked/scratch.glsl"
#else
#define to_read(word) (word)
#define to_write(word) (word)
#endif
