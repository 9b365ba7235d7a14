/* Prints how long the simulator takes over a 512 x 512 x 512 f16 product, for each timing of
 * copies. The time includes loading the PTX and checking the result. */
#include "products.h"

#include <time.h>

int main(void)
{
    harness_open(NULL);
    size_t wrong = 0;
    CUresult result = CUDA_SUCCESS;
    for (unsigned seed = 0; seed < 3 && result == CUDA_SUCCESS && wrong == 0; seed++) {
        use_seed(seed);
        const clock_t start = clock();
        result = run_product(
            (product){.kernel = "wgmma_gemm", .m = 512, .n = 512, .k = 512, .clusters = 4}, &wrong);
        printf("seed %u: %.2f s of CPU time, %zu elements wrong\n", seed,
               (double)(clock() - start) / CLOCKS_PER_SEC, wrong);
    }
    harness_close(NULL);
    return result != CUDA_SUCCESS || wrong != 0;
}
