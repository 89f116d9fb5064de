//! Keyboard and mouse input, and the actions that it triggers.

use super::camera::{Camera, Ray};
use super::grab::Grab;
use super::messages::Failure;
use super::player::{CarPlayer, FootPlayer, Player, Steering};
use super::session::Session;
use super::spring_tuner::Knobs;
use crate::{Outcome, output};
use egui::{Key, PointerButton};
use serde_json::{Value, json};
use std::path::PathBuf;
use tumble3d::glam::Vec2;
use tumble3d::{Settings, Watch};

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    Throw,
    Explode,
    Pour,
    Pause,
    Step,
    Slow,
    Sleep,
    Reset,
    Switch,
    Contacts,
    Bounds,
    Velocities,
    Joints,
    Frame,
    Hide,
    Quit,
    Play,
    Drive,
    Bones,
    Colliders,
    Dance,
    Load(String),
    Open { path: PathBuf, as_scenery: bool },
    Tune(Knobs),
    Settings(Settings),
    Diagnose,
}

pub const KEYS: &[(Key, Action, &str)] = &[
    (Key::T, Action::Throw, "throw a ball"),
    (Key::E, Action::Explode, "set off an explosion"),
    (Key::P, Action::Pour, "pour in 1,000 bodies"),
    (Key::Space, Action::Pause, "pause"),
    (Key::N, Action::Step, "take one step"),
    (Key::S, Action::Slow, "slow motion"),
    (Key::Z, Action::Sleep, "let bodies sleep"),
    (Key::R, Action::Reset, "reset"),
    (Key::G, Action::Switch, "switch GPU and CPU"),
    (Key::C, Action::Contacts, "show contacts"),
    (Key::B, Action::Bounds, "show bounds"),
    (Key::V, Action::Velocities, "show velocities"),
    (Key::L, Action::Joints, "show joints"),
    (Key::O, Action::Bones, "show bones"),
    (Key::M, Action::Colliders, "meshes or colliders"),
    (Key::A, Action::Dance, "start or stop the dance"),
    (Key::F, Action::Frame, "frame the bodies"),
    (Key::H, Action::Hide, "hide the panels"),
    (Key::Escape, Action::Quit, "quit"),
    (Key::K, Action::Play, "add or remove a character"),
    (Key::D, Action::Drive, "add or remove a car"),
];

pub const MOUSE: &[(&str, &str)] =
    &[("Drag", "move a body, or orbit"), ("Right drag", "pan"), ("Wheel", "zoom"), ("Drop a file", "open glTF or VRM")];

/// The logarithm of the zoom factor per point scrolled.
const ZOOM_RATE: f32 = 0.003;

/// The fraction of bodies on each side that framing ignores, as they may have flown far or fallen off the world.
const OUTLIERS: f32 = 0.02;

/// The key that an event presses, if any. Only the single-step key auto-repeats.
fn pressed_key(event: &egui::Event) -> Option<Key> {
    let &egui::Event::Key { key, pressed: true, repeat, modifiers, .. } = event else { return None };
    (modifiers.is_none() && (!repeat || key == Key::N)).then_some(key)
}

pub struct Controls {
    pub camera: Camera,
    pub grab: Option<Grab>,
    pub hidden: bool,
    pub quit: bool,
    /// The last error, which the panel shows.
    pub failure: Option<Failure>,
    /// The viewport's width divided by its height.
    aspect: f32,
    /// A panel had keyboard focus or an open popup at the end of the last frame, so it gets Escape and Space.
    panel_busy: bool,
    /// Print a line of JSON for each event.
    json: bool,
}

impl Controls {
    pub fn new(session: &Session, [width, height]: [u32; 2], json: bool) -> Self {
        let aspect = width as f32 / height as f32;
        let camera = session.camera(session.region, aspect);
        Self { camera, grab: None, hidden: false, quit: false, failure: None, aspect, panel_busy: false, json }
    }

    pub fn report(&self, event: &str, mut details: Value) -> Outcome {
        details["event"] = event.into();
        if self.json { output::json(&details) } else { Ok(()) }
    }

