// A network's layers, each of which is a turn through the kernel's own main loop. A workgroup takes
// its tile's rows through them all. The first reads A as any product does, and each leaves its
// results resident in scratch memory, as the next one's A. The last ends in the usual epilogue.
//
// The first layer, the middle ones and the last have three copies of the loop. In each, whatever
// is the same for all its layers is a constant.

layout(constant_id = TG_ID_HIDDEN_COUNT) const uint HIDDEN_COUNT = 1;
layout(constant_id = TG_ID_HIDDEN_ACTIVATIONS) const uint HIDDEN_ACTIVATIONS = 0;
// The inputs, and then each layer's outputs.
layout(constant_id = TG_ID_WIDTHS_0) const uint WIDTHS_0 = 0x101010;
layout(constant_id = TG_ID_WIDTHS_1) const uint WIDTHS_1 = 0;
layout(constant_id = TG_ID_WIDTHS_2) const uint WIDTHS_2 = 0;
layout(constant_id = TG_ID_RESIDENT_PITCH) const uint RESIDENT_PITCH = 16; // Words.

const uint STORED_BYTES = 2; // Of a weight.

struct Layer {
    uint inputs, outputs;
    uint activation;
    uint most_outputs; // A constant.
    bool is_hidden;
};

uint width_at(const uint index)
{
    const uint word = uvec3(WIDTHS_0, WIDTHS_1, WIDTHS_2)[index / WORD_BYTES];
    return bitfieldExtract(word, int(index % WORD_BYTES * BYTE_BITS), int(BYTE_BITS));
}

Layer layer_at(const uint number)
{
    const uint activation =
        bitfieldExtract(HIDDEN_ACTIVATIONS, int(number * TG_ACTIVATION_BITS), TG_ACTIVATION_BITS);
    return Layer(width_at(number), width_at(number + 1), activation, width_at(number + 1),
                 number < HIDDEN_COUNT);
}

// The same for a number that is not a constant.
Layer middle_layer_at(const uint number)
{
    const Layer first = layer_at(1);
    bool widths_differ = false, activations_differ = false;
    uint most_outputs = 0;
    [[unroll]] for (uint each = 1; each < HIDDEN_COUNT; each++) {
        const Layer other = layer_at(each);
        widths_differ =
            widths_differ || other.inputs != first.inputs || other.outputs != first.outputs;
        activations_differ = activations_differ || other.activation != first.activation;
        most_outputs = max(most_outputs, other.outputs);
    }
    const Layer own = layer_at(number);
    return Layer(widths_differ ? own.inputs : first.inputs,
                 widths_differ ? own.outputs : first.outputs,
                 activations_differ ? own.activation : first.activation, most_outputs, true);
}

uint round_up(const uint value, const uint multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

uint column_elements(const Layer layer)
{
    return round_up(layer.inputs, VECTOR_BYTES / STORED_BYTES);
}

// B as a layer's weights, in the narrowest tile that holds them with whole granules in each part.
Operand weights_in_granules(Operand b, const Layer layer, const uint granule)
{
    b.leading_dimension = column_elements(layer);
    b.lines_left = layer.outputs;
    b.tile_lines = round_up(layer.most_outputs, granule * OWNERS_N);
    b.part_lines = b.tile_lines / OWNERS_N;
    return b;
}

// Columns past the layer's repeat its last.
float hidden_bias(const Layer layer, const uint column)
{
    if (BIAS_TYPE == TG_TYPE_NONE) {
        return 0.0;
    }
    const Address at = address_in(matrix_bias(), 0, min(column, layer.outputs - 1));
    return decode(BIAS_TYPE, load(at, type_bytes(BIAS_TYPE)).x);
}

// Rounded to A's type.
float hidden_value(const Layer layer, const float sum, const float bias)
{
    precise const float x = BIAS_TYPE != TG_TYPE_NONE ? sum + bias : sum;
    const float y = activate(layer.activation, x);
    return A_TYPE == TG_TYPE_F16 ? nearest_f16(y) : decode(TG_TYPE_BF16, to_bf16(y));
}

// The kernel has these three. The whole workgroup calls the last two, after which none of
// it still reads the layer's inputs.
Operand weights_of(Operand b, const Layer layer);
void multiply_layer(const Operand a, const Operand b, const uint inputs);
void run_hidden_layer(const Operand a, const Operand b, const Layer layer);

Operand resident(Operand a)
{
    a.origin = RESIDENT;
    a.pitch = RESIDENT_PITCH;
    a.run = VECTOR_BYTES / ELEMENT_BYTES;
    a.fetches = 0;
    return a;
}

void take_hidden_layer(const Operand a, inout Operand b, const Layer layer)
{
    run_hidden_layer(a, weights_of(b, layer), layer);
    b.start = add(b.start, layer.outputs * column_elements(layer) * STORED_BYTES);
    first_bias += layer.outputs;
}

// Leaves the last layer's sums in the accumulators.
void run_network(const Operand a, Operand b)
{
    take_hidden_layer(a, b, layer_at(0));
    if (HIDDEN_COUNT > 1) {
        uint number = 1;
        [[dont_unroll]] do {
            take_hidden_layer(resident(a), b, middle_layer_at(number));
        } while (++number < HIDDEN_COUNT);
    }
    const Layer last = layer_at(HIDDEN_COUNT);
    multiply_layer(resident(a), weights_of(b, last), last.inputs);
}
