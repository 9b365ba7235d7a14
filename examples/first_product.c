#include <stdio.h>
#include <tilegemm/tilegemm.h>

int main(void)
{
    const float a[2][3] = {{1, 2, 3}, {4, 5, 6}};
    const float b[3][2] = {{1, 0}, {0, 1}, {1, 1}};
    float d[2][2];

    tg_problem problem = TG_PROBLEM_INIT;
    problem.a_type = problem.b_type = TG_TYPE_F32;
    problem.n = 2;
    problem.k = 3;
    problem.max_m = 2;

    tg_error error = TG_ERROR_INIT;
    tg_device *device = NULL;
    tg_plan *plan = NULL;
    tg_buffer *buffers[3] = {NULL};
    int failed = tg_device_open("auto", &device, &error) ||
                 tg_plan_create(device, &problem, &plan, &error) ||
                 tg_buffer_create(device, sizeof a, a, &buffers[0], &error) ||
                 tg_buffer_create(device, sizeof b, b, &buffers[1], &error) ||
                 tg_buffer_create(device, sizeof d, NULL, &buffers[2], &error);

    tg_dispatch dispatch = TG_DISPATCH_INIT;
    dispatch.m = 2;
    dispatch.a.memory = tg_buffer_span(buffers[0]);
    dispatch.b.memory = tg_buffer_span(buffers[1]);
    dispatch.d.memory = tg_buffer_span(buffers[2]);
    failed = failed || tg_plan_run(plan, &dispatch, &error) ||
             tg_buffer_read(buffers[2], 0, d, sizeof d, &error);

    if (failed) {
        fprintf(stderr, "%s\n", error.message);
    } else {
        printf("%g %g; %g %g\n", d[0][0], d[0][1], d[1][0], d[1][1]); /* 4 5; 10 11 */
    }
    for (int i = 0; i < 3; i++) {
        tg_buffer_destroy(buffers[i]);
    }
    tg_plan_destroy(plan);
    tg_device_destroy(device);
    return failed;
}
