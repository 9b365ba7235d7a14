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

// The words of `operands` at which one has its address and its stride; 0 for no stride. `value` is
// its tg_operand.
// clang-format off
#define DECLARE_OPERAND(NAME, value) \
    layout(constant_id = TG_ID_ADDRESS_AT(value)) const uint NAME##_AT = 0; \
    layout(constant_id = TG_ID_STRIDE_AT(value)) const uint NAME##_STRIDE_AT = 0
// clang-format on
DECLARE_OPERAND(A, 0);
DECLARE_OPERAND(B, 1);
DECLARE_OPERAND(C, 2);
DECLARE_OPERAND(D, 3);
DECLARE_OPERAND(BIAS, 4);
DECLARE_OPERAND(WORKSPACE, 5);
DECLARE_OPERAND(A_SCALES, 6);
DECLARE_OPERAND(B_SCALES, 7);
DECLARE_OPERAND(B_ZEROS, 8);
DECLARE_OPERAND(GROUP_OFFSETS, 9);

#define two_words_at(word) Address(call.operands[word], call.operands[word + 1])
#define address_of(NAME) two_words_at(NAME##_AT)

// Of a matrix: elements from line to line, and bytes from one batch or group to the next.
#define leading_dimension_of(NAME) call.operands[NAME##_AT + 2]
#define stride_of(NAME) (NAME##_STRIDE_AT != 0 ? two_words_at(NAME##_STRIDE_AT) : Address(0))

// Of scales or zeros: their rows from one batch or group to the next.
#define rows_of(NAME) (NAME##_STRIDE_AT != 0 ? call.operands[NAME##_STRIDE_AT] : 0)
