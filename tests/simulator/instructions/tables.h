/* Each file here implements one family of instructions and lists them in a table, which ends with
 * a row that has no name. To add an instruction, add its row and its executor. */
#ifndef TG_SIMULATOR_TABLES_H
#define TG_SIMULATOR_TABLES_H

#include "machine/machine.h"

extern const opcode integer_opcodes[], float_opcodes[], compare_opcodes[], convert_opcodes[],
    move_opcodes[], atomic_opcodes[], warp_opcodes[], control_opcodes[], mbarrier_opcodes[],
    copy_opcodes[], mma_opcodes[], wgmma_opcodes[];

#define INTEGERS " b16 b32 b64 u16 u32 u64 s16 s32 s64 "
#define BYTES " b8 u8 s8 "
#define FLOATS " f16 f16x2 bf16 bf16x2 f32 f64 "
#define SHARED_SPACES " shared shared::cta shared::cluster "
#define SCOPES " cta cluster gpu sys "

/* floating.c: sets the host's rounding mode to the instruction's, and back to nearest. */
void rounding_begin(const instruction *in);
void rounding_end(const instruction *in);

/* floating.c: one element in or out, with .ftz, and on the way out .sat, .relu and .satfinite. */
double float_input(const instruction *in, const type *t, uint64_t bits);
uint64_t float_output(const instruction *in, const type *t, double value);

#endif
