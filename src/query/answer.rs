//! The record that a batch writes for each ray.

use super::{Filter, Found, Ray, View};
use crate::shape::rays::INSIDE;
use crate::state::{Model, NONE};
use bytemuck::Zeroable;
use glam::Vec3;

/// WGSL for your own shaders: the structs `Ray` and `RayHit`, and their flags. The layouts are stable.
///
/// It declares no binding, and no name that [`render::WGSL`](crate::render::WGSL) has. Put it in front of your source.
///
/// ```wgsl
#[doc = include_str!("../../shaders/public/query.wgsl")]
/// ```
pub const WGSL: &str = include_str!("../../shaders/public/query.wgsl");

/// The result of one ray of a [`RayBatch`](super::RayBatch). Its 64 bytes have the same layout in [`WGSL`].
///
/// [`World::resolve_hit`](crate::World::resolve_hit) converts it to a [`Hit`](super::Hit).
#[repr(C)]
#[derive(Debug, Clone, Copy, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[non_exhaustive]
pub struct RayHit {
    /// The hit point, in world space. For a miss, the ray's end.
    pub point: Vec3,
    /// The distance from the ray's origin to the point, m.
    pub distance: f32,
    /// As in a [`Hit`](super::Hit). Zero for a miss.
    pub normal: Vec3,
    /// The flag constants below. More bits may be added.
    pub flags: u32,
    /// The body's [slot](crate::BodyHandle::slot), which indexes the pose and force buffers. `u32::MAX` for a miss.
    pub body: u32,
    /// As in a [`Hit`](super::Hit), with `u32::MAX` for none.
    pub triangle: u32,
    /// The number of steps taken to reach the state that the ray saw. It wraps round.
    pub step: u32,
    /// The collider's [layers](crate::ColliderDesc::layers).
    pub layers: u32,
    /// The slot and revision of the collider piece, for `World::resolve_hit`.
    key: [u32; 2],
    reserved: [u32; 2],
}

impl RayHit {
    /// The ray was cast. Without this flag, only `flags` is valid.
    pub const ANSWERED: u32 = 1;
    /// The ray hit something.
    pub const HIT: u32 = 2;
    /// The ray started inside the collider that it hit.
    pub const INSIDE: u32 = 4;
    /// The ray was not cast, as it failed the validation that the host applies.
    pub const INVALID: u32 = 8;

    /// Whether it has the flag [`HIT`](Self::HIT).
    pub fn is_hit(&self) -> bool {
        self.flags & Self::HIT != 0
    }

    /// The GPU version is `answer` in `shaders/query/rays.wgsl`.
    pub(crate) fn answer(view: &View<'_>, ray: &Ray, filter: &Filter<'_>) -> Self {
        let Ok(ray) = ray.checked() else { return Self { flags: Self::INVALID, ..Self::zeroed() } };
        let answered = Self { flags: Self::ANSWERED, step: view.step() as u32, ..Self::zeroed() };
        let Some(Found { slot, triangle, distance, point, normal }) = view.closest_hit(&ray, filter) else {
            let (point, distance) = (ray.at(ray.max_distance), ray.max_distance);
            return Self { point, distance, body: NONE, triangle: NONE, ..answered };
        };
        let collider = &view.model.colliders[slot as usize];
        let flags = Self::ANSWERED | Self::HIT | if distance < 0.0 { Self::INSIDE } else { 0 };
        let (body, layers, key) = (collider.body, collider.layers, [slot, collider.revision]);
        Self { point, distance: distance.max(0.0), normal, flags, body, triangle, layers, key, ..answered }
    }

    pub(crate) fn found(&self, model: &Model) -> Option<Found> {
        let Self { point, normal, triangle, key: [slot, revision], .. } = *self;
        let distance = if self.flags & Self::INSIDE == 0 { self.distance } else { INSIDE };
        let current = self.is_hit() && model.colliders.get(slot as usize)?.revision == revision;
        current.then_some(Found { slot, triangle, distance, point, normal })
    }
}
