/* Kernels that were measured to be the fastest, each for one product on one device. */
#ifndef TG_PLANNER_TUNING_H
#define TG_PLANNER_TUNING_H

#include "base/embedded.h"
#include "planner/kernel_name.h"
#include "product/key.h"

extern const tg_embedded_file tg_builtin_tunings[];

enum { TG_BACKEND_NAME_SIZE = 16, TG_REVISION_SIZE = 65 };

/* What is known of an entry beyond its text. */
typedef enum tg_standing {
    TG_STANDING_OUTDATED, /* It was measured on other kernels than this library's. */
    TG_STANDING_CURRENT,
    TG_STANDING_BUILT_IN /* It came with these kernels, and holds for any driver. */
} tg_standing;

typedef struct tg_tuning_entry {
    char backend[TG_BACKEND_NAME_SIZE];
    char device[TG_NAME_SIZE];
    char driver[TG_DRIVER_SIZE];
    char revision[TG_REVISION_SIZE];

    tg_product_key key;
    bool aligned; /* It replaces the kernel for aligned inputs, rather than the fallback. */

    char kernel[TG_KERNEL_NAME_SIZE];
    double seconds; /* For people to read; 0 if unknown. */
    tg_standing standing;
} tg_tuning_entry;

struct tg_tuning {
    size_t count;
    tg_tuning_entry entries[];
};

/* With `count` zeroed entries. NULL when out of memory. */
tg_tuning *tg_tuning_allocate(size_t count);

/* An entry for the product at its max_m, with no revision or kernel yet. */
tg_tuning_entry tg_tuning_entry_for(const tg_profile *profile, const tg_product *product,
                                    bool aligned);

/* Whether it was measured on this device and driver, with this library's kernels, in a form that it
 * knows. */
bool tg_tuning_entry_holds(const tg_tuning_entry *entry, const tg_profile *profile);

/* Of the entries that hold and are for this product with an M from its min_m to `last_m`, the one
 * nearest to its max_m. NULL if there is none, or no tuning. */
const tg_tuning_entry *tg_tuning_find(const tg_tuning *tuning, const tg_profile *profile,
                                      const tg_product *product, int64_t last_m, bool aligned);

/* Asks the solvers for the entry's kernel at the product's max_m. If they refuse, as they do when
 * it passes the workspace limit, kernel->solver is NULL; only a lack of memory is a failure. */
tg_status tg_tuning_kernel(const tg_tuning_entry *entry, const tg_solver *const *solvers,
                           const tg_profile *profile, const tg_product *product, tg_kernel *kernel,
                           tg_error *error);

/* Leaves every entry outdated: the planner does not know the kernels' revision. */
tg_status tg_tuning_read(const char *json, size_t size, tg_tuning **tuning, tg_error *error);

/* The built-in entries that may be for this device; NULL if there are none. */
tg_status tg_tuning_built_in(const tg_profile *profile, tg_tuning **tuning, tg_error *error);

#endif
