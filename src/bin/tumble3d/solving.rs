//! The flags that choose the solver and the contact model.

use crate::{Outcome, output};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use tumble3d::lcp::{Method, Options};
use tumble3d::scenes::Scene;
use tumble3d::{Backend, BodyDesc, Penalty, Settings, World};

const DEFAULT_SOLVER: &str = "default";
/// The default stiffness as a fraction of the stable maximum. It leaves a margin for bodies with many contacts.
const STIFFNESS_FRACTION: f32 = 0.5;

#[derive(Args, Clone)]
#[command(next_help_heading = "Solver")]
pub struct Solving {
    /// The solver. All except the default run only on the CPU [default: default]
    #[arg(long, value_name = "NAME", value_parser = solvers())]
    solver: Option<Solver>,
    /// The iteration limit of gauss-seidel, jacobi or cg [default: 1000, and in `compare` up to 100000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    iterations: Option<u32>,
    /// The residual that counts as converged [default: 1e-9 for lemke and dantzig, 1e-6 for the others]
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    tolerance: Option<f64>,
    /// Run jacobi without averaging, to see it diverge
    #[arg(long)]
    no_averaging: bool,
    /// The contact model [default: impulse]
    #[arg(long, value_enum)]
    contact: Option<Contact>,
    /// Penalty contact stiffness, N/m [default: half the largest that the substep can integrate]
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    stiffness: Option<f32>,
    /// Penalty contact damping, as a fraction of critical damping [default: 1]
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    damping: Option<f32>,
    /// The gap at which the penalty force starts, m [default: 0]
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    distance: Option<f32>,
}

#[derive(Clone, Copy)]
struct Solver(Option<Method>);

fn solvers() -> impl TypedValueParser<Value = Solver> {
    let names = [DEFAULT_SOLVER].into_iter().chain(Method::ALL.iter().map(|method| method.name()));
    PossibleValuesParser::new(names).map(|name| Solver(name.parse().ok()))
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Contact {
    /// Rigid contact, solved with impulses
    Impulse,
    /// Soft contact, with spring forces
    Penalty,
}

pub fn solver_name(solver: Option<Method>) -> &'static str {
    solver.map_or(DEFAULT_SOLVER, Method::name)
}

pub fn contact_name(settings: &Settings) -> &'static str {
    if settings.penalty.is_some() { "penalty" } else { "impulse" }
}

impl Solving {
    pub fn method(&self) -> Option<Method> {
        self.method_for(Settings::default())
    }

    /// The solver that `--solver` names, or else the one in the settings.
    pub fn method_for(&self, settings: Settings) -> Option<Method> {
        self.solver.map_or(settings.solver, |solver| solver.0)
    }

    pub fn options(&self) -> Options {
        self.options_over(Options::default())
    }

    fn options_over(&self, options: Options) -> Options {
        let options = self.iterations.into_iter().fold(options, Options::iterations);
        self.tolerance.into_iter().fold(options, Options::tolerance).averaging(options.averaging && !self.no_averaging)
    }

    /// A copy of these flags with the default solver and no solver options.
    pub fn without_solver(&self) -> Self {
        Self { solver: Some(Solver(None)), iterations: None, tolerance: None, no_averaging: false, ..self.clone() }
    }

    /// Warns of flags that will have no effect.
    fn warn_of_unused_flags(&self, method: Option<Method>, is_penalty: bool) {
        if method.is_none() && self.options() != Options::default() {
            output::note(
                "--iterations, --tolerance and --no-averaging need --solver; the default solver has --substeps",
            );
        }
        if !is_penalty && self.stiffness.or(self.damping).or(self.distance).is_some() {
            output::note("--stiffness, --damping and --distance need --contact penalty");
        }
    }

    /// Overrides the settings that the flags name, and keeps the rest.
    pub fn apply(&self, settings: Settings, scene: &Scene) -> Outcome<Settings> {
        let is_penalty = self.contact.map_or(settings.penalty.is_some(), |contact| contact == Contact::Penalty);
        let method = self.method_for(settings);
        self.warn_of_unused_flags(method, is_penalty);
        let solving = settings.solver(method).solver_options(self.options_over(settings.solver_options));
        if !is_penalty {
            return Ok(solving.penalty(None));
        }
        let mut trial = World::on(&Backend::cpu());
        trial.set_settings(settings.penalty(None))?;
        // Only a world computes masses and the stiffness limit. Reset each body's motion, which may be out of range.
        let at_origin =
            |body: &BodyDesc| body.clone().position([0.0; 3]).linear_velocity([0.0; 3]).angular_velocity([0.0; 3]);
        trial.add_bodies(scene.bodies.iter().map(at_origin))?;
        let mut penalty = settings.penalty.unwrap_or(Penalty::new(STIFFNESS_FRACTION * trial.stiffest_penalty()));
        penalty.stiffness = self.stiffness.unwrap_or(penalty.stiffness);
        let penalty = self.damping.into_iter().fold(penalty, Penalty::damping);
        trial.set_settings(solving.penalty(self.distance.into_iter().fold(penalty, Penalty::distance)))?;
        Ok(trial.settings())
    }
}
