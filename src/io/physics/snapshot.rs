//! A loaded file in a snapshot. The file is embedded as a GLB, so that its animations play wherever it is restored.

use super::triggers::Visitor;
use super::{Loaded, Model};
use crate::io::{Document, Options, Transform, pack::Packer};
use crate::scenes::Play;
use crate::snapshot::{Reader, Sectioned, Tag, Writer, require, stored};
use crate::{Error, Result};
use std::collections::BTreeMap;
use std::path::Path;

// The embedded file has no external files, and is not allowed to read any.
stored!(Options { static_meshes, gravity, harden_limits, animation, no_animation, repeat }
    without { allow_outside: false, folder: None });
stored!(enum Visitor, "a kind of visitor" { 0 => Trigger(node), 1 => Collider(body, index) });

impl Sectioned for Loaded {
    const TAG: Tag = *b"GLTF";
    const KIND: &'static str = "glTF file";

    fn write_section(&self, writer: &mut Writer) -> Result<()> {
        let Self { model, play, time, posed, overlaps, bodies: _, joints: _, needs: _ } = self;
        let Model { document, options, unit, scene: _, rig: _, avatar: _, warnings: _, gravity: _ } = model;
        let mut file = Vec::new();
        let packed = Packer::new(document, Path::new(""))?.write(|bytes| std::io::Write::write_all(&mut file, bytes));
        packed.map_err(|cause| Error::file(document.name(), "", cause))?;
        // Store only the file's name, as the folders in its path are private to the user.
        let name = Path::new(document.name()).file_name().unwrap_or_default().to_string_lossy().into_owned();
        writer.put(&(name, file));
        writer.put(&**options);
        writer.put(&(*unit, *time));
        play.write_section(writer)?;
        writer.list(posed.iter().collect::<BTreeMap<_, _>>(), |writer, (&node, &local)| writer.put(&(node, local)));
        writer.list(overlaps.iter().collect::<BTreeMap<_, _>>(), |writer, (&key, &count)| writer.put(&(key, count)));
        Ok(())
    }

    fn read_section(reader: &mut Reader<'_>) -> Result<Self> {
        let (name, length) = (reader.get::<String>()?, reader.count()?);
        let (file, options) = (reader.take(length)?, reader.get()?);
        let (unit, time): (f32, f64) = reader.get()?;
        require(time >= 0.0, "the time of the animations", time, "zero or more")?;
        let model = Model::new(Document::from_bytes(&name, file, &options)?, &options)?;
        let model = if unit == 1.0 { model } else { model.scaled(unit)? };

        let (play, scene) = (Play::read_section(reader)?, model.scene());
        let counts = [play.bodies().len(), play.joints().len(), play.rigs().len()];
        let fits = counts == [scene.bodies.len(), scene.joints.len(), scene.rigs.len()];
        require(fits, "the number of bodies, joints and rigs", counts, "that of the file")?;
        let mut loaded = Self { time, ..Self::new(model, play) };
        if let Some((springs, rig)) = loaded.springs().zip(loaded.rig()) {
            let count = springs.slots(rig)?.len();
            require(count == loaded.model.document.nodes().len(), "a rig's count of nodes", count, "that of the file")?;
        }
        for (node, local) in reader.get::<Vec<(usize, Transform)>>()? {
            loaded.set_local(node, Some(local))?;
        }
        for (key, count) in reader.get::<Vec<(_, u32)>>()? {
            require((1..u32::MAX / 2).contains(&count), "a count of overlaps", count, "from 1 to 2^31")?;
            loaded.overlaps.insert(key, count);
        }
        Ok(loaded)
    }
}
