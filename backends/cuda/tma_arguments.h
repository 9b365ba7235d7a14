/* From a checked launch to what a TMA kernel is told. */
#ifndef TG_CUDA_TMA_ARGUMENTS_H
#define TG_CUDA_TMA_ARGUMENTS_H

#include "cuda/device.h"

/* Fills in all but `call`, which it reads. */
tg_status tg_tma_arguments_complete(const tg_launch *launch, tg_tma_arguments *arguments,
                                    tg_error *error);

/* Whether the maps of A and B can step from each of the launch's batches or groups to the next. */
bool tg_tma_spans_batches(const tg_launch *launch);

#endif
