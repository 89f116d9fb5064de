//! A world's rigid complementarity problem (LCP), and how well its steps solve it.

use super::World;
use super::engine::Engine;
use crate::cpu::Survey;
use crate::lcp::Problem;
use crate::state::Edit;
use crate::{Backend, BodyHandle, Result};

/// How well the last step satisfied the contacts and joints.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Diagnosis {
    /// Zero if every constraint is met, and about one if the worst is not met at all.
    ///
    /// With a [`Settings::solver`](crate::Settings::solver), this is the largest residual of the step's solves. With
    /// the default solver, or once every body sleeps, it is the residual of the step's last forces in the rigid problem
    /// of one more substep.
    pub residual: f64,
    /// The deepest penetration between any two colliders that push each other, m.
    pub deepest_overlap: f32,
    /// The dynamic bodies whose contacts and joints contradict each other, so that no small displacement satisfies them
    /// all within 5 mm (less for small bodies). Sorted by slot.
    pub conflicts: Vec<BodyHandle>,
}

/// # Solvers
///
/// These calls work on a copy of the world, in which every body is awake. They wait for a GPU, and change nothing.
/// They cost a few steps of the CPU back end, but a search for conflicts among deep overlaps may cost hundreds.
impl World {
    /// The next step's rigid problem: all contacts and joints over one time step, with no softness or hidden depth.
    ///
    /// A contact has a row for each point, then two tangents and a twist if it has friction, and two more rows if it
    /// has rolling friction. A joint has a row for each lock, limit and motor. Wheels, gears and paths have none, nor
    /// do rigid welds, whose bodies count as one. The offsets hold each gap divided by the time step, so a solution
    /// removes every overlap in one step. An overlap or joint error of up to 5 mm (less for small bodies) counts as
    /// zero, so the solution for a world at rest is its weights.
    ///
    /// ```
    /// use tumble3d::lcp::{Method, Options, Status};
    /// use tumble3d::{Backend, World, scenes::Scene};
    ///
    /// # fn main() -> tumble3d::Result<()> {
    /// let mut world = World::on(&Backend::cpu());
    /// Scene::named("column:3")?.add_to(&mut world)?;
    /// assert_eq!(world.problem()?.solve(Method::Dantzig, &Options::default())?.status, Status::Converged);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "LCP")]
    pub fn problem(&self) -> Result<Problem> {
        Ok(self.problem_with_bodies()?.0)
    }

    /// Like [`problem`](Self::problem), with each row's two bodies. The first is `None` for a joint to the world.
    pub fn problem_with_bodies(&self) -> Result<(Problem, Vec<[Option<BodyHandle>; 2]>)> {
        let (problem, slots) = self.survey(|survey| survey.problem())?;
        let handle = |slot: u32| self.registry.model.bodies.get(slot as usize).map(|_| self.registry.handle(slot));
        Ok((problem, slots.into_iter().map(|slots| slots.map(handle)).collect()))
    }

    /// The last step's residual, the deepest overlap, and the bodies whose constraints cannot be met.
    pub fn diagnose(&self) -> Result<Diagnosis> {
        let solved = self.engine.residual();
        self.survey(|mut survey| {
            let (residual, deepest_overlap) = (solved.unwrap_or_else(|| survey.residual()), survey.deepest_overlap());
            let conflicts = survey.conflicts().into_iter().filter(|&slot| self.registry.model.is_dynamic(slot));
            let conflicts = conflicts.map(|slot| self.registry.handle(slot)).collect();
            Diagnosis { residual, deepest_overlap, conflicts }
        })
    }

    fn survey<T>(&self, look: impl FnOnce(Survey<'_>) -> T) -> Result<T> {
        let mut copy = self.copy_to(&Backend::cpu())?;
        copy.get_ready(1)?;
        let (model, changes) = (&copy.registry.model, &copy.registry.changes);
        #[cfg_attr(not(feature = "gpu"), expect(irrefutable_let_patterns))]
        let Engine::Cpu(mut cpu) = copy.engine else { unreachable!("the copy is on the CPU") };
        model.moving_bodies.iter().for_each(|slot| cpu.motion.apply(slot, &Edit::Wake));
        cpu.survey(model, changes, &self.settings).map(look)
    }
}
