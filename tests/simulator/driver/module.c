/* Modules, their functions, and the functions' attributes. */
#include "driver/driver.h"

struct CUmod_st {
    object header;
    program *program;
};

static void release(void *self)
{
    program_destroy(((CUmodule)self)->program);
}

/* PTX runs on every later architecture, a cubin on those of its major version, and either on just
 * its own if that ends in "a". */
static bool runs_here(const program *p, bool is_cubin)
{
    const device_model *d = context_current()->model;
    const unsigned architecture = (unsigned)(10 * d->major + d->minor);
    if (p->target_is_exact) {
        return p->target == architecture;
    }
    return p->target <= architecture && (!is_cubin || p->target / 10 == architecture / 10);
}

static CUresult read_image(const char *image, program **result)
{
    bool is_cubin = strncmp(image, "\177ELF", 4) == 0;
    const bool is_fat_binary = strncmp(image, "\x50\xED\x55\xBA", 4) == 0;
    uint32_t registers = 0;
    char *text = is_cubin || is_fat_binary ? image_source(image, &is_cubin, &registers)
                                           : heap_copy(image, strlen(image) + 1);
    if (text == NULL) {
        report_publish(&(tg_simulator_report){
            .kind = fault_name(FAULT_NOT_MODELLED),
            .message = "the image is a binary from another build, and only PTX can be run"});
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    }
    text = call_edit_ptx(text);
    tg_simulator_report report = {0};
    program *p = program_parse(text, &report);
    free(text);
    report_publish(&report);
    REQUIRE(p != NULL, INVALID_PTX);
    if (!runs_here(p, is_cubin)) {
        program_destroy(p);
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    }
    if (p->kernel_count == 1) {
        p->kernels->assembled_registers = registers;
    }
    *result = p;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    REQUIRE(module != NULL && image != NULL, INVALID_VALUE);
    TRY(capture_check_unsafe_call());
    program *p = NULL;
    TRY(read_image(image, &p));
    *module = object_create(OBJECT_MODULE, sizeof **module, release);
    (*module)->program = p;
    return CUDA_SUCCESS;
}

static CUfunction find_function(CUmodule module, const kernel *k)
{
    CUfunction f = object_after(NULL, OBJECT_FUNCTION);
    while (f != NULL && (f->module != module || (k != NULL && f->kernel != k))) {
        f = object_after(f, OBJECT_FUNCTION);
    }
    return f;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    REQUIRE(object_is(hmod, OBJECT_MODULE), INVALID_HANDLE);
    TRY(context_run(hmod->header.context));
    for (CUfunction f; (f = find_function(hmod, NULL)) != NULL;) {
        object_destroy(f);
    }
    object_destroy(hmod);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    REQUIRE(hfunc != NULL && name != NULL, INVALID_VALUE);
    REQUIRE(object_is(hmod, OBJECT_MODULE), INVALID_HANDLE);
    uint32_t index = 0;
    while (index < hmod->program->kernel_count &&
           strcmp(hmod->program->kernels[index].name, name) != 0) {
        index++;
    }
    REQUIRE(index < hmod->program->kernel_count, NOT_FOUND);
    const kernel *k = &hmod->program->kernels[index];
    CUfunction f = find_function(hmod, k);
    if (f == NULL) {
        f = object_create(OBJECT_FUNCTION, sizeof *f, NULL);
        f->header.context = hmod->header.context;
        f->module = hmod;
        f->kernel = k;
        f->dynamic_shared_limit = DEFAULT_SHARED_LIMIT - (int)k->static_shared_bytes;
    }
    *hfunc = f;
    return CUDA_SUCCESS;
}

uint32_t function_thread_limit(const kernel *k)
{
    const uint64_t bound =
        volume(k->required_threads) > 0 ? volume(k->required_threads) : volume(k->most_threads);
    return bound > 0 && bound < MOST_BLOCK_THREADS ? (uint32_t)bound : MOST_BLOCK_THREADS;
}

/* The most that the launch bounds allow, which is what a kernel with setmaxnreg gets; or what ptxas
 * gave it, if that is known and is fewer. Registers are handed out in eights. */
uint32_t function_registers(const kernel *k)
{
    const uint32_t threads = (function_thread_limit(k) + 31) / 32 * 32;
    const uint32_t allowed =
        REGISTERS_PER_BLOCK / threads / (k->least_blocks > 0 ? k->least_blocks : 1);
    uint32_t limit = k->most_registers > 0 ? k->most_registers : 255;
    if (k->assembled_registers > 0) {
        limit = (k->assembled_registers + 7) / 8 * 8;
    }
    const uint32_t count = (allowed < limit ? allowed : limit) / 8 * 8;
    return count > 24 ? count : 24;
}

/* cuModuleGetFunction has left nothing to load. */
CUresult cuFuncLoad(CUfunction function)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    REQUIRE(object_is(function, OBJECT_FUNCTION), INVALID_HANDLE);
    return capture_check_unsafe_call();
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    REQUIRE(pi != NULL, INVALID_VALUE);
    REQUIRE(object_is(hfunc, OBJECT_FUNCTION), INVALID_HANDLE);
    const kernel *k = hfunc->kernel;
    switch (attrib) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *pi = (int)function_thread_limit(k); break;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: *pi = (int)k->static_shared_bytes; break;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: *pi = (int)k->local_bytes; break;
    case CU_FUNC_ATTRIBUTE_NUM_REGS: *pi = (int)function_registers(k); break;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: *pi = (int)hfunc->module->program->target; break;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: *pi = hfunc->dynamic_shared_limit; break;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
        *pi = hfunc->allows_large_clusters;
        break;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
        *pi = (int)k->required_cluster[attrib - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH];
        break;
    default: return CUDA_ERROR_NOT_SUPPORTED;
    }
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    DRIVER_CALL(NEEDS_CONTEXT);
    REQUIRE(object_is(hfunc, OBJECT_FUNCTION), INVALID_HANDLE);
    const int room = hfunc->header.context->model->shared_per_multiprocessor - SHARED_BASE -
                     (int)hfunc->kernel->static_shared_bytes;
    switch (attrib) {
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        REQUIRE(value >= 0 && value <= room, INVALID_VALUE);
        hfunc->dynamic_shared_limit = value;
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        return value >= -1 && value <= 100 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
        hfunc->allows_large_clusters = value != 0;
        return CUDA_SUCCESS;
    default:
        return attrib <= CU_FUNC_ATTRIBUTE_CACHE_MODE_CA ? CUDA_ERROR_INVALID_VALUE
                                                         : CUDA_ERROR_NOT_SUPPORTED;
    }
}
