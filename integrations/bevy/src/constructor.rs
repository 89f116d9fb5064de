//! Colliders from meshes, and from whole scenes.

use crate::sync::{Pending, log_error};
use crate::{Collider, PhysicsSystems};
use bevy::mesh::{PrimitiveTopology, VertexAttributeValues};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy::world_serialization::{WorldInstance, WorldInstanceSpawner};
use tumble3d::{Shape, TriangleMesh};

/// Builds this entity's [`Collider`] from its `Mesh3d`, once that has loaded. A body that can move waits for it.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[reflect(Component, Default)]
#[require(Pending)]
pub enum ColliderConstructor {
    /// The triangles themselves. A dynamic body uses their convex decomposition.
    #[default]
    TrimeshFromMesh,
    /// The convex hull of the vertices.
    ConvexHullFromMesh,
    /// An approximate convex decomposition, which can take seconds.
    ConvexDecompositionFromMesh,
}

/// Gives a [`ColliderConstructor`] to each mesh below this entity that has no collider, once its scene has spawned.
///
/// ```
/// # use {bevy::prelude::*, bevy_tumble3d::prelude::*};
/// fn load(mut commands: Commands, assets: Res<AssetServer>) {
///     let colliders = ColliderConstructorHierarchy::new(ColliderConstructor::TrimeshFromMesh).without_constructor_for_name("Grass");
///     commands.spawn((WorldAssetRoot(assets.load("level.glb#Scene0")), colliders, RigidBody::Static));
/// }
/// ```
#[derive(Component, Reflect, Debug, Clone, PartialEq, Default)]
#[reflect(Component, Default)]
#[require(Pending)]
pub struct ColliderConstructorHierarchy {
    /// The constructor for a mesh that `by_name` does not cover.
    pub default_constructor: Option<ColliderConstructor>,
    /// The constructor for the meshes on or below an entity with this `Name`, such as a glTF node. The nearest name counts.
    pub by_name: HashMap<String, Option<ColliderConstructor>>,
}

impl ColliderConstructorHierarchy {
    /// With `None`, only the meshes that you name get colliders.
    pub fn new(default_constructor: impl Into<Option<ColliderConstructor>>) -> Self {
        Self { default_constructor: default_constructor.into(), by_name: default() }
    }

    /// Uses another constructor under this name.
    pub fn with_constructor_for_name(mut self, name: &str, constructor: ColliderConstructor) -> Self {
        self.by_name.insert(name.into(), Some(constructor));
        self
    }

    /// Builds no collider under this name.
    pub fn without_constructor_for_name(mut self, name: &str) -> Self {
        self.by_name.insert(name.into(), None);
        self
    }
}

/// Why a mesh gives no collider.
pub type MeshColliderError = Box<dyn std::error::Error + Send + Sync>;

impl Collider {
    /// A mesh's triangles.
    pub fn trimesh_from_mesh(mesh: &Mesh) -> Result<Self, MeshColliderError> {
        Ok(Shape::from(triangles_of(mesh)?).into())
    }

    /// The convex hull of a mesh's vertices.
    pub fn convex_hull_from_mesh(mesh: &Mesh) -> Result<Self, MeshColliderError> {
        Ok(Self::convex_hull(positions_of(mesh)?)?)
    }

    /// An approximate convex decomposition of a mesh.
    pub fn convex_decomposition_from_mesh(mesh: &Mesh) -> Result<Self, MeshColliderError> {
        Ok(Shape::from(triangles_of(mesh)?.decomposition()?).into())
    }
}

fn positions_of(mesh: &Mesh) -> Result<Vec<Vec3>, MeshColliderError> {
    match mesh.try_attribute(Mesh::ATTRIBUTE_POSITION)? {
        VertexAttributeValues::Float32x3(positions) => Ok(positions.iter().copied().map(Vec3::from).collect()),
        _ => Err("the mesh's positions are compressed".into()),
    }
}

fn triangles_of(mesh: &Mesh) -> Result<TriangleMesh, MeshColliderError> {
    let positions = positions_of(mesh)?;
    let indices: Vec<u32> = match mesh.try_indices_option()? {
        Some(indices) => indices.iter().map(|index| index as u32).collect(),
        None => (0..positions.len() as u32).collect(),
    };
    let triangles = match mesh.primitive_topology() {
        PrimitiveTopology::TriangleList => indices.as_chunks().0.to_vec(),
        PrimitiveTopology::TriangleStrip => indices.array_windows().copied().collect(),
        topology => return Err(format!("a mesh of {topology:?} has no triangles").into()),
    };
    Ok(TriangleMesh::new(positions, triangles)?)
}

