//! What shapes are made from.
