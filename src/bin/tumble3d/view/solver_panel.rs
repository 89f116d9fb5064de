//! The panel's controls for the solver and the contact model, and its diagnosis.

use super::messages::WARNING;
use crate::solving::solver_name;
use egui::{Slider, SliderClamping, Ui};
use tumble3d::lcp::Method;
use tumble3d::{Diagnosis, Penalty, Settings, World};

/// The initial penalty stiffness as a fraction of the world's limit, which leaves a margin for adding lighter bodies.
const PENALTY_FRACTION: f32 = 0.1;

pub fn choice(ui: &mut Ui, world: &World, settings: &mut Settings) {
    egui::ComboBox::from_label("solver").selected_text(solver_name(settings.solver)).show_ui(ui, |ui| {
        for solver in [None].into_iter().chain(Method::ALL.iter().copied().map(Some)) {
            ui.selectable_value(&mut settings.solver, solver, solver_name(solver));
        }
    });
    match settings.solver {
        Some(method) => solver_options(ui, method, settings),
        None => penalty(ui, world, settings),
    }
}

fn solver_options(ui: &mut Ui, method: Method, settings: &mut Settings) {
    settings.penalty = None;
    let options = &mut settings.solver_options;
    let mut tolerance = options.tolerance_for(method);
    let slider = Slider::new(&mut tolerance, 1e-12..=0.1).logarithmic(true).clamping(SliderClamping::Edits);
    if ui.add(slider.custom_formatter(|value, _| format!("{value:.0e}")).text("tolerance")).changed() {
        options.tolerance = Some(tolerance);
    }
    let mut iterations = options.most_iterations();
    let slider = Slider::new(&mut iterations, 1..=10_000).logarithmic(true).clamping(SliderClamping::Edits);
    if !method.is_direct() && ui.add(slider.text("iterations")).changed() {
        options.iterations = Some(iterations);
    }
}

fn penalty(ui: &mut Ui, world: &World, settings: &mut Settings) {
    let mut on = settings.penalty.is_some();
    if ui.checkbox(&mut on, "Penalty contact").changed() {
        settings.penalty = on.then(|| Penalty::new(PENALTY_FRACTION * world.stiffest_penalty()));
    }
    if let Some(penalty) = &mut settings.penalty {
        let max = world.stiffest_penalty();
        let slider = Slider::new(&mut penalty.stiffness, 1e-5 * max..=max).logarithmic(true);
        ui.add(slider.clamping(SliderClamping::Edits).custom_formatter(|value, _| format!("{value:.1e}")).text("N/m"));
    }
}

pub fn diagnosis(ui: &mut Ui, Diagnosis { residual, deepest_overlap, conflicts, .. }: &Diagnosis) {
    ui.label(format!("residual {residual:.1e}, deepest overlap {:.2} mm", 1e3 * deepest_overlap));
    let text = format!("{} bodies in conflict", conflicts.len());
    _ = if conflicts.is_empty() { ui.label(text) } else { ui.colored_label(WARNING, text) };
}
