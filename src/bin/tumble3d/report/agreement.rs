//! Runs `tumble3d check` on each scene, for as many steps as there is time for.

use super::budget::{self, Budget};
use super::plan::Plan;
use super::supervisor::Supervisor;
use super::task::{Status, Task};
use serde::Serialize;
use serde_json::Value;

/// Every scene first takes this many steps. That covers all scenes even on a slow device, and measures a step's cost.
const TRIAL_STEPS: u64 = 20;

#[derive(Serialize)]
pub struct Agreement {
    pub scene: String,
    pub steps: u64,
    /// Why fewer steps were taken than planned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shortened: Option<String>,
    /// The result is the JSON that `check --json` prints.
    #[serde(flatten)]
    pub status: Status<Value>,
}

impl Agreement {
    pub fn agrees(&self) -> bool {
        self.status.result().is_some_and(|report| report["agrees"] == true)
    }

    /// The first difference between the back ends, if any.
    pub fn difference(&self) -> Option<&str> {
        let report = self.status.result().filter(|_| !self.agrees())?;
        Some(report["first_difference"].as_str().unwrap_or_default())
    }
}

pub fn check_all(worker: &mut Supervisor, plan: &Plan, has_gpu: bool, budget: &Budget) -> Vec<Agreement> {
    let scenes = if has_gpu { plan.checked_scenes.as_slice() } else { &[] };
    let mut run = |scene: &str, steps, limit| {
        let status = worker.run(&Task::CrossCheck { scene: scene.into(), steps }, limit);
        (Agreement { scene: scene.into(), steps, shortened: None, status }, worker.last_seconds / steps as f64)
    };
    let trial = |(done, scene): (usize, &String)| {
        let left = budget.left();
        run(scene, TRIAL_STEPS, budget::limit(left / (scenes.len() - done) as f64, left))
    };
    let mut trials: Vec<_> = scenes.iter().enumerate().map(trial).collect();

    // Each scene takes as many steps as the time allows for all the remaining scenes.
    let mut remaining: Vec<_> = trials.iter_mut().filter(|(trial, _)| trial.agrees()).collect();
    let mut cost_of_remaining: f64 = remaining.iter().map(|(_, step_cost)| step_cost).sum();
    // Cheapest first, so that underestimating an expensive scene starves the fewest others.
    remaining.sort_by(|a, b| a.1.total_cmp(&b.1));
    for (agreement, step_cost) in remaining {
        let steps = budget::steps_within(budget.left(), cost_of_remaining.max(*step_cost), plan.steps);
        cost_of_remaining -= *step_cost;
        let mut why = format!("{} steps would not fit in the time", plan.steps);
        if steps > TRIAL_STEPS {
            let (longer, _) = run(&agreement.scene, steps, budget::limit(steps as f64 * *step_cost, budget.left()));
            match longer.status {
                Status::TimedOut { reason } | Status::LeftOut { reason } => {
                    why = format!("{steps} steps were tried, but {reason}")
                }
                _ => *agreement = longer,
            }
        }
        agreement.shortened = (agreement.steps < plan.steps).then_some(why);
    }
    trials.into_iter().map(|(agreement, _)| agreement).collect()
}
