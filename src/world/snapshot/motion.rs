//! Saves each body slot's motion. A slot that has just been freed is included, since its body may still have to wake those
//! that it touched.

use crate::snapshot::{FAR, Reader, Writer, is_unit, require, stored};
use crate::state::{
    ASLEEP, Body, DYNAMIC, FREE, LOST_TURN_UNIT, MAX_SPEED, MAX_SPIN, Model, Motion, NOT_FINITE, OUT_OF_RANGE, Pose,
    STATIC, SleepTest, Spatial, Velocity, stamp,
};
use crate::{Fault, Result, limits};
use bytemuck::Zeroable;
use glam::{Quat, Vec3};

/// Stored speeds may be this many times their limits, which apply per component and so not in every frame.
const LEEWAY: f32 = 4.0;

enum Rest {
    /// Awake, with the number of steps since the body was last active. Zero means that it is active in the next step.
    Awake(u32),
    /// Asleep, in the island that this body slot identifies.
    Asleep(u32),
    /// Disabled, with the number of steps as for `Awake`.
    Disabled(u32, Fault),
}

struct Saved {
    position: Vec3,
    rotation: Quat,
    /// `Pose::lost_turn`, in rad.
    lost_turn: Vec3,
    previous: (Vec3, Quat),
    linear: Vec3,
    angular: Vec3,
    force: Spatial,
    rest: Rest,
    sleep_timer: f32,
    /// The reference pose and timer of the sleep test by position.
    test: SleepTest,
}

stored!(Saved { position, rotation, lost_turn, previous, linear, angular, force, rest, sleep_timer, test });
stored!(enum Rest, "a kind of rest" { 0 => Awake(idle), 1 => Asleep(island), 2 => Disabled(idle, cause) });
stored!(Spatial { linear, angular } without { weight: 0.0, tension: 0.0 });
stored!(SleepTest { position, rotation, time });

/// In place of a record, this starts a run of vacant slots. As a position it would be a NaN.
const VACANT: u32 = u32::MAX;

/// Whether a slot is free, and nothing will read its motion.
pub fn is_vacant(motion: &Motion, model: &Model, slot: usize) -> bool {
    let is_stepped = motion.velocities[slot].rest != stamp(motion.steps);
    model.bodies[slot].kind == FREE && is_stepped && motion.sleep_tests[slot] == Zeroable::zeroed()
}

pub fn put(writer: &mut Writer, motion: &Motion, model: &Model) {
    let Motion { poses, previous, velocities, forces, sleep_tests, steps, caches: _ } = motion;
    let mut slots = (0..model.bodies.len()).peekable();
    while let Some(slot) = slots.next() {
        if is_vacant(motion, model, slot) {
            let more = std::iter::from_fn(|| slots.next_if(|&slot| is_vacant(motion, model, slot))).count();
            writer.version = 2;
            writer.put(&(VACANT, 1 + more));
            continue;
        }
        let (Pose { position, rotation, lost_turn, .. }, before) = (poses[slot], previous[slot]);
        let Velocity { linear, angular, sleep_timer, rest } = velocities[slot];
        let [x, y, z, _] = lost_turn.to_le_bytes().map(|byte| f32::from(byte as i8) * LOST_TURN_UNIT);
        let idle = stamp(*steps).wrapping_sub(rest) % ASLEEP;
        let (rest, sleep_timer) = match velocities[slot].fault() {
            Some(cause) => (Rest::Disabled(idle, cause), 0.0),
            None => (velocities[slot].island().map_or(Rest::Awake(idle), Rest::Asleep), sleep_timer),
        };
        writer.put(&Saved {
            position,
            rotation,
            lost_turn: Vec3::new(x, y, z),
            previous: (before.position, before.rotation),
            linear,
            angular,
            force: forces[slot],
            rest,
            sleep_timer,
            test: sleep_tests[slot],
        });
    }
}

pub fn get(reader: &mut Reader<'_>, motion: &mut Motion, model: &Model) -> Result<()> {
    while let Some(body) = model.bodies.get(motion.poses.len()) {
        if reader.has_marker(VACANT) {
            let (count, left) = (reader.get::<usize>()?, &model.bodies[motion.poses.len()..]);
            let are_free = count > 0 && left.get(..count).is_some_and(|run| run.iter().all(|it| it.kind == FREE));
            require(are_free, "a count of vacant slots", count, "that of free slots in a row")?;
            motion.grow(motion.poses.len() + count);
            continue;
        }
        let saved: Saved = reader.get()?;
        saved.check(body, model.bodies.len())?;
        let Saved { position, rotation, lost_turn, previous, linear, angular, force, rest, sleep_timer, test } = saved;
        let lost_turn = (lost_turn / LOST_TURN_UNIT).round().extend(0.0).to_array().map(|units| units as i8 as u8);
        let since = |idle| stamp(motion.steps).wrapping_sub(idle) % ASLEEP;
        let Velocity { sleep_timer, rest, .. } = match rest {
            Rest::Awake(idle) => Velocity { sleep_timer, rest: since(idle), ..Velocity::ZERO },
            Rest::Asleep(island) => Velocity { sleep_timer, rest: ASLEEP + island, ..Velocity::ZERO },
            Rest::Disabled(idle, Fault::NotFinite) => Velocity::failed(NOT_FINITE, since(idle)),
            Rest::Disabled(idle, Fault::OutOfRange) => Velocity::failed(OUT_OF_RANGE, since(idle)),
        };
        motion.poses.push(Pose { position, rotation, lost_turn: u32::from_le_bytes(lost_turn), ..Pose::IDENTITY });
        motion.previous.push(Pose { position: previous.0, rotation: previous.1, ..Pose::IDENTITY });
        motion.velocities.push(Velocity { linear, angular, sleep_timer, rest });
        motion.forces.push(force);
        motion.sleep_tests.push(test);
    }
    Ok(())
}

impl Saved {
    fn check(&self, body: &Body, slots: usize) -> Result<()> {
        for (position, rotation) in [(self.position, self.rotation), self.previous] {
            limits::within("a body's position", position, FAR)?;
            is_unit("a body's rotation", rotation)?;
        }
        let leeway = if body.kind > STATIC || body.disabled != 0 { LEEWAY } else { 0.0 };
        limits::within("a body's linear velocity", self.linear, leeway * MAX_SPEED)?;
        limits::within("a body's angular velocity", self.angular, leeway * MAX_SPIN)?;
        require(self.sleep_timer >= 0.0, "a body's sleep timer", self.sleep_timer, "zero or more")?;
        match self.rest {
            Rest::Awake(_) => Ok(()),
            Rest::Asleep(island) => {
                let is_valid = body.kind == DYNAMIC && (island as usize) < slots;
                require(is_valid, "a sleeping body's island", island, "a body's slot, and the sleeper dynamic")
            }
            Rest::Disabled(_, cause) => require(body.kind > STATIC, "a fault", cause, "that of a body that can move"),
        }
    }
}
