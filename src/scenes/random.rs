//! A linear congruential generator, so that the layouts depend on no other crate.

use crate::portable::rotation_by;
use crate::snapshot::{Reader, Stored, Writer};
use glam::{Quat, Vec3};

#[derive(Debug, Clone)]
pub struct Random(u64);

impl Stored for Random {
    fn put(&self, writer: &mut Writer) {
        writer.put(&self.0);
    }

    fn get(reader: &mut Reader<'_>) -> crate::Result<Self> {
        reader.get().map(Self)
    }
}

impl Default for Random {
    fn default() -> Self {
        Self(1)
    }
}

impl Random {
    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        low + (high - low) * ((self.0 >> 40) as f32 / (1 << 24) as f32)
    }

    pub fn vector(&mut self, low: f32, high: f32) -> Vec3 {
        Vec3::from([(); 3].map(|()| self.between(low, high)))
    }

    pub fn rotation(&mut self) -> Quat {
        rotation_by(self.vector(-2.0, 2.0).into()).as_quat()
    }
}