    /// Shows an error in the panel, and unhides the panel if the error is new.
    pub fn fail(&mut self, failure: Failure) -> Outcome {
        let is_new = self.failure.as_ref().is_none_or(|last| last.message != failure.message);
        let details = json!({ "message": failure.message, "scenery": failure.scenery.is_some() });
        (self.failure, self.hidden) = (Some(failure), self.hidden && !is_new);
        if is_new { self.report("error", details) } else { Ok(()) }
    }

    /// Handles the input that no panel consumed, and then performs the resulting actions and those from the panels.
    pub fn update(&mut self, ui: &egui::Ui, session: &mut Session, mut actions: Vec<Action>) -> Outcome {
        let area = ui.max_rect();
        self.aspect = area.width().max(1.0) / area.height().max(1.0);
        let in_heights = |vector: egui::Vec2| Vec2::new(vector.x, vector.y) / area.height().max(1.0);
        let view = ui.interact(area, egui::Id::unique("view"), egui::Sense::DRAG);
        let (pressed_at, pointer) = ui.input(|input| (input.pointer.press_origin(), input.pointer.latest_pos()));
        let ray_at = |camera: &Camera, point: egui::Pos2| camera.ray(in_heights(point - area.center()));

        if let Some(point) = pressed_at.filter(|_| view.drag_started_by(PointerButton::Primary)) {
            self.grab = Grab::start(&mut session.world, ray_at(&self.camera, point))?;
            self.report_grab("grab", session)?;
        }
        if view.dragged_by(PointerButton::Primary) {
            match (&self.grab, pointer) {
                (Some(grab), Some(point)) => grab.pull(&mut session.world, ray_at(&self.camera, point))?,
                _ => self.camera.orbit(in_heights(view.drag_delta())),
            }
        } else {
            self.camera.pan(in_heights(view.drag_delta()));
            self.release(session)?;
        }
        if view.contains_pointer() {
            self.camera.zoom(ui.input(|input| input.zoom_delta() * (ZOOM_RATE * input.smooth_scroll_delta.y).exp()));
        }

        if ui.ctx().text_edit_focused() || session.player.is_none() {
            session.steering = Steering::default();
        } else {
            ui.input(|input| session.steering.read(input, self.camera.ahead()));
        }
        if !ui.ctx().text_edit_focused() {
            let wanted = |key: &Key| !(self.panel_busy && matches!(key, Key::Escape | Key::Space));
            let keys = ui.input(|input| input.events.iter().filter_map(pressed_key).filter(wanted).collect::<Vec<_>>());
            actions.extend(keys.into_iter().filter_map(|key| Some(KEYS.iter().find(|it| it.0 == key)?.1.clone())));
        }
        self.panel_busy = ui.ctx().egui_wants_keyboard_input() || ui.ctx().any_popup_open();
        // While the pointer is over a panel, the tools aim at the centre of the viewport.
        let ray = ray_at(&self.camera, pointer.filter(|_| view.contains_pointer()).unwrap_or(area.center()));
        actions.into_iter().try_for_each(|action| self.act(&action, session, ray))
    }

    fn report_grab(&self, event: &str, session: &Session) -> Outcome {
        let Some(grab) = self.grab.as_ref().filter(|_| self.json) else { return Ok(()) };
        let position = session.world.body(grab.body)?.position.to_array();
        self.report(event, json!({ "body": grab.body.slot(), "position": position }))
    }

    fn release(&mut self, session: &mut Session) -> Outcome {
        self.report_grab("release", session)?;
        self.grab.take().map_or(Ok(()), |_| Ok(session.world.watch(Watch::Nothing)?))
    }

    /// Removes the player, and unless it was of the requested kind, adds a car or a character at the camera's focus.
    pub fn toggle_player(&mut self, session: &mut Session, in_car: bool) -> Outcome {
        if let Some(mut player) = session.player.take() {
            player.leave(&mut session.world)?;
            if player.vehicle().is_some() == in_car {
                return Ok(());
            }
        }
        let player: Box<dyn Player> = if in_car {
            Box::new(CarPlayer::enter(&mut session.world, self.camera.focus, self.camera.ahead())?)
        } else {
            Box::new(FootPlayer::enter(&mut session.world, self.camera.focus)?)
        };
        self.camera.distance = player.distance();
        self.camera.look_over_hills();
        session.player = Some(player);
        Ok(())
    }

