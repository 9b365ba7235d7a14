/* Prints how long the simulator takes over the planner's 512 x 512 x 512 f16 product, for each
 * timing of copies. The time includes loading the kernel. */
#include "backends/cuda/device_product.h"

#include <stdio.h>
#include <time.h>

int main(void)
{
    const product_subcase subcase = simple_subcase("", 512, 512, 512);
    bool is_right = true;
    for (unsigned seed = 0; seed < 3 && is_right; seed++) {
        cuda_app app;
        cuda_app_start(&app, 0);
        use_simulator_seed(seed);
        const clock_t start = clock();
        tg_plan *plan = plan_for_subcase(app.harness.device, &subcase);
        device_product product = device_product_create(&subcase, plan, seed);
        assert_int_equal(tg_cuda_launch(plan, app.stream, &product.dispatch, NULL), TG_OK);
        assert_cuda_ok(cuStreamSynchronize(app.stream));
        const double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;

        is_right = device_product_take_result(&product);
        printf("seed %u: %.2f s of CPU time, %s\n", seed, seconds, is_right ? "right" : "WRONG");
        device_product_destroy(&product);
        tg_plan_destroy(plan);
        cuda_app_stop(&app);
    }
    return !is_right;
}
