//! Sliders for the stiffness, drag and force of a scene's spring bones, and a plot of the step response.

use super::step_response::{BAND, STEPS, StepResponse, TestChain};
use egui::{Align2, Color32, FontId, Rect, Slider, SliderClamping, Stroke, Ui, pos2, vec2};
use serde_json::{Value, json};
use tumble3d::glam::Vec3;
use tumble3d::spring::{RigDesc, RigHandle, STEPS_PER_SECOND, Springs, Tuning};
use tumble3d::{Backend, Result};

const HEIGHT: f32 = 96.0;
const CURVE: Color32 = Color32::from_rgb(255, 200, 60);
/// The sliders' ranges, in m per step. Real gravity is 0.0027.
const STIFFNESS: [f32; 2] = [1e-4, 0.2];
const FORCE: f32 = 0.01;
/// The panel reports ringing above this many overshoots, and creep if there are none and settling takes longer, s.
const RINGS: usize = 3;
const CREEPS: f32 = 0.75;

/// The sliders' values.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Knobs {
    stiffness: f32,
    drag: f32,
    force: Vec3,
}

pub struct SpringTuner {
    pub knobs: Knobs,
    /// The means of the scene's original tunings, and each rig's original tunings by node.
    means: Knobs,
    own: Vec<Vec<(usize, Tuning)>>,
    chain: TestChain,
    own_response: StepResponse,
    response: StepResponse,
}

impl SpringTuner {
    /// `None` if there are no bones.
    pub fn new(springs: &Springs, rigs: &[(RigHandle, &RigDesc)]) -> Result<Option<Self>> {
        let own = rigs.iter().map(|&(rig, _)| Ok(springs.tunings(rig)?.collect())).collect::<Result<Vec<Vec<_>>>>()?;
        let count = own.iter().flatten().count();
        let chain = rigs.iter().find_map(|(_, desc)| TestChain::of(desc));
        let Some(chain) = chain.filter(|_| count > 0) else { return Ok(None) };
        let mean = |of: &dyn Fn(&Tuning) -> f32| {
            (own.iter().flatten().map(|(_, tuning)| f64::from(of(tuning))).sum::<f64>() / count as f64) as f32
        };
        let force = Vec3::from([0, 1, 2].map(|axis| mean(&|tuning| tuning.spring_force[axis])));
        let means = Knobs { stiffness: mean(&|it| it.stiffness_force), drag: mean(&|it| it.drag_force), force };
        let simulate = || chain.simulate(&Backend::cpu(), |tuning| tuning);
        Ok(Some(Self { knobs: means, means, own, own_response: simulate()?, response: simulate()?, chain }))
    }

    /// Applies the sliders to one bone. Unmoved sliders keep its value, and stiffness is scaled to keep its profile.
    fn changed(&self, knobs: Knobs, own: Tuning) -> Tuning {
        let means = self.means;
        let scaled = (means.stiffness > 0.0).then(|| own.stiffness_force * (knobs.stiffness / means.stiffness));
        own.stiffness_force(scaled.unwrap_or(knobs.stiffness))
            .drag_force(if knobs.drag == means.drag { own.drag_force } else { knobs.drag })
            .spring_force(Vec3::select(knobs.force.cmpeq(means.force), own.spring_force, knobs.force))
    }

    /// Retunes the bones without resetting their motion.
    pub fn set(&mut self, knobs: Knobs, springs: &mut Springs) -> Result<()> {
        let response = self.chain.simulate(&Backend::cpu(), |own| self.changed(knobs, own))?;
        for (rig, own) in springs.rigs().collect::<Vec<_>>().into_iter().zip(&self.own) {
            let own = |node| own.binary_search_by_key(&node, |bone| bone.0).map(|index| own[index].1);
            springs.tune(rig, |node, now| own(node).map_or(now, |own| self.changed(knobs, own)))?;
        }
        (self.knobs, self.response) = (knobs, response);
        Ok(())
    }

