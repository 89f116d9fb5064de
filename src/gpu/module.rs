//! Kernels apart from the step's, which have buffers of their own.

use super::access::Access;
use super::context::{Kernel, compile};
use super::source::{Resource, Source};
use crate::{Error, Result};
use std::collections::HashMap;

/// `Own` names the buffers that the step's kernels have no name for.
pub struct Module<Own: 'static> {
    kernels: HashMap<String, Kernel>,
    /// Each with its declaration.
    own: &'static [(Own, &'static str)],
    /// The binding of the first of those.
    first_own: usize,
}

impl<Own: Copy> Module<Own> {
    pub fn new(access: &Access, shaders: &str, own: &'static [(Own, &'static str)]) -> Result<Self> {
        let mut source = Source::of(shaders);
        let first_own = source.resources.len();
        own.iter().for_each(|(_, declaration)| source.bind(Resource::Target, declaration));
        let used = source.kernels().map_err(Error::Gpu)?;
        access.guarded(|| Ok(Self { kernels: compile(&access.device, &source, used), own, first_own }))
    }

    pub fn get(&self, name: &str) -> &Kernel {
        &self.kernels[name]
    }

    pub fn own(&self, binding: u32) -> Option<Own> {
        (binding as usize).checked_sub(self.first_own).map(|place| self.own[place].0)
    }
}