/// The colliders that have been built, so that the instances of a mesh share one shape.
#[derive(Resource, Default)]
struct Built(HashMap<(AssetId<Mesh>, ColliderConstructor), Collider>);

pub(crate) fn plugin(app: &mut App) {
    let has_meshes = resource_exists::<Assets<Mesh>>;
    // The second run sees a mesh before the renderer takes its data away, even in a frame with no tick.
    app.init_resource::<Built>()
        .add_systems(FixedPostUpdate, (spread, build).chain().run_if(has_meshes).before(PhysicsSystems::Prepare))
        .add_systems(Last, (forget_changed, spread, build).chain().run_if(has_meshes));
}

fn forget_changed(mut built: ResMut<Built>, mut events: MessageReader<AssetEvent<Mesh>>) {
    for event in events.read() {
        if let AssetEvent::Modified { id } | AssetEvent::Removed { id } = event {
            built.0.retain(|(mesh, _), _| mesh != id);
        }
    }
}

fn spread(
    mut commands: Commands,
    roots: Query<(
        Entity,
        &ColliderConstructorHierarchy,
        Option<&WorldAssetRoot>,
        Option<&WorldInstance>,
        Has<ColliderConstructor>,
    )>,
    (spawner, server): (Option<Res<WorldInstanceSpawner>>, Option<Res<AssetServer>>),
    (children, parents, names): (Query<&Children>, Query<&ChildOf>, Query<&Name>),
    bare_meshes: Query<(), (With<Mesh3d>, Without<Collider>, Without<ColliderConstructor>)>,
) {
    for (root, hierarchy, scene, instance, has_own) in &roots {
        let is_ready = instance.zip(spawner.as_ref()).is_some_and(|(it, spawner)| spawner.instance_is_ready(**it));
        if let Some(scene) = scene.filter(|_| !is_ready) {
            if !server.as_ref().is_some_and(|server| server.load_state(&scene.0).is_failed()) {
                continue;
            }
            log_error(root, names.get(root).ok(), "its scene did not load, so it has no colliders");
        }
        for entity in children.iter_descendants(root).filter(|&it| bare_meshes.contains(it)) {
            let path = std::iter::once(entity).chain(parents.iter_ancestors(entity)).take_while(|&it| it != root);
            let named = path.filter_map(|it| hierarchy.by_name.get(names.get(it).ok()?.as_str())).next();
            if let Some(constructor) = named.copied().unwrap_or(hierarchy.default_constructor) {
                commands.entity(entity).try_insert(constructor);
            }
        }
        commands.entity(root).try_remove::<ColliderConstructorHierarchy>();
        if !has_own {
            commands.entity(root).try_remove::<Pending>();
        }
    }
}

fn build(
    mut commands: Commands,
    waiting: Query<(Entity, &ColliderConstructor, Option<&Mesh3d>, Option<&Name>, Has<ColliderConstructorHierarchy>)>,
    (meshes, server): (Res<Assets<Mesh>>, Option<Res<AssetServer>>),
    mut built: ResMut<Built>,
) {
    for (entity, &constructor, handle, name, has_hierarchy) in &waiting {
        let key = (handle.map(|it| it.id()).unwrap_or_default(), constructor);
        let collider = match (built.0.get(&key), handle.map(|handle| meshes.get(handle))) {
            (_, None) => Err("a ColliderConstructor needs a Mesh3d".into()),
            (Some(collider), _) => Ok(collider.clone()),
            (None, Some(Some(mesh))) => match constructor {
                ColliderConstructor::TrimeshFromMesh => Collider::trimesh_from_mesh(mesh),
                ColliderConstructor::ConvexHullFromMesh => Collider::convex_hull_from_mesh(mesh),
                ColliderConstructor::ConvexDecompositionFromMesh => Collider::convex_decomposition_from_mesh(mesh),
            },
            _ if server.as_ref().is_some_and(|it| it.load_state(key.0).is_failed()) => {
                Err("its mesh did not load".into())
            }
            _ => continue,
        };
        let mut commands = commands.entity(entity);
        commands.try_remove::<ColliderConstructor>();
        if !has_hierarchy {
            commands.try_remove::<Pending>();
        }
        match collider {
            Ok(collider) => _ = commands.try_insert(built.0.entry(key).or_insert(collider).clone()),
            Err(error) => log_error(entity, name, error),
        }
    }
}
