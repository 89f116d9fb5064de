//! A stacked graph of each phase's time over recent frames, with the budget marked.

use super::session::{BUDGET, HISTORY};
use egui::{Align2, Color32, FontId, Rect, Stroke, Ui, pos2, vec2};
use std::collections::VecDeque;
use std::time::Duration;
use tumble3d::{Phase, Stats};

const HEIGHT: f32 = 90.0;
const COLORS: [Color32; 9] = [
    Color32::from_rgb(170, 176, 188),
    Color32::from_rgb(226, 92, 92),
    Color32::from_rgb(245, 150, 76),
    Color32::from_rgb(110, 215, 215),
    Color32::from_rgb(245, 210, 100),
    Color32::from_rgb(122, 200, 140),
    Color32::from_rgb(70, 150, 215),
    Color32::from_rgb(226, 130, 190),
    Color32::from_rgb(156, 130, 230),
];

fn ms(time: Option<Duration>) -> f32 {
    time.unwrap_or_default().as_secs_f32() * 1e3
}

pub fn show(ui: &mut Ui, history: &VecDeque<Stats>) {
    let Some(last) = history.back() else { return };
    if last.step_time().is_none() {
        ui.weak("This GPU cannot time its work.");
        return;
    }
    let phases = || Phase::ALL.iter().zip(COLORS.into_iter().cycle());
    let (area, _) = ui.allocate_exact_size(vec2(ui.available_width(), HEIGHT), egui::Sense::hover());
    let painter = ui.painter_at(area);
    painter.rect_filled(area, 3, Color32::from_black_alpha(110));

    // Scale to the 90th percentile, so that a rare slow step is clipped instead of flattening the rest.
    let mut totals: Vec<_> = history.iter().map(|stats| ms(stats.step_time())).collect();
    totals.sort_unstable_by(f32::total_cmp);
    let per_ms = HEIGHT / (1.35 * totals[totals.len() * 9 / 10].max(ms(Some(BUDGET))));
    let (width, mut bars) = (area.width() / HISTORY as f32, egui::Mesh::default());
    for (age, stats) in history.iter().rev().enumerate() {
        let mut corner = pos2(area.right() - age as f32 * width, area.bottom());
        for (&phase, color) in phases() {
            let size = vec2(width, ms(stats.time(phase)) * per_ms);
            bars.add_colored_rect(Rect::from_min_max(corner - size, corner), color);
            corner.y -= size.y;
        }
    }
    painter.add(bars);
    let line = area.bottom() - ms(Some(BUDGET)) * per_ms;
    painter.hline(area.x_range(), line, Stroke::new(1.0, Color32::WHITE));
    let label = |place, corner, text| painter.text(place, corner, text, FontId::proportional(12.0), Color32::WHITE);
    label(pos2(area.left() + 4.0, line - 2.0), Align2::LEFT_BOTTOM, format!("{} ms", BUDGET.as_millis()));
    label(area.right_top() + vec2(-4.0, 2.0), Align2::RIGHT_TOP, format!("{:.2} ms a step", ms(last.step_time())));

    egui::Grid::new("phases").min_col_width(0.22 * area.width()).min_row_height(0.0).show(ui, |ui| {
        for (i, (&phase, color)) in phases().enumerate() {
            ui.colored_label(color, phase.name());
            ui.label(format!("{:.2}", ms(last.time(phase))));
            if i % 2 == 1 {
                ui.end_row();
            }
        }
    });
}
