// Writes a row of the network's input, into the matrix that the including shader calls `features`.
void encode(uint row, vec3 position, vec3 normal)
{
    uint at = row * (FEATURE_COUNT / 2);
    features[at++] = packHalf2x16(position.xy * POSITION_SCALE);
    features[at++] = packHalf2x16(vec2(position.z, length(position)) * POSITION_SCALE);
    features[at++] = packHalf2x16(normal.xy);
    features[at++] = packHalf2x16(vec2(normal.z, dot(normal, vec3(SUN_DIRECTION))));
    for (int octave = 0; octave < OCTAVE_COUNT; octave++) {
        for (int axis = 0; axis < 3; axis++) {
            float angle = position[axis] * (1 << octave);
            features[at++] = packHalf2x16(vec2(sin(angle), cos(angle)));
        }
    }
}
