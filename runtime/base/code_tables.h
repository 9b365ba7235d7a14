/* The values that the codes of iq4 and nf4 stand for. C, CUDA and GLSL all include this file. */
#ifndef TG_BASE_CODE_TABLES_H
#define TG_BASE_CODE_TABLES_H

#define TG_TABLE_VALUES 16

#define TG_IQ4_VALUES -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113

/* Quantiles of the normal distribution, from the QLoRA paper (arXiv 2305.14314, appendix E). */
#define TG_NF4_VALUES                                                                              \
    -1.0F, -0.6961928009986877F, -0.5250730514526367F, -0.39491748809814453F,                      \
        -0.28444138169288635F, -0.18477343022823334F, -0.09105003625154495F, 0.0F,                 \
        0.07958029955625534F, 0.16093020141124725F, 0.24611230194568634F, 0.33791524171829224F,    \
        0.44070982933044434F, 0.5626170039176941F, 0.7229568362236023F, 1.0F

#endif
