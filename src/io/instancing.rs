//! Reads `EXT_mesh_gpu_instancing`. A node that has it gets a mesh of its own, which holds all its instances.

use super::accessor::Accessors;
use super::json::Json;
use super::{Mesh, Node, Primitive, Warning};
use crate::Result;
use glam::{Mat4, Quat, Vec3};

/// The numbers that one instance's transform takes.
const MATRIX: u64 = 16;

/// This comes last, since it takes only what is left of the accessors' budget.
pub fn expand<'a>(
    root: &Json<'a>,
    accessors: &mut Accessors<'a>,
    (nodes, meshes): (&mut [Node], &mut Vec<Mesh>),
    warnings: &mut Vec<Warning>,
) -> Result<()> {
    let list = root.get("nodes")?;
    for (index, node) in nodes.iter_mut().enumerate() {
        let json = list.at(index).extension("EXT_mesh_gpu_instancing")?.get("attributes")?;
        let Some(mesh) = node.mesh.as_mut().filter(|_| json.exists()) else { continue };
        let mut read = |name, width| json.get(name)?.maybe(|index| accessors.floats(index, width));
        let (translations, rotations, scales) = (read("TRANSLATION", 3)?, read("ROTATION", 4)?, read("SCALE", 3)?);
        let lists = [(&translations, 3), (&rotations, 4), (&scales, 3)];
        let mut counts = lists.into_iter().filter_map(|(list, width)| Some(list.as_ref()?.len() / width));
        let Some(count) = counts.next() else { continue };
        json.fail_if(counts.any(|other| other != count), "its accessors differ in their counts")?;

        let primitives = &meshes[*mesh].primitives;
        accessors.spend(&json, primitives.len() as u64)?;
        let each = MATRIX + primitives.iter().map(|it| 1 + it.numbers()).sum::<u64>();
        let numbers =
            each.saturating_mul(count as u64).saturating_add((size_of::<Primitive>() * primitives.len()) as u64);
        if numbers > accessors.room() {
            warnings
                .push(json.warning(format_args!("its {count} instances pass the size limit, so it has its mesh once")));
            continue;
        }
        accessors.spend(&json, numbers)?;
        let place = |i: usize| {
            let vector = |list: &Option<std::sync::Arc<[f32]>>| list.as_ref().map(|it| Vec3::from_slice(&it[3 * i..]));
            let rotation = rotations.as_ref().and_then(|it| glam::Vec4::from_slice(&it[4 * i..]).try_normalize());
            let (scale, translation) =
                (vector(&scales).unwrap_or(Vec3::ONE), vector(&translations).unwrap_or_default());
            Mat4::from_scale_rotation_translation(scale, rotation.map_or(Quat::IDENTITY, Quat::from_vec4), translation)
        };
        let places: Vec<_> = (0..count).map(place).collect();
        let primitives: Vec<_> = primitives.iter().map(|primitive| primitive.repeated(&places)).collect();
        let is_finite = primitives.iter().flat_map(Primitive::positions).all(|point| point.is_finite());
        json.fail_if(!is_finite, "with these transforms, its mesh is not finite")?;
        *mesh = meshes.len();
        meshes.push(Mesh { primitives });
    }
    Ok(())
}
