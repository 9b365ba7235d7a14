/* Printing a lowered transfer. */
#ifndef TILEGEMM_TRANSFER_DESCRIBE_H
#define TILEGEMM_TRANSFER_DESCRIBE_H

#include "transfer/image.h"

typedef struct transfer_outcome {
    tg_target target;
    tg_lowering lowering;
    tg_ptx_form form;     /* Empty for TDM. */
    transfer_image image; /* Empty unless it was asked for. */
} transfer_outcome;

json_t *transfer_as_json(const transfer_outcome *outcome);
void transfer_print_text(const transfer_outcome *outcome);

#endif
