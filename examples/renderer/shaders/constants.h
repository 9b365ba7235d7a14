/* Read by both C and GLSL. Colours are linear, and y is up. */
#ifndef RENDERER_CONSTANTS_H
#define RENDERER_CONSTANTS_H

#define SUN_DIRECTION -0.8F, 0.6F, 0.0F /* Towards it; a unit vector. */
#define SUN_COLOUR 3.0F, 2.4F, 1.7F
#define BACKDROP_COLOUR 0.30F, 0.38F, 0.54F
#define GLOSS_EXPONENT 120.0F
#define EXPOSURE 0.9F

/* The floor is a disc that fades into the backdrop between these radii. */
#define FLOOR_SOLID_RADIUS 2.6F
#define FLOOR_RADIUS 5.5F

/* Each shape is drawn as a grid of this many quadrilaterals each way. */
#define GRID_SIDE 96
#define SHAPE_COUNT 9

#define WORKGROUP_SIDE 8
#define WORKGROUP_SIZE (WORKGROUP_SIDE * WORKGROUP_SIDE)

/* The network's input: four values for the position, four for the normal, and a sine and a cosine
 * of each coordinate in each octave. */
#define OCTAVE_COUNT 4
#define FEATURE_COUNT (8 + (6 * OCTAVE_COUNT))
#define POSITION_SCALE 0.25F

/* The compute passes' buffers. Their bindings follow those of the G-buffer's three images. */
#define BIND_ROW_RANGE 3
#define BIND_ROWS 4
#define BIND_FEATURES 5
#define BIND_LIGHT 6
#define BIND_PICTURE 7
#define BIND_SHAPES 8 /* From here on, only for training. */
#define BIND_SAMPLE_FEATURES 9
#define BIND_TRUE_LIGHT 10
#define BIND_GRADIENTS 11
#define BIND_MOMENTS 12
#define BIND_MASTERS 13
#define BIND_PARAMETERS 14
#define BINDING_COUNT 15

#endif
