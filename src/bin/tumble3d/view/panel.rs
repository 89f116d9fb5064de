//! The panel, and the list of keys.

use super::controls::{Action, KEYS, MOUSE};
use super::session::{BUDGET, Session};
use super::{graph, player};
use crate::Outcome;
use egui::{Align2, Color32, RichText, Ui};
use tumble3d::Budget;
use tumble3d::glam::Vec3;
use tumble3d::scenes::{Family, families};

const WIDTH: f32 = 250.0;
const MARGIN: f32 = 12.0;
const WARNING: Color32 = Color32::from_rgb(255, 150, 110);

pub struct Panel {
    /// The scene that is being chosen.
    family: &'static Family,
    size: u32,
    /// The last thing that went wrong.
    pub error: Option<String>,
}

impl Panel {
    pub fn new(scene: &str) -> Self {
        let (name, size) = scene.split_once(':').unwrap_or((scene, ""));
        let family = families().iter().find(|known| known.name == name).unwrap_or(&families()[0]);
        let by_word = (1..=family.words.len() as u32).find(|&n| family.member(n) == scene);
        Self { family, size: by_word.or(size.parse().ok()).unwrap_or(family.usual), error: None }
    }

    pub fn show(&mut self, ui: &Ui, session: &mut Session) -> Outcome<Vec<Action>> {
        let mut actions = Vec::new();
        let mut settings = session.world.settings();
        sheet(ui, "panel", Align2::LEFT_TOP, |ui| {
            ui.set_width(WIDTH);
            ui.label(RichText::new("tumble3d").size(20.0).strong());
            self.scene(ui, &mut actions);
            if self.error.as_ref().is_some_and(|error| ui.button(RichText::new(error).color(WARNING)).clicked()) {
                self.error = None;
            }
            ui.separator();
            switches(ui, session, &mut actions);
            ui.separator();
            let mut gravity = -settings.gravity.y;
            ui.add(
                egui::Slider::new(&mut settings.substeps, 1..=60)
                    .clamping(egui::SliderClamping::Edits)
                    .text("substeps"),
            );
            ui.add(egui::Slider::new(&mut gravity, -5.0..=30.0).fixed_decimals(2).text("gravity"));
            settings.gravity = Vec3::NEG_Y * gravity;
            if ui.checkbox(&mut { settings.sleep }, "Let bodies sleep").changed() {
                actions.push(Action::Sleep);
            }
            budget(ui, session);
            ui.separator();
            counts(ui, session);
            graph::show(ui, &session.history);
        });
        session.world.set_settings(settings)?;
        // In a narrow window the two would overlap.
        if ui.max_rect().width() > 2.0 * WIDTH + 4.0 * MARGIN {
            sheet(ui, "keys", Align2::RIGHT_TOP, keys);
        }
        Ok(actions)
    }

    fn scene(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        ui.horizontal(|ui| {
            let mut load = false;
            egui::ComboBox::from_id_salt("scene").selected_text(self.family.name).height(460.0).show_ui(ui, |ui| {
                for family in families() {
                    if ui
                        .selectable_label(self.family.name == family.name, family.name)
                        .on_hover_text(family.summary)
                        .clicked()
                    {
                        (self.family, self.size, load) = (family, family.usual, true);
                    }
                }
            });
            for (n, word) in (1..).zip(self.family.words) {
                load |= ui.selectable_value(&mut self.size, n, *word).clicked();
            }
            if self.family.words.is_empty() {
                ui.add(egui::DragValue::new(&mut self.size).prefix("N = "));
                load |= ui.button("Load").clicked();
            }
            if load {
                self.error = None;
                actions.push(Action::Load(self.family.member(self.size)));
            }
        });
    }
}

fn sheet(ui: &Ui, name: &str, corner: Align2, contents: impl FnOnce(&mut Ui)) {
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
    let (on_gpu, overlays) = (session.world.backend().is_gpu(), session.overlays);
    let rows: [&[(&str, Option<bool>, Action)]; 5] = [
        &[("GPU", Some(on_gpu), Action::Switch), ("CPU", Some(!on_gpu), Action::Switch)],
        &[
            ("Pause", Some(session.paused), Action::Pause),
            ("Slow", Some(session.slow), Action::Slow),
            ("Step", None, Action::Step),
            ("Reset", None, Action::Reset),
        ],
        &[("Throw", None, Action::Throw), ("Explode", None, Action::Explode), ("Pour", None, Action::Pour)],
        &[("Contacts", Some(overlays.contacts), Action::Contacts), ("Bounds", Some(overlays.bounds), Action::Bounds)],
        &[
            ("Velocities", Some(overlays.velocities), Action::Velocities),
            ("Joints", Some(overlays.joints), Action::Joints),
        ],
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
