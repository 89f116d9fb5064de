//! Batches of rays on the device.
