#include <stdio.h>
#include <tilegemm/tilegemm.h>

int main(void)
{
    const float a[2][3] = {{1, 2, 3}, {4, 5, 6}};
    const float b[3][2] = {{1, 0}, {0, 1}, {1, 1}};
    float d[2][2];
    const tg_problem problem = tg_problem_of(TG_TYPE_F32, 2, 3); /* N and K. */
    tg_error error = TG_ERROR_INIT;
    tg_device *device = NULL;
    tg_plan *plan = NULL;
    tg_buffer *buffers[3] = {NULL};
    int failed = tg_device_open("auto", &device, &error) ||
                 tg_plan_create(device, &problem, &plan, &error) ||
                 tg_buffer_create(device, sizeof a, a, &buffers[0], &error) ||
                 tg_buffer_create(device, sizeof b, b, &buffers[1], &error) ||
                 tg_buffer_create(device, sizeof d, NULL, &buffers[2], &error);
    const tg_dispatch call = tg_dispatch_of(2, tg_buffer_span(buffers[0]), /* M, A, B and D. */
                                            tg_buffer_span(buffers[1]), tg_buffer_span(buffers[2]));
    failed = failed || tg_plan_run(plan, &call, &error) ||
             tg_buffer_read(buffers[2], 0, d, sizeof d, &error);
    tg_device_destroy(device); /* With its plan and buffers. */
    if (failed) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("%g %g; %g %g\n", d[0][0], d[0][1], d[1][0], d[1][1]); /* 4 5; 10 11 */
}
