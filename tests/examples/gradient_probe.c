/* Linked around the renderer. When training ends, it writes the last frame's samples and gradients
 * to files. Then it takes the gradients of fewer samples, which the rest must not leak into. */
#include "support/wrapped.h"
#include "training.h"

#include <stdio.h>
#include <stdlib.h>

static void save(const gpu_context *gpu, gpu_slice slice, const char *path)
{
    void *contents = gpu_download(gpu, slice);
    FILE *file = fopen(path, "wb");
    if (file == NULL || fwrite(contents, slice.span.size, 1, file) != 1 || fclose(file) != 0) {
        fail("cannot write %s", path);
    }
    free(contents);
}

WRAPPED(void, training_destroy, (const gpu_context *gpu, const training_pass *training))
{
    save(gpu, training->slices[INPUTS], "features.f16");
    save(gpu, training->slices[TRUE_LIGHT], "light.f16");
    save(gpu, training->slices[GRADIENTS], "gradients.f32");

    const gpu_job job = gpu_job_create(gpu);
    training_record(training, gpu_job_begin(gpu, job), 0, MIN_BATCH + 1);
    gpu_job_submit(gpu, job);
    gpu_job_wait(gpu, job);
    gpu_job_destroy(gpu, job);
    save(gpu, training->slices[GRADIENTS], "gradients-of-17.f32");
    __real_training_destroy(gpu, training);
}