    pub fn report(&self) -> Value {
        let (Knobs { stiffness, drag, force }, StepResponse { swings, settles, .. }) = (self.knobs, &self.response);
        json!({
            "stiffness_force": stiffness, "drag_force": drag, "spring_force": force.to_array(),
            "swings": swings, "settling_time": settles
        })
    }

    /// Shows the sliders and the plot. Returns the new values if the user changed any.
    pub fn show(&self, ui: &mut Ui) -> Option<Knobs> {
        let mut knobs = self.knobs;
        (ui.spacing_mut().slider_width, ui.spacing_mut().interact_size.x) = (88.0, 54.0);
        let mut slider = |value: &mut f32, [low, high]: [f32; 2], decimals: usize, name: &str| {
            let slider = Slider::new(value, low..=high).logarithmic(low > 0.0).clamping(SliderClamping::Edits);
            let text = move |value: f64| format!("{:.decimals$}", if value.abs() < 5e-5 { 0.0 } else { value });
            ui.add(slider.custom_formatter(move |value, _| text(value)).text(name));
        };
        slider(&mut knobs.stiffness, STIFFNESS, 4, "Stiffness Force");
        slider(&mut knobs.drag, [0.0, 1.0], 2, "Drag Force");
        for (axis, name) in ["Spring Force X", "Spring Force Y", "Spring Force Z"].into_iter().enumerate() {
            slider(&mut knobs.force[axis], [-FORCE, FORCE], 4, name);
        }
        if ui.add_enabled(self.knobs != self.means, egui::Button::new("Back to its own values")).clicked() {
            knobs = self.means;
        }
        self.plot(ui);
        let StepResponse { swings, settles, .. } = self.response;
        let seconds = STEPS as f32 / STEPS_PER_SECOND;
        let rest = settles.map_or(format!("not at rest in {seconds} s"), |time| format!("at rest in {time:.2} s"));
        ui.strong(format!("{swings} swing{}, {rest}", if swings == 1 { "" } else { "s" }));
        ui.label(match swings {
            0 if settles.is_none_or(|time| time > CREEPS) => "It creeps back: lower Drag Force.",
            0..=RINGS => "The tip, after its parent jumps aside.",
            _ => "It rings: raise Drag Force.",
        });
        Some(knobs).filter(|&knobs| knobs != self.knobs)
    }

    fn plot(&self, ui: &mut Ui) {
        let (area, _) = ui.allocate_exact_size(vec2(ui.available_width(), HEIGHT), egui::Sense::hover());
        let painter = ui.painter_at(area);
        let curves = [(&self.own_response, Color32::from_gray(110)), (&self.response, CURVE)];
        let top = 1.1 * curves.iter().flat_map(|(it, _)| &it.curve).fold(1f32, |top, away| top.max(away.abs()));
        let at = |step: f32, away: f32| area.lerp_inside(vec2(step / STEPS as f32, 0.5 - 0.5 * away / top));
        painter.rect_filled(area, 3, Color32::from_black_alpha(110));
        let band = Rect::from_two_pos(at(0.0, BAND), at(STEPS as f32, -BAND));
        painter.rect_filled(band, 0, Color32::from_white_alpha(14));
        for second in 1..=STEPS / STEPS_PER_SECOND as usize {
            let x = at(second as f32 * STEPS_PER_SECOND, 0.0).x;
            painter.vline(x, area.y_range(), Stroke::new(1.0, Color32::from_white_alpha(14)));
            let (corner, font) = (pos2(x - 3.0, area.bottom()), FontId::proportional(11.0));
            painter.text(corner, Align2::RIGHT_BOTTOM, format!("{second} s"), font, Color32::GRAY);
        }
        for (response, color) in curves {
            let points = response.curve.iter().enumerate().map(|(step, &away)| at(step as f32, away));
            painter.line(points.collect(), Stroke::new(1.5, color));
        }
    }
}
