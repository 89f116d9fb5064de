// One ray against one collider.

// The first hit of a unit-direction ray on a collider within `reach`, with a unit normal in world space. The CPU
// version is `Target::cast_ray` in `src/query/target.rs`.
fn ray_against(ray: RayLine, collider: Collider, pose: Pose, reach: f32) -> PieceHit {
    let rotation = normalize(compose(pose.rotation, collider.rotation));
    let offset = span_between(pose, rotate(pose.rotation, collider.position), Pose(), ray.origin);
    let line = RayLine(rotate(conjugate(rotation), offset), rotate(conjugate(rotation), ray.direction));
    var hit: PieceHit;
    if !has_triangles(collider.shape) {
        let span = span_solid(line, collider);
        if span.enter > min(span.leave, reach) || span.leave <= 0.0 {
            return RAY_MISS;
        }
        hit = PieceHit(select(span.enter, RAY_FROM_INSIDE, span.enter < 0.0), span.normal, NONE, 0u);
    } else {
        if collider.shape == MESH {
            hit = ray_mesh(line, collider.data, reach);
        } else {
            hit = ray_heightfield(line, collider.data, collider.half, reach);
        }
        if hit.triangle == NONE {
            return RAY_MISS;
        }
    }
    if hit.distance < 0.0 || square(hit.normal) < TINY {
        return PieceHit(hit.distance, -ray.direction, hit.triangle, hit.part);
    }
    return PieceHit(hit.distance, normalize(rotate(rotation, hit.normal)), hit.triangle, hit.part);
}
