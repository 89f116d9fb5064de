//! Draws a swarm as a few child entities, each with a mesh that holds thousands of copies. They are ordinary meshes to Bevy,
//! so they take part in every pass.

use super::material::{SwarmExtension, SwarmMaterial};
use super::placement::{Placer, SwarmBuffers};
use crate::sync::log_error;
use crate::{PhysicsWorld, Swarm};
use bevy::asset::RenderAssetUsages;
use bevy::camera::visibility::{NoFrustumCulling, RenderLayers};
use bevy::ecs::{entity::EntityHashMap, system::SystemParam};
use bevy::light::{NotShadowCaster, NotShadowReceiver};
use bevy::mesh::{Indices, MeshTag};
use bevy::prelude::*;

/// The most vertices in the mesh of copies. More would save few entities, and waste more on a swarm's last one.
const CHUNK_VERTICES: usize = 1 << 16;

/// Draws each member of this entity's [`Swarm`], straight from the engine's poses on the GPU.
///
/// The entity's `Visibility`, `RenderLayers`, `NotShadowCaster` and `NotShadowReceiver` apply. Members are neither culled nor sorted.
#[derive(Component, Reflect, Debug, Clone, PartialEq, Default)]
#[reflect(Component, Default)]
#[require(Transform, Visibility)]
pub struct SwarmVisual {
    /// One member's mesh, in its own frame. Its data must stay in the main world, as it does by default.
    pub mesh: Handle<Mesh>,
    /// The members' material.
    pub material: Handle<StandardMaterial>,
}

/// What draws one swarm.
pub struct Drawn {
    source: (AssetId<Mesh>, AssetId<StandardMaterial>),
    looks: Looks,
    buffers: SwarmBuffers,
    /// `None` if the source mesh cannot be drawn.
    chunk: Option<Chunk>,
    material: Handle<SwarmMaterial>,
    entities: Vec<Entity>,
}

struct Chunk {
    mesh: Handle<Mesh>,
    copies: usize,
    vertices_per_copy: u32,
}

/// The render layers, and whether it casts and whether it receives no shadows.
type Looks = (Option<RenderLayers>, bool, bool);

#[derive(SystemParam)]
pub struct SwarmAssets<'w, 's> {
    meshes: ResMut<'w, Assets<Mesh>>,
    sources: Res<'w, Assets<StandardMaterial>>,
    materials: ResMut<'w, Assets<SwarmMaterial>>,
    mesh_events: MessageReader<'w, 's, AssetEvent<Mesh>>,
    source_events: MessageReader<'w, 's, AssetEvent<StandardMaterial>>,
}

