// Copies a lasting buffer into its larger replacement.
//
// Moves are numbered, and each happens once and in order, like jobs. So even if a host drops its encoder or submits it
// late, no stale copy overwrites newer state.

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
