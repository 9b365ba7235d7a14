# The one list of SPIR-V modules. Each is compiled, validated, embedded and tested from its row here.
# Solvers find a module as "<shader>_<variant>", and learn which features it needs from its code.
#
# A variant is the type that is multiplied, and then any of these:
#   _narrow        It takes a 16-bit C, D, bias or scale. These are separate so that f32 and s32
#                  products need no 16-bit storage.
#   _dequantising  It takes weights or narrower floats, and needs 8-bit storage.
#   _f16_sums      Its matrices sum in f16.
#   _network       It runs a network's layers.
#   _whole         It stores a D of its own 16-bit type as one matrix.

set(f16  INPUT_F16 HAS_16_BIT_ACCESS)
set(bf16 INPUT_BF16 HAS_16_BIT_ACCESS)

# Adds a module for 16-bit floats, and its dequantising twin.
macro(tilegemm_module_pair shader type suffix)
  tilegemm_module(${shader} ${type}${suffix}              ${ARGN})
  tilegemm_module(${shader} ${type}_dequantising${suffix} ${ARGN} DEQUANTISES)
endmacro()

# HAS_F16_ARITHMETIC matters only where weights are dequantised into shared memory.
foreach(shader coopmat coopmat2)
  tilegemm_module_pair(${shader} f16  ""        ${f16} HAS_F16_ARITHMETIC)
  tilegemm_module_pair(${shader} f16  _f16_sums ${f16} HAS_F16_ARITHMETIC F16_SUMS)
  tilegemm_module_pair(${shader} bf16 ""        ${bf16})
  tilegemm_module(${shader} s8 INPUT_S8 HAS_16_BIT_ACCESS)
  tilegemm_module(${shader} u8 INPUT_U8 HAS_16_BIT_ACCESS)
endforeach()
tilegemm_module(coopmat e4m3 INPUT_E4M3 HAS_16_BIT_ACCESS)
tilegemm_module(coopmat e5m2 INPUT_E5M2 HAS_16_BIT_ACCESS)
tilegemm_module_pair(coopmat  nv_f16 ""              ${f16} HAS_F16_ARITHMETIC NV_MATRICES)
tilegemm_module_pair(coopmat2 f16    _whole          ${f16} ROUNDS_TO_F16)
tilegemm_module_pair(coopmat2 f16    _f16_sums_whole ${f16} ROUNDS_TO_F16 F16_SUMS)
tilegemm_module_pair(coopmat2 bf16   _whole          ${bf16} ROUNDS_TO_BF16)

foreach(shader portable skinny)
  tilegemm_module_pair(${shader} f16     "" ${f16})
  tilegemm_module_pair(${shader} bf16    "" ${bf16})
  tilegemm_module_pair(${shader} dot_f16 "" ${f16} HAS_F16_ARITHMETIC F16_DOTS)
  tilegemm_module(${shader} f32         INPUT_F32)
  tilegemm_module(${shader} f32_narrow  INPUT_F32 HAS_16_BIT_ACCESS)
  tilegemm_module(${shader} f32_dequantising INPUT_F32 HAS_16_BIT_ACCESS DEQUANTISES)
  tilegemm_module(${shader} int8        INPUT_INT8)
  tilegemm_module(${shader} int8_narrow INPUT_INT8 HAS_16_BIT_ACCESS)
endforeach()
tilegemm_module(portable int8_quantising INPUT_INT8 HAS_16_BIT_ACCESS QUANTISES)

tilegemm_module(coopmat  f16_network  ${f16} NETWORK)
tilegemm_module(coopmat  bf16_network ${bf16} NETWORK)
tilegemm_module(portable f32_network  INPUT_F32 HAS_16_BIT_ACCESS DEQUANTISES NETWORK)

tilegemm_module(column_sums f32 INPUT_F32)

tilegemm_module(reduce f32        INPUT_F32)
tilegemm_module(reduce f32_narrow INPUT_F32 HAS_16_BIT_ACCESS)
tilegemm_module(reduce s32        INPUT_S32)
tilegemm_module(reduce s32_narrow INPUT_S32 HAS_16_BIT_ACCESS)

tilegemm_module(routing f32         INPUT_F32)
tilegemm_module(routing f32_narrow  INPUT_F32 HAS_16_BIT_ACCESS)
tilegemm_module(routing int8_narrow INPUT_INT8 HAS_16_BIT_ACCESS STORES_BYTES)
