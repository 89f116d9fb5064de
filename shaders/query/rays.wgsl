// Casts a batch of rays, one per thread, against the static BVH and then the BVH of moving colliders.

fn is_excluded(body: u32) -> bool {
    var span = vec2u(0u, args.excluded);
    while span.x < span.y {
        span = halved(span, excluded_bodies[middle_of(span)] < body);
    }
    return span.x < args.excluded && excluded_bodies[span.x] == body;
}

fn passes(collider: Collider) -> bool {
    return (collider.layers & args.mask) != 0u
        && ((args.kinds >> collider.kind) & 1u) != 0u
        && (collider.flags & args.skipped_flags) == 0u
        && !is_excluded(collider.body);
}

// Reads a ray, normalizes it and clamps its length. The length is negative if `Ray::checked` would refuse the ray.
fn read_ray(index: u32) -> Ray {
    let first = given[2u * index];
    let second = given[2u * index + 1u];
    let infinity = 0x7f800000u;
    let length_bits = first.w & 0x7fffffffu;
    let valid = all(is_within(first, MAX_COORDINATE).xyz & is_within(second, RAY_MAX_DIRECTION).xyz)
        && !all(is_within(second, 1.0 / RAY_MAX_DIRECTION).xyz)
        && (first.w <= infinity || length_bits == 0u);
    if !valid {
        return Ray(vec3f(), -1.0, RAY_UP, NONE);
    }
    let reach = bitcast<f32>(min(length_bits, bitcast<u32>(RAY_MAX_DISTANCE)));
    return Ray(bitcast<vec3f>(first.xyz), reach, normalize(bitcast<vec3f>(second.xyz)), second.w);
}

struct RayBest {
    hit: PieceHit,
    // `NONE` for a miss.
    slot: u32,
}

// One loop serves both BVHs, so that the shape tests are inlined once. Ties go to the lower slot, as on the CPU.
//
// A static BVH that was never written reads as eight leaves of collider 0, which are tested like any other.
fn closest_hit(ray: Ray) -> RayBest {
    let line = RayLine(ray.origin, ray.direction);
    let probe = probe_along(line);
    var best = RayBest(PieceHit(ray.max_distance, vec3f(), NONE, 0u), NONE);
    var in_statics = (args.kinds & (1u << STATIC)) != 0u;
    var index = 0u;
    while index != NONE {
        var box: Bounds;
        if in_statics {
            box = statics[index];
        } else {
            box = tree[index];
        }
        let reach = max(best.hit.distance, 0.0);
        if enters_box(probe, box.low, box.high, reach) {
            if box.collider == NONE {
                index = (index + 1u) * TREE_WIDTH;
                continue;
            }
            let collider = colliders[box.collider];
            if collider.body != ray.ignored_slot && passes(collider) {
                let hit = ray_against(line, collider, poses[collider.body], reach);
                let nearer = hit.distance < best.hit.distance
                    || (hit.distance == best.hit.distance && box.collider < best.slot);
                if nearer && (hit.distance >= 0.0 || args.skips_inside == 0u) {
                    best = RayBest(hit, box.collider);
                }
            }
        }
        index = place_after(index);
        if index == NONE && in_statics && args.kinds > (1u << STATIC) {
            in_statics = false;
            index = 0u;
        }
    }
    return best;
}

fn answer(index: u32) -> RayHit {
    var hit: RayHit;
    // An encoder submitted out of order may bind buffers that the state has not yet moved to, or has already left.
    if status.moved != args.moved {
        return hit;
    }
    let ray = read_ray(index);
    if ray.max_distance < 0.0 {
        hit.flags = RAY_INVALID;
        return hit;
    }
    let best = closest_hit(ray);
    hit.distance = max(best.hit.distance, 0.0);
    hit.point = ray.origin + ray.direction * hit.distance;
    hit.normal = best.hit.normal;
    hit.flags = RAY_ANSWERED;
    hit.body = NONE;
    hit.triangle = best.hit.triangle;
    hit.step = status.steps;
    if best.slot != NONE {
        hit.flags |= RAY_HIT | select(0u, RAY_INSIDE, best.hit.distance < 0.0);
        hit.body = colliders[best.slot].body;
        hit.layers = colliders[best.slot].layers;
        hit.key = vec2u(best.slot, colliders[best.slot].revision);
    }
    return hit;
}

@compute @workgroup_size(WORKGROUP)
fn cast_rays(thread: Thread) {
    let index = index_of(thread);
    if index < args.rays {
        ray_hits_mut[index] = answer(index);
    }
}
