//! Queries on the host.
