/* Does for a kernel, when it is planned, all that need not wait for a launch. */
#include "cuda/device.h"
#include "product/routing.h"

#include <stdlib.h>

/* Only the driver can tell for clusters, which fit no more than their group of multiprocessors. */
static tg_status count_resident(const tg_cuda_executable *executable, const tg_kernel *kernel,
                                int *count, tg_error *error)
{
    const tg_cuda_device *device = executable->device;
    CUlaunchAttribute cluster;
    const CUlaunchConfig config = tg_cuda_config_of(kernel, &executable->program, 1, &cluster);
    if (config.numAttrs == 0) {
        TG_TRY(TG_CU(&device->cu, error, OccupancyMaxActiveBlocksPerMultiprocessor, count,
                     executable->gemm, (int)kernel->threads, kernel->shared_bytes));
        *count *= (int)device->base.profile.compute_units;
        return TG_OK;
    }
    return TG_CU(&device->cu, error, OccupancyMaxActiveClusters, count, executable->gemm, &config);
}

static tg_status build(tg_cuda_device *device, const tg_product *product, const tg_kernel *kernel,
                       tg_compiling compiling, tg_cuda_executable *executable, tg_error *error)
{
    executable->device = device;
    executable->program = tg_cuda_program_of(product, kernel);
    const tg_cuda_program *program = &executable->program;

    const tg_cuda_module *module = NULL;
    TG_TRY(tg_cuda_module_get(device, program->module, compiling, &module, error));
    if (module->registers < program->launch_registers) {
        return TG_FAIL_FIELD(
            error, TG_UNSUPPORTED, "kernel", module->registers, program->launch_registers,
            "%s was assembled for %u registers a thread, and would wait for ever with under %u",
            module->name, module->registers, program->launch_registers);
    }
    executable->gemm = module->function;

    int resident = 0;
    TG_TRY(count_resident(executable, kernel, &resident, error));
    if (resident < 1) {
        return TG_FAIL_FIELD(error, TG_UNSUPPORTED, "kernel", 0, 0,
                             "%s, with %u threads and %u bytes of shared memory, does not fit %s",
                             module->name, kernel->threads, kernel->shared_bytes,
                             device->base.profile.name);
    }
    executable->resident_clusters = (uint32_t)resident;

    if (tg_uses_workspace(kernel)) {
        TG_TRY(tg_cuda_module_get(device, tg_leaves_sums(kernel) ? "reduce" : "fix_up", compiling,
                                  &module, error));
        executable->reduction = module->function;
    }
    if (tg_sums_columns(product)) {
        TG_TRY(tg_cuda_module_get(device, "sum_columns", compiling, &module, error));
        executable->sum_columns = module->function;
    }
    if (tg_is_routed(product)) {
        TG_TRY(tg_cuda_module_get(device, "routing", compiling, &module, error));
        executable->routing = module->function;
    }
    return tg_uses_tma(program)
               ? tg_tensor_maps_fold(&executable->maps, product, kernel, program, error)
               : TG_OK;
}

tg_status tg_cuda_build(tg_device *device, const tg_product *product, const tg_kernel *kernel,
                        tg_compiling compiling, tg_executable **executable, tg_error *error)
{
    tg_cuda_device *ours = (tg_cuda_device *)device;
    TG_TRY(tg_cuda_enter(ours, error));
    tg_cuda_executable *built = calloc(1, sizeof *built);
    const tg_status status = built ? build(ours, product, kernel, compiling, built, error)
                                   : TG_FAIL_MEMORY(error, "a kernel");
    if (status == TG_OK) {
        *executable = (tg_executable *)built;
    } else {
        free(built);
    }
    return tg_cuda_leave(ours, status);
}