pub fn draw(
    mut commands: Commands,
    (physics, time): (ResMut<PhysicsWorld>, Res<Time<Fixed>>),
    mut swarms: Query<(
        Entity,
        &mut Swarm,
        &SwarmVisual,
        Option<&Name>,
        (Option<&RenderLayers>, Has<NotShadowCaster>, Has<NotShadowReceiver>),
    )>,
    mut assets: SwarmAssets,
    mut placer: Local<Option<Placer>>,
    mut all: Local<EntityHashMap<Drawn>>,
) {
    let PhysicsWorld { engine, frame, has_stepped, .. } = physics.into_inner();
    let device = engine.backend().device().map(|(device, _)| device.clone());
    let is_new_device = placer.take_if(|placer| Some(&placer.device) != device.as_ref()).is_some();
    let (mesh_events, source_events): (Vec<_>, Vec<_>) =
        (assets.mesh_events.read().copied().collect(), assets.source_events.read().copied().collect());
    all.retain(|&entity, drawn| {
        let is_current = swarms.get(entity).is_ok_and(|(_, _, visual, _, (layers, casts, receives))| {
            drawn.source == (visual.mesh.id(), visual.material.id())
                && drawn.looks == (layers.cloned(), casts, receives)
        });
        let is_current = is_current && !is_new_device && !mesh_events.iter().any(|it| it.is_modified(drawn.source.0));
        if !is_current {
            drawn.entities.iter().for_each(|&it| despawn(&mut commands, it));
        }
        is_current
    });
    let Some(device) = device.filter(|_| !swarms.is_empty()) else { return };
    // The pose buffer is filled only from now on.
    if !std::mem::replace(&mut frame.draws, true) && frame.record(engine, 0).is_err() {
        return;
    }
    let (Ok(poses), Ok((encoder, ..))) = (engine.render_buffers().map(|it| it.poses), frame.open(engine.backend()))
    else {
        return;
    };
    let placer = placer.get_or_insert_with(|| Placer::new(&device));
    let blend = if *has_stepped { time.overstep_fraction() } else { 1.0 };

    for (entity, mut swarm, visual, name, (layers, casts, receives)) in &mut swarms {
        let (count, swarm) = (swarm.members().len(), swarm.bypass_change_detection());
        let Some(base) = assets.sources.get(&visual.material).filter(|_| assets.meshes.contains(&visual.mesh)) else {
            continue;
        };
        let material = |buffers: &SwarmBuffers| SwarmMaterial {
            base: base.clone(),
            extension: SwarmExtension { placements: buffers.placements.clone().into() },
        };
        let is_new = !all.contains_key(&entity);
        let drawn = all.entry(entity).or_insert_with(|| {
            let (buffers, source) = (placer.buffers(count), (visual.mesh.id(), visual.material.id()));
            let material = assets.materials.add(material(&buffers));
            Drawn {
                source,
                looks: (layers.cloned(), casts, receives),
                buffers,
                chunk: None,
                material,
                entities: Vec::new(),
            }
        });
        let has_grown = count > drawn.buffers.capacity;
        if has_grown {
            drawn.buffers = placer.buffers(count);
        }
        if has_grown || source_events.iter().any(|it| it.is_modified(drawn.source.1)) {
            _ = assets.materials.insert(&drawn.material, material(&drawn.buffers));
        }
        if (is_new || has_grown)
            && let Some(source) = assets.meshes.get(&visual.mesh)
            && drawn
                .chunk
                .as_ref()
                .is_none_or(|it| it.copies < copies_of(it.vertices_per_copy as usize, drawn.buffers.capacity))
        {
            drawn.entities.drain(..).for_each(|it| despawn(&mut commands, it));
            let copied = copy(source, drawn.buffers.capacity).inspect_err(|error| log_error(entity, name, error));
            drawn.chunk = copied.ok().map(|(mesh, copies, vertices_per_copy)| Chunk {
                mesh: assets.meshes.add(mesh),
                copies,
                vertices_per_copy,
            });
        }
        let Some(chunk) = &drawn.chunk else { continue };
        let needed = count.div_ceil(chunk.copies);
        drawn.entities.drain(needed.min(drawn.entities.len())..).for_each(|it| despawn(&mut commands, it));
        for first in (drawn.entities.len()..needed).map(|index| (index * chunk.copies) as u32) {
            let parts = (Mesh3d(chunk.mesh.clone()), MeshMaterial3d(drawn.material.clone()), MeshTag::new(first));
            let mut child =
                commands.spawn((parts, NoFrustumCulling, ChildOf(entity), layers.cloned().unwrap_or_default()));
            drawn
                .entities
                .push(child.insert_if(NotShadowCaster, || casts).insert_if(NotShadowReceiver, || receives).id());
        }
        let unchanged = std::mem::replace(&mut swarm.unchanged, count) * usize::from(!is_new && !has_grown);
        placer.record(
            encoder,
            (&poses, &drawn.buffers),
            (swarm.members(), unchanged),
            (chunk.vertices_per_copy, blend),
        );
    }
}

/// The entity may have gone with its swarm.
fn despawn(commands: &mut Commands, entity: Entity) {
    _ = commands.get_entity(entity).map(|mut entity| entity.try_despawn());
}

fn copies_of(vertices: usize, members: usize) -> usize {
    (CHUNK_VERTICES / vertices).clamp(1, members)
}

/// A mesh of copies for a swarm of this size, the number of copies, and the vertices in each.
fn copy(source: &Mesh, members: usize) -> Result<(Mesh, usize, u32), Box<dyn std::error::Error>> {
    if source.primitive_topology().is_strip() {
        return Err("a SwarmVisual's mesh cannot be a strip".into());
    }
    let vertices = source.try_attribute(Mesh::ATTRIBUTE_POSITION)?.len();
    if vertices == 0 {
        return Err("a SwarmVisual's mesh has no vertices".into());
    }
    // This leaves out any skin and morph targets. Wide indices reach every copy.
    let mut one = Mesh::new(source.primitive_topology(), RenderAssetUsages::default());
    for attribute in [
        Mesh::ATTRIBUTE_POSITION,
        Mesh::ATTRIBUTE_NORMAL,
        Mesh::ATTRIBUTE_TANGENT,
        Mesh::ATTRIBUTE_UV_0,
        Mesh::ATTRIBUTE_UV_1,
        Mesh::ATTRIBUTE_COLOR,
    ] {
        let Some(values) = source.try_attribute_option(attribute)? else { continue };
        if values.len() != vertices || attribute.format != values.into() {
            return Err(
                format!("a SwarmVisual's mesh must have an uncompressed {} for each vertex", attribute.name).into()
            );
        }
        one.insert_attribute(attribute, values.clone());
    }
    if let Some(indices) = source.try_indices_option()? {
        one.insert_indices(Indices::U32(indices.iter().map(|index| index as u32).collect()));
    }
    let (mut mesh, copies) = (one.clone(), copies_of(vertices, members));
    (1..copies).try_for_each(|_| mesh.merge(&one))?;
    Ok((mesh, copies, vertices as u32))
}
