// As scene_camera and scene_shape in scene.h.
layout(push_constant) uniform push_constants
{
    vec3 eye, right, up, forward;
    vec3 centre;
    float radius;
    vec3 albedo;
    float gloss;
};
