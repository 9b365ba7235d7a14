/* A workload's product on the host, standing in for a correct device. */
#ifndef TG_TESTS_TOOLS_BENCH_HOST_PRODUCT_H
#define TG_TESTS_TOOLS_BENCH_HOST_PRODUCT_H

#include "bench/workload.h"

/* `recipe` must outlive it. */
workload filled_workload(const product_recipe *recipe, cli_shape shape);

/* Writes `rows` rows of D from `first_row` on, summing the first `terms` products of each element
 * in f32, or in s32 for unscaled integers. */
void host_product(const workload *work, int64_t first_row, int64_t rows, int64_t terms, void *d);

void store_element(const workload *work, void *d, int64_t index, double value);

#endif
