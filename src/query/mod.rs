//! Rays, shape casts, overlaps and nearest points.
