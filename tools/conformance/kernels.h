/* Finds a device's kernels by asking its solver table, so that a new kernel is tested unasked. */
#ifndef TILEGEMM_CONFORMANCE_KERNELS_H
#define TILEGEMM_CONFORMANCE_KERNELS_H

#include "cli/report.h"
#include "conformance/trial.h"

/* A form is what a solver looks at in a problem besides its sizes: the types of A and B, their
 * layouts, and whether they are promised to be aligned. */
enum { INPUT_COUNT = 7, LAYOUT_COUNT = 4, FORM_COUNT = INPUT_COUNT * LAYOUT_COUNT * 2 };

typedef struct problem_form {
    int input, layout;
    bool aligned;
} problem_form;

problem_form form_at(int index);

/* A problem of that form, with a 32-bit D, no epilogue and no limit on its workspace. */
tg_problem form_problem(problem_form form);

typedef struct found_kernel {
    char name[KERNEL_NAME_SIZE]; /* Without its split-k. */
    /* The name without its shapes, such as "coopmat:stages=2". Kernels of one style run the same
     * code with other constants. Those offered only for a narrow N have styles of their own. */
    char style[KERNEL_NAME_SIZE];
    int64_t tile[3];
    bool takes[FORM_COUNT];
    bool splits; /* It takes any split-k. */
} found_kernel;

typedef struct kernel_list {
    found_kernel *kernels; /* Sorted by name. Release with free, whatever the outcome. */
    int count;
} kernel_list;

/* `filter` is NULL, or is in the syntax of tg_problem.kernel. Finding no kernel is refused. */
cli_exit kernel_list_find(const tg_profile *profile, const char *filter, kernel_list *list);

/* A name that forces both the kernel and its split. */
void kernel_name_with_split(const char *name, int64_t split, char text[KERNEL_NAME_SIZE]);

#endif
