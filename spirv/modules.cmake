# The one list of SPIR-V modules. Each is compiled, validated, embedded and tested from its row here.
# Solvers find a module as "<shader>_<variant>", and learn which features it needs from its code.
#
# A variant that ends in _narrow differs only in taking a 16-bit C, D, bias or scale. Those are
# separate so that f32 and s32 products need no 16-bit storage. One that ends in _dequantising takes
# weights or fp8, which need 8-bit storage, and multiplies them as the type that it is named for.

#               shader   variant     macros
foreach(shader coopmat coopmat2)
  tilegemm_module(${shader} f16         INPUT_F16 HAS_16_BIT_ACCESS)
  tilegemm_module(${shader} bf16        INPUT_BF16 HAS_16_BIT_ACCESS)
  tilegemm_module(${shader} s8          INPUT_S8 HAS_16_BIT_ACCESS)
  tilegemm_module(${shader} u8          INPUT_U8 HAS_16_BIT_ACCESS)
endforeach()
tilegemm_module(coopmat  e4m3        INPUT_E4M3 HAS_16_BIT_ACCESS)
tilegemm_module(coopmat  e5m2        INPUT_E5M2 HAS_16_BIT_ACCESS)
tilegemm_module(coopmat  nv_f16      INPUT_F16 HAS_16_BIT_ACCESS NV_MATRICES)
tilegemm_module(coopmat2 f16_to_f16  INPUT_F16 HAS_16_BIT_ACCESS ROUNDS_TO_F16)

foreach(shader portable skinny)
  tilegemm_module(${shader} f16         INPUT_F16 HAS_16_BIT_ACCESS)
  tilegemm_module(${shader} bf16        INPUT_BF16 HAS_16_BIT_ACCESS)
  tilegemm_module(${shader} f32         INPUT_F32)
  tilegemm_module(${shader} f32_narrow  INPUT_F32 HAS_16_BIT_ACCESS)
  tilegemm_module(${shader} int8        INPUT_INT8)
  tilegemm_module(${shader} int8_narrow INPUT_INT8 HAS_16_BIT_ACCESS)
endforeach()

set(dequantising HAS_16_BIT_ACCESS DEQUANTISES)
tilegemm_module(coopmat  f16_dequantising    INPUT_F16 ${dequantising} HAS_F16_ARITHMETIC)
tilegemm_module(coopmat  nv_f16_dequantising INPUT_F16 ${dequantising} HAS_F16_ARITHMETIC NV_MATRICES)
tilegemm_module(portable f16_dequantising    INPUT_F16 ${dequantising})
tilegemm_module(skinny   f16_dequantising    INPUT_F16 ${dequantising})
foreach(shader coopmat portable skinny)
  tilegemm_module(${shader} bf16_dequantising INPUT_BF16 ${dequantising})
endforeach()

tilegemm_module(reduce   f32         INPUT_F32)
tilegemm_module(reduce   f32_narrow  INPUT_F32 HAS_16_BIT_ACCESS)
tilegemm_module(reduce   s32         INPUT_S32)
tilegemm_module(reduce   s32_narrow  INPUT_S32 HAS_16_BIT_ACCESS)
