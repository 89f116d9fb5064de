//! Saves and restores characters in a snapshot.

use super::dimensions::Dimensions;
use super::obstacles::Owner;
use super::support::Support;
use super::update::State;
use super::{Character, CharacterDesc, Characters, Impact};
use crate::query::piece::Placement;
use crate::snapshot::{FAR, Reader, Sectioned, Stored, Tag, Writer, is_unit, require, stored};
use crate::{Result, limits};

stored!(CharacterDesc {
    position, radius, height, up, skin, step_height, max_slope, snap, mass, push_force, gravity_scale, layers, mask,
    user_data,
} check CharacterDesc::validate);
stored!(State { center, velocity, support, carried, flight, sinking, fresh } without { impact: None } check |it| {
    let vectors = [it.center, it.velocity, it.carried.unwrap_or_default(), it.flight, glam::DVec3::X * it.sinking];
    vectors.into_iter().try_for_each(|vector| limits::within("a character's place or speed", vector.as_vec3(), FAR))
});
stored!(Impact { collider, speed, impulse });
stored!(Support { point, normal, owner } check |it| {
    limits::within("a character's footing", it.point.as_vec3(), FAR)?;
    require(it.normal.length() < 1.01, "the normal under a character", it.normal, "of unit length")
});
stored!(Owner { collider, dynamic, placement, belt } without { solid_side: glam::DVec3::ZERO, rise: 0.0 }
    check |it| limits::within("the speed of a belt", it.belt.as_vec3(), 2.0 * limits::MAX_SPEED));
stored!(Placement { position, rotation } check |it| {
    limits::within("the position of a character's ground", it.position.as_vec3(), FAR)?;
    is_unit("the rotation of a character's ground", it.rotation.as_quat())
});

impl Stored for Character {
    fn put(&self, writer: &mut Writer) {
        let Self { body, desc, walk, jump, state, rotation: _, dims: _, height: _, wanted_height: _ } = self;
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
        let (height, wanted_height) = (desc.height, desc.height);
        Ok(Self { body, rotation, desc, height, wanted_height, dims, walk, jump, state: reader.get()? })
    }
}

/// The named section with each character's height and wanted height.
const HEIGHTS: &str = "heights";
const IMPACTS: &str = "impacts";

impl Stored for Characters {
    fn put(&self, writer: &mut Writer) {
        writer.put(&self.all);
        if self.all.iter().any(|it| [it.height, it.wanted_height] != [it.desc.height; 2]) {
            writer.begin_section(HEIGHTS);
            self.all.iter().for_each(|it| writer.put(&[it.height, it.wanted_height]));
        }
        if self.all.iter().any(|it| it.state.impact.is_some()) {
            writer.begin_section(IMPACTS);
            self.all.iter().for_each(|it| writer.put(&it.state.impact));
        }
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self> {
        let mut all: Vec<Character> = reader.get()?;
        require(
            all.is_sorted_by(|a, b| a.body < b.body),
            "the characters",
            "out of order",
            "in the order of their bodies",
        )?;
        if reader.has_section(HEIGHTS) {
            for it in &mut all {
                [it.height, it.wanted_height] = reader.get()?;
                [it.height, it.wanted_height]
                    .into_iter()
                    .try_for_each(|height| it.desc.at_height(height).validate())?;
                it.dims = Dimensions::new(&it.desc.at_height(it.height));
            }
        }
        if reader.has_section(IMPACTS) {
            all.iter_mut().try_for_each(|it| reader.get().map(|impact| it.state.impact = impact))?;
        }
        Ok(Self { all })
    }
}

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
