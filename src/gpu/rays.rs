//! Batches of rays against the state on the device.
