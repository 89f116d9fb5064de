//! The control panel and the key help.

use super::controls::{Action, KEYS, MOUSE};
use super::messages::{self, Failure, WARNING};
use super::session::{BUDGET, Session};
use super::{player, solver_panel, timing_graph};
use crate::source::Source;
use egui::{Align2, Color32, RichText, Ui};
use tumble3d::Budget;
use tumble3d::glam::Vec3;
use tumble3d::scenes::{Family, families};

const WIDTH: f32 = 250.0;
const MARGIN: f32 = 12.0;

pub struct Panel {
    /// The scene family selected in the picker.
    family: &'static Family,
    size: u32,
}

impl Panel {
    pub fn new(scene: &str) -> Self {
        let (name, size) = scene.split_once(':').unwrap_or((scene, ""));
        let family = families().iter().find(|known| known.name == name).unwrap_or(&families()[0]);
        let by_word = (1..=family.words.len() as u32).find(|&n| family.member(n) == scene);
        Self { family, size: by_word.or(size.parse().ok()).unwrap_or(family.usual) }
    }

    pub fn show(&mut self, ui: &Ui, session: &mut Session, failure: &mut Option<Failure>) -> Vec<Action> {
        // In a narrow window two panels would overlap.
        let is_wide = ui.max_rect().width() > 2.0 * WIDTH + 6.0 * MARGIN;
        let mut actions = Vec::new();
        let mut settings = session.world.settings();
        floating_panel(ui, "panel", Align2::LEFT_TOP, |ui| {
            ui.set_width(WIDTH);
            ui.label(RichText::new("tumble3d").size(20.0).strong());
            let is_file = !matches!(session.scene.source, Source::BuiltIn(_));
            self.scene(ui, is_file, &mut actions);
            if is_file {
                let name = messages::short_name(session.scene.name.as_ref());
                ui.add(egui::Label::new(RichText::new(name).strong()).truncate());
            }
            messages::failure(ui, failure, &mut actions);
            messages::warnings(ui, &session.scene);
            ui.separator();
            switches(ui, session, &mut actions);
            file_switches(ui, session, &mut actions);
            if !is_wide {
                springs(ui, session, &mut actions);
            }
            ui.separator();
            let slider = egui::Slider::new(&mut settings.substeps, 1..=60).clamping(egui::SliderClamping::Edits);
            ui.add(slider.text("substeps"));
            gravity(ui, session, &mut settings.gravity);
            if ui.checkbox(&mut { settings.sleep }, "Let bodies sleep").changed() {
                actions.push(Action::Sleep);
            }
            budget(ui, session);
            ui.separator();
            solver_panel::choice(ui, &session.world, &mut settings);
            if ui.checkbox(&mut session.diagnosis.is_some(), "Diagnose").changed() {
                actions.push(Action::Diagnose);
            }
            session.diagnosis.iter().for_each(|(diagnosis, _)| solver_panel::diagnosis(ui, diagnosis));
            ui.separator();
            counts(ui, session);
            timing_graph::show(ui, &session.history);
        });
        if settings != session.world.settings() {
            actions.insert(0, Action::Settings(settings));
        }
        if is_wide && session.scene.tuner.is_some() {
            floating_panel(ui, "springs", Align2::RIGHT_TOP, |ui| {
                ui.set_width(WIDTH);
                springs(ui, session, &mut actions);
                ui.collapsing("Keys", keys);
            });
        } else if is_wide {
            floating_panel(ui, "keys", Align2::RIGHT_TOP, keys);
        }
        actions
    }

    fn scene(&mut self, ui: &mut Ui, is_file: bool, actions: &mut Vec<Action>) {
        ui.horizontal(|ui| {
            let (mut load, name) = (false, if is_file { "built-in scenes" } else { self.family.name });
            egui::ComboBox::from_id_salt("scene").selected_text(name).height(460.0).show_ui(ui, |ui| {
                for family in families() {
                    let label = ui.selectable_label(self.family.name == family.name, family.name);
                    if label.on_hover_text(family.summary).clicked() {
                        (self.family, self.size, load) = (family, family.usual, true);
                    }
                }
            });
            for (n, word) in (1..).zip(self.family.words).filter(|_| !is_file) {
                load |= ui.selectable_value(&mut self.size, n, *word).clicked();
            }
            if self.family.words.is_empty() && !is_file {
                ui.add(egui::DragValue::new(&mut self.size).prefix("N = "));
                load |= ui.button("Load").clicked();
            }
            if load {
                actions.push(Action::Load(self.family.member(self.size)));
            }
        });
    }
}

fn floating_panel(ui: &Ui, name: &str, corner: Align2, contents: impl FnOnce(&mut Ui)) {
    let frame =
        egui::Frame::new().fill(Color32::from_rgba_unmultiplied(18, 22, 30, 228)).corner_radius(8).inner_margin(MARGIN);
    let height = (ui.max_rect().height() - 4.0 * MARGIN).max(1.0);
    let area = egui::Area::new(egui::Id::unique(name)).anchor(corner, -MARGIN * corner.to_sign()).fade_in(false);
    area.default_height(height).show(ui.ctx(), |ui| {
        frame.show(ui, |ui| {
            egui::ScrollArea::vertical().max_height(height).min_scrolled_height(height).show(ui, contents)
        });
    });
}

