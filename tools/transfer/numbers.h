/* Option values that are numbers, in decimal or hexadecimal. Their ranges are left to the verifier,
 * which names the rule. */
#ifndef TILEGEMM_TRANSFER_NUMBERS_H
#define TILEGEMM_TRANSFER_NUMBERS_H

#include "cli/options.h"

#include <tilegemm/transfer.h>

cli_parser transfer_parse_bits;      /* uint64_t: an address or a mask */
cli_parser transfer_parse_list;      /* tg_list; the count may exceed what it holds */
cli_parser transfer_parse_padding;   /* tg_padding */
cli_parser transfer_parse_iteration; /* tg_iteration */

#endif
