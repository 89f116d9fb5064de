//! A Bevy plugin for the [tumble3d] rigid-body engine.
//!
//! ```
//! use bevy::prelude::*;
//! use bevy_tumble3d::prelude::*;
//!
//! let mut app = App::new();
//! app.add_plugins((MinimalPlugins, PhysicsPlugins::default()));
//! app.world_mut().spawn((RigidBody::Static, Collider::cuboid(50.0, 1.0, 50.0)));
//! app.world_mut().spawn((RigidBody::Dynamic, Collider::sphere(0.5), Transform::from_xyz(0.0, 4.0, 0.0)));
//! app.update();
//! ```
//!
//! Units are SI. A bad value is refused with an error in the log that names its entity.

mod backend;
mod body;
mod character;
mod collider;
#[cfg(feature = "mesh")]
mod constructor;
#[cfg(feature = "debug")]
mod debug;
mod events;
mod forces;
mod interpolation;
mod joint;
#[cfg(feature = "picking")]
mod picking;
mod plugin;
mod probe;
#[cfg(feature = "render")]
mod render;
mod scaling;
mod settings;
mod spatial_query;
mod spring_bones;
mod swarm;
mod sync;
mod vehicle;
mod world;

pub use prelude::*;
pub use tumble3d;

/// Every public type of the plugin.
pub mod prelude {
    pub use crate::backend::{PhysicsBackend, PhysicsDevice, PoseReadback};
    pub use crate::body::*;
    pub use crate::character::{CharacterController, CharacterInput, CharacterStatus};
    pub use crate::collider::*;
    #[cfg(feature = "mesh")]
    pub use crate::constructor::{ColliderConstructor, ColliderConstructorHierarchy, MeshColliderError};
    #[cfg(feature = "debug")]
    pub use crate::debug::{PhysicsDebug, PhysicsDebugPlugin, PhysicsGizmos};
    pub use crate::events::{CollidingEntities, CollisionEnd, CollisionEventsEnabled, CollisionStart, ContactData};
    pub use crate::forces::{ConstantForce, ConstantTorque, Forces};
    pub use crate::interpolation::{Interpolation, NoTransformInterpolation, TransformInterpolation};
    pub use crate::joint::{Joint, JointBreak, JointDisabled};
    #[cfg(feature = "picking")]
    pub use crate::picking::{PhysicsPickingFilter, PhysicsPickingPlugin};
    pub use crate::plugin::{PhysicsPlugins, PhysicsSystems};
    #[cfg(feature = "render")]
    pub use crate::render::SwarmVisual;
    pub use crate::settings::{Gravity, Physics, PhysicsTime, SubstepCount};
    pub use crate::spatial_query::{QueryHit, SpatialQuery, SpatialQueryFilter};
    pub use crate::spring_bones::{SpringBone, SpringBoneCollider};
    pub use crate::swarm::{Swarm, SwarmBody};
    pub use crate::vehicle::{VehicleInput, Wheel, WheelStatus};
    pub use crate::world::PhysicsWorld;
    pub use tumble3d::{BodyHandle, ForceVolume, JointAxis, JointDesc, Limit, Motor, Spring, Tyre, WheelDesc};
}
