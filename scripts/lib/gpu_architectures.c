/* Prints what TILEGEMM_CUDA_ARCHITECTURES needs for this machine's GPUs, which is nothing without
 * NVIDIA's driver. It needs no CUDA Toolkit, so it declares what it uses of cuda.h. */
#include <dlfcn.h>
#include <stdio.h>

enum { CUDA_SUCCESS = 0, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75 };
enum { AMPERE = 8, HOPPER = 9 };

int main(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (driver == NULL) {
        return 0;
    }
    int (*initialize)(unsigned flags) = NULL;
    int (*get_device)(int *device, int ordinal) = NULL;
    int (*get_attribute)(int *value, int attribute, int device) = NULL;
    *(void **)&initialize = dlsym(driver, "cuInit");
    *(void **)&get_device = dlsym(driver, "cuDeviceGet");
    *(void **)&get_attribute = dlsym(driver, "cuDeviceGetAttribute");
    if (!initialize || !get_device || !get_attribute || initialize(0) != CUDA_SUCCESS) {
        return 0;
    }
    for (int ordinal = 0, device = 0; get_device(&device, ordinal) == CUDA_SUCCESS; ordinal++) {
        int major = 0;
        get_attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
        if (major > HOPPER) {
            printf("ptx ");
        } else if (major >= AMPERE) {
            printf("sm_%d0 ", major);
        }
    }
    return 0;
}