    fn act(&mut self, action: &Action, session: &mut Session, ray: Ray) -> Outcome {
        if matches!(action, Action::Reset | Action::Load(_) | Action::Open { .. }) {
            self.release(session)?;
        }
        match action {
            Action::Throw => session.throw(ray)?,
            Action::Explode => session.explode(ray)?,
            Action::Pour => session.pour(self.camera.focus)?,
            Action::Pause => session.paused ^= true,
            Action::Step => (session.paused, session.single_step) = (true, true),
            Action::Slow => session.slow ^= true,
            Action::Sleep => {
                let settings = session.world.settings();
                session.world.set_settings(settings.sleep(!settings.sleep))?;
            }
            Action::Reset => session.reset()?,
            Action::Switch => session.switch(!session.world.backend().is_gpu())?,
            Action::Contacts => session.overlays.contacts ^= true,
            Action::Bounds => session.overlays.bounds ^= true,
            Action::Velocities => session.overlays.velocities ^= true,
            Action::Joints => session.overlays.joints ^= true,
            Action::Frame => {
                let bounds = session.moving_bounds(OUTLIERS)?;
                self.camera = session.camera(bounds, self.aspect);
            }
            Action::Hide => self.hidden ^= true,
            Action::Quit => self.quit = true,
            Action::Play | Action::Drive => self.toggle_player(session, *action == Action::Drive)?,
            Action::Bones => session.shows_bones ^= true,
            Action::Colliders => session.shows_colliders ^= true,
            Action::Dance => session.scene.dance().into_iter().for_each(|dance| dance.is_on ^= true),
            Action::Load(name) => session.load(name)?,
            Action::Open { path, as_scenery } => {
                if let Err(error) = session.open(path, *as_scenery) {
                    return self.fail(Failure::of_file(path, &*error));
                }
            }
            Action::Settings(settings) => session.set_settings(*settings)?,
            Action::Diagnose => session.toggle_diagnosis()?,
            Action::Tune(knobs) => session.scene.tune(*knobs)?,
        }
        if matches!(action, Action::Load(_) | Action::Open { .. }) {
            (self.camera, self.failure) = (session.camera(session.region, self.aspect), None);
        }
        if matches!(action, Action::Settings(_) | Action::Switch | Action::Reset) {
            // The action may have fixed the error.
            self.failure.take_if(|failure| failure.scenery.is_none());
        }
        if self.json { self.report_action(action, session) } else { Ok(()) }
    }

    fn report_action(&self, action: &Action, session: &Session) -> Outcome {
        let (stats, backend) = (session.world.stats(), output::backend_name(session.world.backend()));
        let name =
            format!("{action:?}").to_lowercase().chars().take_while(char::is_ascii_alphabetic).collect::<String>();
        let mut details = json!({
            "scene": session.scene.name, "backend": backend,
            "bodies": stats.bodies, "awake": stats.awake, "steps": stats.steps
        });
        if let Some(player) = &session.player {
            details["player"] = json!(player.focus(&session.world, 1.0)?.to_array());
        }
        details["gravity"] = json!(session.world.settings().gravity.to_array());
        details["solver"] = crate::solving::solver_name(session.world.settings().solver).into();
        details["penalty_stiffness"] = json!(session.world.settings().penalty.map(|penalty| penalty.stiffness));
        if let Some((found, _)) = &session.diagnosis {
            details["diagnosis"] = json!({
                "residual": found.residual, "deepest_overlap_mm": 1e3 * found.deepest_overlap,
                "conflicts": found.conflicts.len()
            });
        }
        if let Some(tuner) = &session.scene.tuner {
            details["springs"] = tuner.report();
            details["springs"]["tip"] = json!(session.scene.tip()?);
        }
        self.report(&name, details)
    }
}