fn switches(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    let (on_gpu, shown) = (session.world.backend().is_gpu(), session.overlays);
    let rows: [&[(&str, Option<bool>, Action)]; 5] = [
        &[("GPU", Some(on_gpu), Action::Switch), ("CPU", Some(!on_gpu), Action::Switch)],
        &[
            ("Pause", Some(session.paused), Action::Pause),
            ("Slow", Some(session.slow), Action::Slow),
            ("Step", None, Action::Step),
            ("Reset", None, Action::Reset),
        ],
        &[("Throw", None, Action::Throw), ("Explode", None, Action::Explode), ("Pour", None, Action::Pour)],
        &[("Contacts", Some(shown.contacts), Action::Contacts), ("Bounds", Some(shown.bounds), Action::Bounds)],
        &[("Velocities", Some(shown.velocities), Action::Velocities), ("Joints", Some(shown.joints), Action::Joints)],
    ];
    for row in rows {
        ui.columns(row.len(), |columns| {
            for (ui, (label, on, action)) in columns.iter_mut().zip(row) {
                let button = egui::Button::new(*label).selected(*on == Some(true));
                let chosen_already = *action == Action::Switch && *on == Some(true);
                if ui.add_sized([ui.available_width(), 22.0], button).clicked() && !chosen_already {
                    actions.push(action.clone());
                }
            }
        });
    }
}

/// The checkboxes that appear only for files and spring bones.
fn file_switches(ui: &mut Ui, session: &mut Session, actions: &mut Vec<Action>) {
    let (is_file, has_springs) = (session.scene.file.is_some(), session.scene.tuner.is_some());
    let switches = [
        ("Colliders", is_file.then_some(session.shows_colliders), Action::Colliders),
        ("Bones", (is_file || has_springs).then_some(session.shows_bones), Action::Bones),
        ("Dance", session.scene.dance().map(|dance| dance.is_on), Action::Dance),
    ];
    if is_file || has_springs {
        ui.horizontal(|ui| {
            for (label, on, action) in switches {
                actions.extend(on.is_some_and(|mut on| ui.checkbox(&mut on, label).changed()).then_some(action));
            }
        });
    }
}

fn springs(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    if let Some(tuner) = &session.scene.tuner {
        ui.label(RichText::new("Spring bones").size(16.0).strong());
        ui.scope(|ui| actions.extend(tuner.show(ui).map(Action::Tune)));
    }
}

/// The gravity slider. It acts along the file's gravity direction, which may point anywhere.
fn gravity(ui: &mut Ui, session: &Session, gravity: &mut Vec3) {
    let own = session.scene.source.gltf().and_then(|model| model.gravity());
    let down = own.and_then(Vec3::try_normalize).unwrap_or(Vec3::NEG_Y);
    let mut strength = gravity.dot(down);
    let slider = egui::Slider::new(&mut strength, -5.0..=30.0).clamping(egui::SliderClamping::Edits);
    if ui.add(slider.fixed_decimals(2).text("gravity")).changed() {
        *gravity = down * strength;
    }
}

fn budget(ui: &mut Ui, session: &mut Session) {
    let mut on = session.budget.is_some();
    if ui.checkbox(&mut on, format!("Fit the substeps to {} ms", BUDGET.as_millis())).changed() {
        session.budget = on.then(|| Budget::new(BUDGET));
    }
    if session.budget.as_ref().is_some_and(|budget| !budget.can_be_met()) {
        ui.colored_label(WARNING, "Even the fewest substeps take longer.");
    }
}

fn counts(ui: &mut Ui, session: &Session) {
    let stats = session.world.stats();
    ui.add(egui::Label::new(RichText::new(session.world.backend().adapter().unwrap_or("CPU")).weak()).truncate());
    egui::Grid::new("counts").min_col_width(0.22 * WIDTH).show(ui, |ui| {
        let counts = [
            ("bodies", stats.bodies.to_string()),
            ("awake", stats.awake.to_string()),
            ("pairs", stats.pairs.to_string()),
            ("contacts", stats.contacts.to_string()),
            ("steps", stats.steps.to_string()),
            ("replays", stats.replays.to_string()),
            ("MiB", format!("{:.1}", stats.bytes as f64 / f64::from(1 << 20))),
        ];
        for row in counts.chunks(2) {
            for (name, value) in row {
                ui.label(*name);
                ui.strong(value);
            }
            ui.end_row();
        }
    });
}

fn keys(ui: &mut Ui) {
    egui::Grid::new("keys").min_row_height(0.0).show(ui, |ui| {
        let keys = KEYS.iter().map(|(key, _, effect)| (key.name(), *effect));
        for (input, effect) in MOUSE.iter().copied().chain(keys).chain(player::HELP.iter().copied()) {
            ui.strong(input);
            ui.label(effect);
            ui.end_row();
        }
    });
}
