/* A device as plain data. The planner and the solvers see nothing else of it. */
#ifndef TG_PLANNER_PROFILE_H
#define TG_PLANNER_PROFILE_H

#include <jansson.h>
#include <stdbool.h>
#include <tilegemm/tilegemm.h>

typedef enum tg_backend_id { TG_BACKEND_VULKAN, TG_BACKEND_CUDA, TG_BACKEND_COUNT } tg_backend_id;

/* In rising order of preference. */
typedef enum tg_device_kind {
    TG_KIND_CPU,
    TG_KIND_OTHER,
    TG_KIND_INTEGRATED,
    TG_KIND_DISCRETE,
    TG_KIND_COUNT
} tg_device_kind;

typedef enum tg_feature {
    TG_FEATURE_DEVICE_ADDRESS,
    TG_FEATURE_MAINTENANCE_4,
    TG_FEATURE_STORAGE_16,
    TG_FEATURE_STORAGE_8,
    TG_FEATURE_FLOAT_16,
    TG_FEATURE_INT_8,
    TG_FEATURE_DOT_PRODUCT,
    TG_FEATURE_MEMORY_MODEL,
    TG_FEATURE_MEMORY_MODEL_DEVICE_SCOPE,
    TG_FEATURE_SUBGROUP_SIZE_CONTROL,
    TG_FEATURE_FULL_SUBGROUPS,
    TG_FEATURE_MATRICES,
    TG_FEATURE_BF16,
    TG_FEATURE_BF16_MATRICES,
    TG_FEATURE_NV_MATRICES,
    /* Those of VK_NV_cooperative_matrix2. */
    TG_FEATURE_WORKGROUP_MATRICES,
    TG_FEATURE_FLEXIBLE_MATRICES,
    TG_FEATURE_PER_ELEMENT_OPERATIONS,
    TG_FEATURE_TENSOR_ADDRESSING,
    TG_FEATURE_BLOCK_LOADS,
    TG_FEATURE_MATRIX_CONVERSIONS,
    /* Those of VK_EXT_shader_float8. */
    TG_FEATURE_FP8,
    TG_FEATURE_FP8_MATRICES,
    TG_FEATURE_F16_DOT_PRODUCT, /* Of VK_VALVE_shader_mixed_float_dot_product. */
    /* No kernel needs this. It lets a plan take a pipeline from a cache without compiling. */
    TG_FEATURE_CACHE_CONTROL,
    TG_FEATURE_COUNT
} tg_feature;

typedef uint32_t tg_features;
#define TG_FEATURE_BIT(feature) (1U << (feature))

/* Vulkan's name for the lowest feature of a set that is not empty. */
const char *tg_first_feature_name(tg_features features);

/* A cooperative-matrix product. */
typedef struct tg_matrix_shape {
    uint32_t m, n, k;
    tg_type input, sum;
} tg_matrix_shape;

enum { TG_MAX_MATRIX_SHAPES = 48, TG_SUBGROUP_SCOPE = 0 };

/* With flexible dimensions, every multiple of this shape is a shape too. */
typedef struct tg_matrix_granule {
    tg_matrix_shape shape;
    uint32_t threads; /* In the workgroup that shares each matrix, or TG_SUBGROUP_SCOPE. */
} tg_matrix_granule;

/* What VK_NV_cooperative_matrix2 reports. All zero without it. */
typedef struct tg_matrices2 {
    uint32_t max_threads; /* In a workgroup that shares matrices. */
    uint32_t max_side;
    uint32_t reserved_shared_bytes; /* For the driver, where a workgroup shares matrices. */
    bool rounds_f16_exactly;        /* On request: to nearest even, keeping subnormals. */
    uint32_t granule_count;
    tg_matrix_granule granules[TG_MAX_MATRIX_SHAPES];
} tg_matrices2;

/* What the cost model assumes of one compute unit. These rank kernels; they predict no time. */
typedef struct tg_rates {
    double fma;          /* f32 multiply-adds a cycle. */
    double matrix_fma;   /* f16 multiply-adds a cycle, through cooperative matrices. */
    double load_bytes;   /* Bytes a cycle from device memory that the cache holds. */
    double shared_bytes; /* Bytes a cycle to or from shared memory. */
    double busy_threads; /* Threads that it needs to reach those rates. */
    double launch_cycles;
} tg_rates;

/* What only CUDA reports of a device. All zero on Vulkan. */
typedef struct tg_cuda_profile {
    uint32_t architecture;          /* 90 for sm_90. */
    uint32_t unit_shared_bytes;     /* For all the blocks on a compute unit. */
    uint32_t reserved_shared_bytes; /* Of those, for the driver's use in each block. */
} tg_cuda_profile;

/* What all the compute units share. All zero if the driver does not say. */
typedef struct tg_memory_system {
    uint64_t l2_bytes;
    double l2_rate, memory_rate; /* Bytes a cycle, for the whole device. */
} tg_memory_system;

enum { TG_LEAST_PUSH_CONSTANT_BYTES = 128 }; /* What Vulkan promises. */

enum { TG_NAME_SIZE = 256, TG_DRIVER_SIZE = 2 * TG_NAME_SIZE };

struct tg_profile {
    char name[TG_NAME_SIZE];
    char driver[TG_DRIVER_SIZE];
    char origin[TG_NAME_SIZE]; /* Where the figures came from. */
    tg_backend_id backend;
    tg_device_kind kind;
    uint32_t vendor_id, device_id;
    bool simulated;

    bool
        is_portability_subset; /* As MoltenVK is. Only opening it needs this, so it is not saved. */
    bool can_require_subgroup_size;
    bool lacks_subgroup_sums; /* VK_SUBGROUP_FEATURE_ARITHMETIC_BIT, which nearly all have. */
    uint32_t subgroup_size;   /* The default. */
    uint32_t min_subgroup_size, max_subgroup_size;
    uint32_t max_subgroups; /* In a workgroup whose subgroup size is required. */
    uint32_t max_threads;
    uint32_t shared_bytes;
    uint32_t push_constant_bytes; /* 0 stands for TG_LEAST_PUSH_CONSTANT_BYTES. */
    uint32_t compute_units;
    tg_features features;
    uint64_t memory_bytes, max_allocation_bytes;
    tg_rates rates;
    tg_memory_system memory;
    tg_cuda_profile cuda;

    char matrix_doubt[TG_NAME_SIZE]; /* Why the planner should not choose matrices, or "". */
    uint32_t matrix_count;
    tg_matrix_shape matrices[TG_MAX_MATRIX_SHAPES]; /* KHR's, at subgroup scope. */
    uint32_t nv_matrix_count;
    tg_matrix_shape nv_matrices[TG_MAX_MATRIX_SHAPES];
    tg_matrices2 matrices2;
};

const char *tg_backend_name(tg_backend_id backend);

/* A new reference, or NULL when out of memory. */
json_t *tg_profile_json(const tg_profile *profile);

#endif
