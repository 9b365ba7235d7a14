/* The backend in a build without the CUDA Toolkit. It plans for profiles, and has no devices. */
#include "cuda/backend.h"
#include "cuda/solvers/program.h"

#include <tilegemm/cuda.h>

static tg_status explain(tg_error *error)
{
    return TG_FAIL(error, TG_NO_DEVICE, "CUDA is off: %s", TG_CUDA_ABSENCE);
}

static tg_status list_none(tg_device_visitor *visit, void *context, tg_error *error)
{
    (void)visit;
    (void)context;
    return explain(error);
}

static tg_status open_none(int64_t index, tg_device **device, tg_error *error)
{
    (void)index;
    (void)device;
    return explain(error);
}

static const tg_embedded_file no_modules[] = {{NULL, NULL, 0}};

const tg_backend tg_cuda_backend = {
    .solvers = tg_cuda_solvers,
    .modules = {no_modules},
    .list = list_none,
    .open = open_none,
};

tg_status tg_cuda_import(const tg_cuda_context *context, tg_device **device, tg_error *error)
{
    (void)context;
    TG_CLEAR_RESULT(device, error);
    return explain(error);
}

/* Every device and plan is another backend's, and is refused as such. */
tg_status tg_cuda_plan_create(tg_device *device, const tg_problem *problem,
                              struct CUstream_st *stream, tg_span scratch, tg_plan **plan,
                              tg_error *error)
{
    (void)stream;
    const tg_lent_queue lent = {.scratch = scratch};
    return tg_plan_create_on(device, &tg_cuda_backend, problem, &lent, plan, error);
}

tg_status tg_cuda_launch(const tg_plan *plan, struct CUstream_st *stream,
                         const tg_dispatch *dispatch, tg_error *error)
{
    (void)stream;
    tg_launch launch;
    return tg_plan_prepare(plan, &tg_cuda_backend, dispatch, &launch, error);
}
