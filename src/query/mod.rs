//! Scene queries: ray casts, shape casts, overlaps and closest points. See `docs/queries.md` for the guide.
//!
//! ```
//! use tumble3d::query::{Filter, Ray};
//! use tumble3d::{Backend, BodyDesc, Shape, World};
//!
//! # fn main() -> tumble3d::Result<()> {
//! let mut world = World::on(&Backend::cpu());
//! let ground = world.add_body(BodyDesc::fixed(Shape::Plane))?;
//! let player = world.add_body(BodyDesc::dynamic(Shape::capsule(0.3, 0.6)).position([0.0, 2.0, 0.0]))?;
//!
//! let down = Ray::new([0.0, 2.0, 0.0], [0.0, -1.0, 0.0], 10.0);
//! let hit = world.query()?.cast_ray(down, &Filter::new().excluding([player]))?.unwrap();
//! assert_eq!((hit.collider.body, hit.distance), (ground, 2.0));
//! # Ok(()) }
//! ```
//!
//! | To | Use |
//! |---|---|
//! | ask about the world as it is | [`World::query`](crate::World::query), which gives a [`View`] |
//! | ask without waiting for the GPU | [`World::query_latest`](crate::World::query_latest) |
//! | cast many rays where the world runs | [`World::cast_rays`](crate::World::cast_rays) |
//! | do that in your encoder, for your shaders | `World::record_rays` |

#[cfg(feature = "gpu")]
mod answer;
#[cfg(feature = "gpu")]
mod batch;
mod convex;
mod epa;
mod filter;
pub(crate) mod gjk;
#[cfg(feature = "gpu")]
pub(crate) mod gpu;
mod hit;
pub(crate) mod index;
pub(crate) mod piece;
pub(crate) mod prediction;
pub(crate) mod ray;
mod sweep;
pub(crate) mod target;
mod view;

pub use filter::Filter;
pub(crate) use hit::Found;
pub use hit::{Hit, Overlap};
pub use ray::Ray;
pub(crate) use view::Names;
pub use view::View;
#[cfg(feature = "gpu")]
pub use {
    answer::{RayHit, WGSL},
    batch::{RayBatch, Rays},
};
