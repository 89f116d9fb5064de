// Finds the islands by a lock-free union-find. Parents only decrease, so an island's root is its lowest slot in any
// thread order.
//
// It works in `published`, which is free before the prepare phase and after the bodies have moved. A job starts with
// zeros there.

// How far a body's parent is below its own slot. This word is `Spatial::weight`.
const PARENT_WORD = 3u;

fn word_at(body: u32, word: u32) -> u32 {
    return 8u * body + word;
}

fn word_of(body: u32, word: u32) -> u32 {
    return atomicLoad(&published_atomic[word_at(body, word)]);
}

fn parent_of(body: u32) -> u32 {
    return body - word_of(body, PARENT_WORD);
}

// Gives a body this parent, unless it has a lower one. Returns the one that it had.
fn lower_parent(body: u32, parent: u32) -> u32 {
    return body - atomicMax(&published_atomic[word_at(body, PARENT_WORD)], body - parent);
}

fn root_of(start: u32) -> u32 {
    var body = start;
    var parent = parent_of(body);
    while parent != body {
        let grandparent = parent_of(parent);
        if grandparent != parent {
            _ = lower_parent(body, grandparent);
        }
        body = parent;
        parent = grandparent;
    }
    return body;
}

fn join(pair: vec2u) {
    var ends = pair;
    while ends.x != ends.y {
        let roots = vec2u(root_of(ends.x), root_of(ends.y));
        let low = min(roots.x, roots.y);
        // If another thread has meanwhile given the higher root a parent, that parent must be joined too.
        let high = max(roots.x, roots.y);
        let old = lower_parent(high, low);
        ends = vec2u(select(old, low, old == high), low);
    }
}
