/* Finds a device's kernels by asking its solver table, so that a new kernel is tested unasked. */
#ifndef TILEGEMM_CONFORMANCE_KERNELS_H
#define TILEGEMM_CONFORMANCE_KERNELS_H

#include "conformance/forms.h"
#include "conformance/subcase.h"

typedef struct found_kernel {
    char name[KERNEL_NAME_SIZE]; /* Without its split-k. */
    /* The name without its shapes, such as "coopmat:stages=2". Kernels of one style run the same
     * code with other constants. Those offered only for a narrow N have styles of their own. */
    char style[KERNEL_NAME_SIZE];
    char module[KERNEL_NAME_SIZE];
    int64_t tile[3];
    bool takes[FORM_COUNT];
    bool splits; /* It takes any split-k. */
} found_kernel;

typedef struct kernel_list {
    found_kernel *kernels; /* Sorted by name. Release with free, whatever the outcome. */
    int count;
} kernel_list;

/* The kernels that take some form of the feature, if any do; unless `every_kernel`, some of each
 * style. `filter` is NULL, or is in the syntax of tg_problem.kernel. */
cli_exit kernel_list_of_feature(const tg_profile *profile, const char *filter, case_feature feature,
                                bool every_kernel, kernel_list *list);

/* The candidates for a problem, with any range of M. They are not asked which forms they take. */
cli_exit kernel_list_of_problem(const tg_profile *profile, const tg_problem *problem,
                                const char *filter, kernel_list *list);

/* The same for one M and N, and a K of its own choosing. */
cli_exit kernel_list_at_size(const tg_profile *profile, const tg_problem *problem,
                             const char *filter, int m, int n, kernel_list *list);

/* Whether the kernel can be forced on the problem by itself, with that split-k. */
bool kernel_serves(const tg_profile *profile, const tg_problem *problem, const char *name,
                   int64_t split);

/* Names the code that a candidate runs. A TMA family's kernels of one tile, either way round,
 * differ only in their arguments. Any other kernel has its own. */
void kernel_module(const json_t *candidate, char module[KERNEL_NAME_SIZE]);

/* -1 if the list has no kernel of that name. */
int kernel_list_index(const kernel_list *list, const char *name);

/* Says why each family declines a typical product of the feature. */
cli_exit refuse_for_lack_of_kernels(const tg_profile *profile, const char *filter,
                                    case_feature feature);

/* What tg_schedule_explain says of the problem, or NULL if the device does not support it. */
cli_exit schedule_if_supported(const tg_profile *profile, const tg_problem *problem,
                               json_t **explanation);

bool same_family(const found_kernel *a, const found_kernel *b);

/* The split-k in a name or a filter; 0 if it has none, or is NULL. */
int64_t kernel_name_split(const char *name);

/* Whether a whole name has the filter's family and keys. All names match NULL, and "auto" but
 * for the families that it is without. */
bool kernel_name_matches(const char *name, const char *filter);

/* A name that forces both the kernel and its split. A split of 0 leaves the name as it is. */
void kernel_name_with_split(const char *name, int64_t split, char text[KERNEL_NAME_SIZE]);

#endif
