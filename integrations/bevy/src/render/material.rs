//! `StandardMaterial`, with vertex shaders that place each copy of a mesh at a member of a swarm.

use bevy::asset::embedded_asset;
use bevy::pbr::{ExtendedMaterial, MaterialExtension};
use bevy::prelude::*;
use bevy::render::render_resource::{AsBindGroup, Buffer};
use bevy::shader::{ShaderRef, load_shader_library};

pub type SwarmMaterial = ExtendedMaterial<StandardMaterial, SwarmExtension>;

#[derive(Asset, AsBindGroup, TypePath, Clone)]
pub struct SwarmExtension {
    /// See `member.wesl`.
    #[storage(100, read_only, buffer, visibility(vertex))]
    pub placements: Buffer,
}

const PREPASS: &str = "embedded://bevy_tumble3d/render/prepass.wesl";

impl MaterialExtension for SwarmExtension {
    fn vertex_shader() -> ShaderRef {
        "embedded://bevy_tumble3d/render/forward.wesl".into()
    }

    fn prepass_vertex_shader() -> ShaderRef {
        PREPASS.into()
    }

    fn deferred_vertex_shader() -> ShaderRef {
        PREPASS.into()
    }
}

pub fn plugin(app: &mut App) {
    load_shader_library!(app, "member.wesl");
    embedded_asset!(app, "forward.wesl");
    embedded_asset!(app, "prepass.wesl");
    app.add_plugins(MaterialPlugin::<SwarmMaterial>::default());
}
