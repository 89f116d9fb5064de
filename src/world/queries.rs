//! Queries against a world's colliders.
