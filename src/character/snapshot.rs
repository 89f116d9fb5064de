//! Saves and restores characters in a snapshot.

use super::dimensions::Dimensions;
use super::obstacles::Owner;
use super::support::Support;
use super::update::State;
use super::{Character, CharacterDesc, Characters};
use crate::query::piece::Placement;
use crate::snapshot::{FAR, Reader, Sectioned, Stored, Tag, Writer, is_unit, require, stored};
use crate::{Result, limits};

stored!(CharacterDesc {
    position, radius, height, up, skin, step_height, max_slope, snap, mass, push_force, gravity_scale, layers, mask,
    user_data,
} check CharacterDesc::validate);
stored!(State { center, velocity, support, carried, flight, sinking, fresh } check |it| {
    let vectors = [it.center, it.velocity, it.carried.unwrap_or_default(), it.flight, glam::DVec3::X * it.sinking];
    vectors.into_iter().try_for_each(|vector| limits::within("a character's place or speed", vector.as_vec3(), FAR))
});
stored!(Support { point, normal, owner } check |it| {
    limits::within("a character's footing", it.point.as_vec3(), FAR)?;
    require(it.normal.length() < 1.01, "the normal under a character", it.normal, "of unit length")
});
stored!(Owner { collider, dynamic, placement, belt }
    check |it| limits::within("the speed of a belt", it.belt.as_vec3(), 2.0 * limits::MAX_SPEED));
stored!(Placement { position, rotation } check |it| {
    limits::within("the position of a character's ground", it.position.as_vec3(), FAR)?;
    is_unit("the rotation of a character's ground", it.rotation.as_quat())
});

impl Stored for Character {
    fn put(&self, writer: &mut Writer) {
        let Self { body, desc, walk, jump, state, rotation: _, dims: _ } = self;
        writer.put(body);
        writer.put(desc);
        writer.put(&(*walk, *jump));
        writer.put(state);
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self> {
        let (body, desc): (_, CharacterDesc) = reader.get()?;
        let (walk, jump): (glam::DVec3, f64) = reader.get()?;
        // Projecting a velocity onto the horizontal plane may put its whole length on one axis.
        limits::within("a character's walking velocity", walk.as_vec3(), 2.0 * limits::MAX_SPEED)?;
        limits::in_range("a character's jumping speed", jump as f32, 0.0..=limits::MAX_SPEED)?;
        let (rotation, dims) = (desc.body().rotation, Dimensions::new(&desc));
        Ok(Self { body, rotation, desc, dims, walk, jump, state: reader.get()? })
    }
}

stored!(Characters { all } check |it| {
    require(it.all.is_sorted_by(|a, b| a.body < b.body), "the characters", "out of order", "in the order of their bodies")
});

impl Sectioned for Characters {
    const TAG: Tag = *b"CHAR";
    const KIND: &'static str = "characters";

    fn write_section(&self, writer: &mut Writer) -> Result<()> {
        writer.put(self);
        Ok(())
    }

    fn read_section(reader: &mut Reader<'_>) -> Result<Self> {
        reader.get()
    }
}
