//! Compares the two versions of one record, a quantity at a time.

use super::tolerances::SHARE;
use super::{Amount, Deviation, Subject};
use crate::BodyHandle;
use bytemuck::Pod;

/// Two versions of a record, `[found, expected]`, and where to report their differences.
pub struct Records<'a, R> {
    pub subject: Subject,
    pub bodies: [Option<BodyHandle>; 2],
    pub records: [&'a R; 2],
    pub report: &'a mut dyn FnMut(Deviation),
}

impl<R> Records<'_, R> {
    fn note(&mut self, quantity: &'static str, amount: Amount) {
        (self.report)(Deviation { subject: self.subject, quantity, bodies: self.bodies, amount });
    }

    /// Compares a quantity that consists of floats, by Euclidean distance.
    pub fn near<T: Pod>(&mut self, quantity: &'static str, get: impl Fn(&R) -> T, tolerance: f32) {
        let values = self.records.map(get);
        let [found, expected] = values.each_ref().map(floats);
        let squares: f64 = found.iter().zip(expected).map(|(&a, &b)| (f64::from(a) - f64::from(b)).powi(2)).sum();
        if !squares.is_finite() {
            self.note(quantity, Amount::NotFinite);
        } else if squares > 0.0 {
            self.note(quantity, Amount::Apart { distance: squares.sqrt() as f32, tolerance });
        }
    }

    pub fn finite<T: Pod>(&mut self, quantity: &'static str, get: impl Fn(&R) -> T) {
        if !floats(&get(self.records[0])).iter().all(|it| it.is_finite()) {
            self.note(quantity, Amount::NotFinite);
        }
    }

    /// Compares a coefficient, with a relative tolerance.
    pub fn share(&mut self, quantity: &'static str, get: impl Fn(&R) -> f32) {
        self.near(quantity, &get, SHARE * get(self.records[1]).abs());
    }

    pub fn same(&mut self, quantity: &'static str, get: impl Fn(&R) -> u32) -> bool {
        let [found, expected] = self.records.map(get);
        if found != expected {
            self.note(quantity, Amount::Other { found, expected });
        }
        found == expected
    }
}

fn floats<T: Pod>(value: &T) -> &[f32] {
    bytemuck::cast_slice(bytemuck::bytes_of(value))
}
