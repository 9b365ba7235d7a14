/* The part of ggml's interface that is used, as of its version 0.12. */
#ifndef TILEGEMM_BENCH_GGML_API_H
#define TILEGEMM_BENCH_GGML_API_H

#include <stdbool.h>
#include <tilegemm/tilegemm.h>

typedef struct ggml_backend ggml_backend;
typedef struct ggml_buffer ggml_buffer;
typedef struct ggml_context ggml_context;
typedef struct ggml_graph ggml_graph;
typedef struct ggml_tensor ggml_tensor;

typedef struct ggml_context_options {
    size_t bytes;
    void *memory;
    bool without_tensor_data;
} ggml_context_options;

typedef void ggml_logger(int level, const char *text, void *user);

enum { GGML_F32 = 0, GGML_F16 = 1, GGML_BF16 = 30 };
enum { GGML_MOST_VECTORS = 8 }; /* With so few rows it aborts on an A of bf16. */
enum { GGML_F32_SUMS = 10, GGML_WARNING = 3, GGML_ERROR = 4 };

/* clang-format off */
#define GGML_WINDOW \
    ggml_tensor *weights, ggml_tensor *images, int stride_x, int stride_y, int padding_x, \
    int padding_y, int dilation_x, int dilation_y

#define GGML_FUNCTIONS(X) \
    X(const char *, version, (void)) \
    X(void, log_set, (ggml_logger *, void *)) \
    X(ggml_context *, init, (ggml_context_options)) \
    X(void, free, (ggml_context *)) \
    X(size_t, tensor_overhead, (void)) \
    X(size_t, graph_overhead_custom, (size_t nodes, bool with_gradients)) \
    X(ggml_tensor *, new_tensor_2d, (ggml_context *, int type, int64_t inner, int64_t outer)) \
    X(ggml_tensor *, new_tensor, (ggml_context *, int type, int rank, const int64_t *inner_first)) \
    X(ggml_tensor *, reshape_2d, (ggml_context *, ggml_tensor *, int64_t inner, int64_t outer)) \
    X(ggml_tensor *, im2col, (ggml_context *, GGML_WINDOW, bool is_2d, int type)) \
    X(ggml_tensor *, conv_2d_direct, (ggml_context *, GGML_WINDOW)) \
    X(ggml_tensor *, mul_mat, (ggml_context *, ggml_tensor *weights, ggml_tensor *activations)) \
    X(void, mul_mat_set_prec, (ggml_tensor *, int precision)) \
    X(ggml_graph *, new_graph_custom, (ggml_context *, size_t nodes, bool with_gradients)) \
    X(void, graph_clear, (ggml_graph *)) \
    X(void, build_forward_expand, (ggml_graph *, ggml_tensor *)) \
    X(void, graph_add_node, (ggml_graph *, ggml_tensor *)) \
    X(ggml_backend *, backend_vk_init, (size_t device)) \
    X(void, backend_vk_get_device_description, (int device, char *text, size_t size)) \
    X(void, backend_free, (ggml_backend *)) \
    X(bool, backend_supports_op, (ggml_backend *, const ggml_tensor *)) \
    X(ggml_buffer *, backend_alloc_ctx_tensors, (ggml_context *, ggml_backend *)) \
    X(void, backend_buffer_free, (ggml_buffer *)) \
    X(void, backend_tensor_set, (ggml_tensor *, const void *, size_t offset, size_t size)) \
    X(void, backend_tensor_get, (const ggml_tensor *, void *, size_t offset, size_t size)) \
    X(int, backend_graph_compute, (ggml_backend *, ggml_graph *))
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declarator. */
#define GGML_MEMBER(result, name, parameters) result(*name) parameters;

static inline int ggml_type_of(tg_type type)
{
    switch (type) {
    case TG_TYPE_F16: return GGML_F16;
    case TG_TYPE_BF16: return GGML_BF16;
    default: return GGML_F32;
    }
}

#endif
