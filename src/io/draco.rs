//! Decodes the primitives that Draco has compressed.

use super::accessor::Accessors;
use super::json::Json;
use crate::Result;
use draco_core::{DecodeLimits, DecoderBuffer, Mesh, MeshDecoder};

/// The most components of a vertex attribute that is read. Each is decoded to this many, and then cut to its own.
const WIDTH: usize = 4;

/// Gives a compressed primitive's accessors their elements.
pub fn decode<'a>(primitive: &Json<'a>, accessors: &mut Accessors<'a>) -> Result<()> {
    let (json, attributes) = (primitive.extension("KHR_draco_mesh_compression")?, primitive.get("attributes")?);
    if !json.exists() || !attributes.has("POSITION") {
        return Ok(());
    }
    let (room, source) = (accessors.room(), accessors.view(&json.get("bufferView")?)?);
    accessors.spend(&json, source.len() as u64 / 4)?;
    let limits =
        DecodeLimits::default().with_max_points(room / 3).with_max_faces(room / 3).with_max_decoded_bytes(4 * room);
    let mut mesh = Mesh::new();
    let decoded = MeshDecoder::new().decode(&mut DecoderBuffer::new(source).with_limits(limits), &mut mesh);
    decoded.map_err(|cause| json.error(format_args!("its compressed data is corrupt or too large: {cause}")))?;

    let (ids, indices) = (json.get("attributes")?, primitive.get("indices")?);
    let components: u64 = (0..mesh.num_attributes()).map(|id| u64::from(mesh.attribute(id).num_components())).sum();
    accessors.spend(&json, 3 * mesh.num_faces() as u64 + mesh.num_points() as u64 * components.max(1))?;
    if indices.exists() {
        let corners = mesh.faces().iter().flatten().map(|point| [f64::from(point.0)]);
        accessors.supply(&indices, corners)?;
    }
    for name in ids.keys().filter(|name| attributes.has(name)) {
        let id = ids.get(name)?;
        let attribute = mesh.attribute_by_unique_id(id.uint()? as u32);
        let attribute = attribute.ok_or_else(|| id.expected("the id of an attribute in the compressed data"))?;
        // Any number of names may share an attribute.
        accessors.spend(&id, mesh.num_points() as u64)?;
        let values = attribute.read_f32s(mesh.num_points(), WIDTH);
        accessors.supply(&attributes.get(name)?, values.as_chunks::<WIDTH>().0.iter().map(|it| it.map(f64::from)))?;
    }
    Ok(())
}
