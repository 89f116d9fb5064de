// Copies a lasting buffer into its larger successor.
//
// Moves are numbered, and each happens once and in order, like jobs. So a host may drop its encoder, or submit it late,
// and no stale copy lands on newer state.

@compute @workgroup_size(WORKGROUP)
fn move_quads(thread: Thread) {
    let quad = index_of(thread);
    if status.moved + 1u == argument && quad < arrayLength(&given) {
        successor_mut[quad] = given[quad];
    }
}

@compute @workgroup_size(1)
fn end_move() {
    if status_mut.moved + 1u == argument {
        status_mut.moved = argument;
    }
}
