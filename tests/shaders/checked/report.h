/* What the checked shaders report, a bit for each. Both C and GLSL include this file. */
#ifndef TG_TESTS_CHECKED_REPORT_H
#define TG_TESTS_CHECKED_REPORT_H

#define FAULT_MISALIGNED 1
#define FAULT_OUT_OF_RANGE 2
#define FAULT_READ_AFTER_WRITE 4
#define FAULT_WRITE_AFTER_READ 8
#define FAULT_WRITE_AFTER_WRITE 16
#define FAULT_READ_OF_NOTHING 32
#define FAULT_BAD_TENSOR 64
#define FAULT_HISTORY_FULL 128
#define FAULT_COUNT 8

#define CHECKED_SPANS 16
#define CHECKED_HISTORY_WORDS (16 << 20)

#endif
