// One ray against one collider.

// The first hit of a unit-direction ray on a collider within `reach`, with a unit normal in world space. The CPU
// version is `Target::cast_ray` in `src/query/target.rs`.
fn ray_against(ray: RayLine, collider: Collider, pose: Pose, reach: f32) -> RayTouch {
    let rotation = normalize(compose(pose.rotation, collider.rotation));
    let offset = rounded(ray.origin - pose.position) - rotate(pose.rotation, collider.position);
    let line = RayLine(rotate(conjugate(rotation), offset), rotate(conjugate(rotation), ray.direction));
    var touch: RayTouch;
    if !has_triangles(collider.shape) {
        let span = span_solid(line, collider);
        if span.enter > min(span.leave, reach) || span.leave <= 0.0 {
            return NO_TOUCH;
        }
        touch = RayTouch(select(span.enter, RAY_FROM_INSIDE, span.enter < 0.0), span.normal, NONE, 0u);
    } else {
        if collider.shape == MESH {
            touch = touch_mesh(line, collider.data, reach);
        } else {
            touch = touch_heightfield(line, collider.data, collider.half, reach);
        }
        if touch.triangle == NONE {
            return NO_TOUCH;
        }
    }
    if touch.distance < 0.0 || square(touch.normal) < TINY {
        return RayTouch(touch.distance, -ray.direction, touch.triangle, touch.part);
    }
    return RayTouch(touch.distance, normalize(rotate(rotation, touch.normal)), touch.triangle, touch.part);
}
