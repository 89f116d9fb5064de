//! Contacts, joints, welds and wheels.

pub mod articulation;
pub mod breaking;
pub mod contact;
#[cfg(feature = "gpu")]
pub mod cross_checks;
pub mod gear;
pub mod hits;
pub mod joint;
pub mod link_hits;
pub mod load_sharing;
pub mod path;
pub mod penalty;
pub mod pulley;
pub mod ragdolls;
pub mod ropes;
pub mod spinning;
pub mod stiff_joints;
pub mod turning;
pub mod weld;
pub mod wheel;
