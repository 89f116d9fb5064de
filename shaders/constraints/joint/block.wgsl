// A block solver for a joint's six rows. The CPU version, `src/cpu/constraints/joint/block.rs`, gives the reasons.

// Velocities or impulses on the three linear rows and the three angular rows.
alias Six = mat2x3f;

fn pivot(left: f32, whole: f32, floor: f32) -> f32 {
    let least = max(whole, floor) * MIN_PIVOT;
    let kept = select(select(0.0, left, left > least), max(left, least), floor == 0.0);
    return select(0.0, 1.0 / max(kept, TINY), kept > TINY);
}

// The `L·D·Lᵀ` factors of a symmetric 3 x 3 matrix, restricted to some of its rows.
struct Factor {
    lower: vec3f,
    pivots: vec3f,
}

fn factor(m: Symmetric, whole: vec3f, counted: vec3f, floor: f32) -> Factor {
    let first = pivot(m.diagonal.x, whole.x, floor) * counted.x;
    let column = m.off.zy * first;
    let second = pivot(m.diagonal.y - column.x * m.off.z, whole.y, floor) * counted.y;
    let across = m.off.x - column.x * m.off.y;
    let third = pivot(m.diagonal.z - column.y * m.off.y - across * second * across, whole.z, floor) * counted.z;
    return Factor(vec3f(column, across * second), vec3f(first, second, third));
}

fn solve_factor(f: Factor, wanted: vec3f) -> vec3f {
    let middle = wanted.y - f.lower.x * wanted.x;
    let z = (wanted.z - f.lower.y * wanted.x - f.lower.z * middle) * f.pivots.z;
    let y = middle * f.pivots.y - f.lower.z * z;
    return vec3f(wanted.x * f.pivots.x - f.lower.x * y - f.lower.y * z, y, z);
}

struct Block {
    lengths: Symmetric,
    // The linear rows' response to an impulse on each angular row.
    across: mat3x3f,
    angles: Symmetric,
}

struct Locks {
    lengths: Factor,
    angles: Factor,
    // The impulse that the locked linear rows absorb from a unit impulse on each angular row.
    taken: mat3x3f,
    floors: vec2f,
}

fn block_times(block: Block, impulse: Six) -> Six {
    return Six(
        times(block.lengths, impulse[0]) + block.across * impulse[1],
        times(block.angles, impulse[1]) + impulse[0] * block.across,
    );
}

// Factors the locked rows. `bits` is the joint's `rows`.
fn lock(block: Block, bits: u32, floor: f32) -> Locks {
    let first = factor(block.lengths, block.lengths.diagonal, 1.0 - free_axes(bits >> LOCKED), floor);
    let across = block.across;
    let taken = mat3x3f(solve_factor(first, across[0]), solve_factor(first, across[1]), solve_factor(first, across[2]));
    let lost = upper(transpose(across) * taken);
    let left = Symmetric(block.angles.diagonal - lost.diagonal, block.angles.off - lost.off);
    let floors = vec2f(floor, select(0.0, dot(block.angles.diagonal, vec3f(1.0)), floor > 0.0));
    let second = factor(left, block.angles.diagonal, 1.0 - free_axes(bits >> (LOCKED + 4u)), floors.y);
    return Locks(first, second, taken, floors);
}

// The impulses on the locked rows that would give them these velocities.
fn solve_locks(locks: Locks, rates: Six) -> Six {
    let turn = solve_factor(locks.angles, rates[1] - rates[0] * locks.taken);
    return Six(solve_factor(locks.lengths, rates[0]) - locks.taken * turn, turn);
}
