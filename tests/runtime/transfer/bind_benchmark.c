/* Times tg_transfer_bind by the thread's CPU clock, so that other work on the machine does not
 * count. Each figure is the median of several rounds of calls into the shared library. */
#include <stdio.h>
#include <stdlib.h>
#include <tilegemm/transfer.h>
#include <time.h>

enum { ROUNDS = 15, CALLS = 200000 };

static double thread_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return ((double)now.tv_sec * 1e9) + (double)now.tv_nsec;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void check(tg_status status, const tg_error *error)
{
    if (status != TG_OK) {
        fprintf(stderr, "%s\n", error->message);
        exit(EXIT_FAILURE);
    }
}

static void measure(const char *name, const tg_transfer *transfer, tg_target target)
{
    tg_error error = TG_ERROR_INIT;
    tg_folded_transfer *folded = NULL;
    check(tg_transfer_fold(transfer, target, &folded, &error), &error);

    tg_transfer_values values = TG_TRANSFER_VALUES_INIT;
    values.shared_address = values.barrier_address = 1024;
    const int rank = (int)transfer->sizes.count;
    for (int i = 0; i < rank; i++) {
        values.sizes[i] = 64;
        values.strides[i] = INT64_C(1) << (6 * (rank - 1 - i));
        values.tile[i] = i == rank - 1 ? 64 : 3;
    }
    tg_lowering lowering = TG_LOWERING_INIT;
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        const double start = thread_nanoseconds();
        for (int call = 0; call < CALLS; call++) {
            values.address = (uint64_t)call * 256;
            values.sizes[0] = call + 1;
            check(tg_transfer_bind(folded, &values, &lowering, &error), &error);
        }
        times[round] = (thread_nanoseconds() - start) / CALLS;
    }
    tg_folded_transfer_destroy(folded);
    qsort(times, ROUNDS, sizeof times[0], compare_doubles);
    printf("%-8s %-48s %5.1f ns (%.1f to %.1f)\n", tg_target_name(target), name, times[ROUNDS / 2],
           times[0], times[ROUNDS - 1]);
}

int main(void)
{
    tg_transfer operand = TG_TRANSFER_INIT;
    operand.address = TG_OPEN_ADDRESS;
    operand.sizes = (tg_list){3, {TG_OPEN, TG_OPEN, TG_OPEN}};
    operand.strides = (tg_list){3, {TG_OPEN, TG_OPEN, 1}};
    operand.tile = (tg_list){3, {1, 128, 64}};

    tg_transfer everything = TG_TRANSFER_INIT;
    everything.address = everything.shared_address = everything.barrier_address = TG_OPEN_ADDRESS;
    everything.barrier_space = TG_MEMORY_SHARED;
    everything.sizes = (tg_list){5, {TG_OPEN, TG_OPEN, TG_OPEN, TG_OPEN, TG_OPEN}};
    everything.strides = everything.tile = everything.sizes;
    everything.flags = TG_TRANSFER_NESTED_STRIDES;

    /* With an open tile, steps and padding put divisions into the byte counts. */
    tg_transfer stepped = everything;
    stepped.steps = (tg_list){5, {2, 2, 2, 2, 1}};
    tg_transfer padded = everything;
    padded.padding = (tg_padding){32, 4};

    measure("rank 3; address, sizes and strides open", &operand, TG_TARGET_SM_90A);
    measure("rank 3; address, sizes and strides open", &operand, TG_TARGET_GFX1250);
    measure("rank 5; all 18 fields open, nested, with steps", &stepped, TG_TARGET_SM_90A);
    measure("rank 5; all 18 fields open, nested, with padding", &padded, TG_TARGET_GFX1250);
    return EXIT_SUCCESS;
}
