//! The plugin, and the order of its systems.

use crate::prelude::*;
use crate::{
    backend, character, events, forces, interpolation, joint, probe, settings, spring_bones, swarm, sync, vehicle,
};
use bevy::app::AnimationSystems;
use bevy::ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use bevy::ecs::system::ScheduleSystem;
use bevy::prelude::*;

/// Adds physics to an app. It needs only `MinimalPlugins`, and shares the renderer's device if there is one.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct PhysicsPlugins {}

/// The stages of a physics tick. They run in this order, in [`FixedPostUpdate`].
#[derive(SystemSet, Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum PhysicsSystems {
    /// Sends the changed components to the engine.
    Prepare,
    /// Moves the characters, and takes a step.
    StepSimulation,
    /// Writes the changed poses and velocities to their components, and sends the events.
    Writeback,
}

impl Plugin for PhysicsPlugins {
    fn build(&self, app: &mut App) {
        use PhysicsSystems::*;
        app.init_resource::<PhysicsWorld>()
            .init_resource::<PhysicsBackend>()
            .init_resource::<PoseReadback>()
            .init_resource::<Gravity>()
            .init_resource::<SubstepCount>()
            .init_resource::<Interpolation>()
            .init_resource::<Time<Physics>>()
            .add_message::<CollisionStart>()
            .add_message::<CollisionEnd>()
            .add_message::<JointBreak>()
            .add_plugins((sync::plugin, joint::plugin, swarm::plugin, vehicle::plugin, spring_bones::plugin));

        let structure =
            (sync::note_edits, sync::send_moves, sync::send_edits, vehicle::send_wheels, swarm::send, probe::send);
        let inputs = (joint::send, sync::send_velocities, forces::send, vehicle::send_input, settings::send);
        let poses = (sync::receive, character::receive, interpolation::place_nested, vehicle::receive);
        add_stage(app, Prepare, (structure.chain(), inputs.chain(), backend::choose).chain());
        add_stage(app, StepSimulation, (character::walk, backend::step).chain());
        add_stage(app, Writeback, (poses.chain(), events::send, sync::log_errors).chain());
        let bones = spring_bones::swing.after(AnimationSystems).before(TransformSystems::Propagate);
        app.configure_sets(FixedPostUpdate, (Prepare, StepSimulation, Writeback).chain())
            .add_systems(FixedFirst, interpolation::restore)
            .add_systems(RunFixedMainLoop, interpolation::ease.in_set(RunFixedMainLoopSystems::AfterFixedMainLoop))
            .add_systems(PostUpdate, bones);
        #[cfg(feature = "mesh")]
        app.add_plugins(crate::constructor::plugin);
        #[cfg(feature = "render")]
        app.add_plugins(crate::render::plugin);
    }

    #[cfg(feature = "render")]
    fn finish(&self, app: &mut App) {
        if app.get_sub_app(bevy::render::RenderApp).is_some() && !app.world().resource::<PhysicsWorld>().has_renderer {
            error!("PhysicsPlugins was added before DefaultPlugins, so it cannot share the device or draw swarms");
        }
    }
}

#[derive(ScheduleLabel, Debug, Clone, PartialEq, Eq, Hash)]
struct Stage(PhysicsSystems);

/// A stage's systems run one after another, so handing each to a thread would only cost time.
fn add_stage<M>(app: &mut App, set: PhysicsSystems, systems: impl IntoScheduleConfigs<ScheduleSystem, M>) {
    let mut schedule = Schedule::new(Stage(set));
    schedule.set_executor(SingleThreadedExecutor::new()).add_systems(systems);
    app.add_schedule(schedule)
        .add_systems(FixedPostUpdate, (move |world: &mut World| world.run_schedule(Stage(set))).in_set(set));
}
