// The call's arguments. They match tg_vulkan_arguments, and the host lays out the operands.

layout(constant_id = TG_ID_OPERAND_WORDS) const uint OPERAND_WORDS = 25;

layout(push_constant, std430) uniform Arguments
{
    uint m, n, k;
    uint split_count; // Workgroups that share each tile of D, along z.
    uint split_depth; // How much of K each of them sums; a multiple of TILE_K.
    float alpha, beta;
    uint operands[OPERAND_WORDS];
#ifdef CHECKED // In the tests; see scratch.glsl.
    layout(offset = TG_CHECKS_OFFSET) Address checks;
#endif
}
call;

// A grouped product does not split K.
#define group_count split_count
#define first_row_slot split_depth

// The words of `operands` at which one has its address and its stride; 0 for no stride.
// clang-format off
#define DECLARE_OPERAND(NAME) \
    layout(constant_id = TG_ID_ADDRESS_AT(TG_OPERAND_##NAME)) const uint NAME##_AT = 0; \
    layout(constant_id = TG_ID_STRIDE_AT(TG_OPERAND_##NAME)) const uint NAME##_STRIDE_AT = 0
// clang-format on
DECLARE_OPERAND(A);
DECLARE_OPERAND(B);
DECLARE_OPERAND(C);
DECLARE_OPERAND(D);
DECLARE_OPERAND(BIAS);
DECLARE_OPERAND(WORKSPACE);
DECLARE_OPERAND(A_SCALES);
DECLARE_OPERAND(B_SCALES);
DECLARE_OPERAND(B_ZEROS);
DECLARE_OPERAND(GROUP_OFFSETS);
DECLARE_OPERAND(A_ZEROS);
DECLARE_OPERAND(B_OFFSETS);
DECLARE_OPERAND(PRE_ACTIVATION);
DECLARE_OPERAND(BIAS_GRADIENT);

#define two_words_at(word) Address(call.operands[word], call.operands[word + 1])
#define address_of(NAME) two_words_at(NAME##_AT)

// Of a matrix: elements from line to line, and bytes from one batch or group to the next.
#define leading_dimension_of(NAME) call.operands[NAME##_AT + 2]
#define stride_of(NAME) (NAME##_STRIDE_AT != 0 ? two_words_at(NAME##_STRIDE_AT) : Address(0))

// Of scales, zeros or offsets: their rows from one batch or group to the next. Of the bias: its
// elements.
#define rows_of(NAME) (NAME##_STRIDE_AT != 0 ? call.operands[NAME##_STRIDE_AT] : 0)
