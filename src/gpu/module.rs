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
    /// `source` is from [`source`](Self::source), with the same `own`.
    pub fn new(access: &Access, source: &Source, own: &'static [(Own, &'static str)]) -> Result<Self> {
        let (used, first_own) = (source.kernels().map_err(Error::Gpu)?, source.resources.len() - own.len());
        access.guarded(|| Ok(Self { kernels: compile(&access.device, source, used), own, first_own }))
    }

    pub fn source(shaders: &str, own: &[(Own, &str)]) -> Source {
        let mut source = Source::of(shaders);
        own.iter().for_each(|(_, declaration)| source.bind(Resource::Target, declaration));
        source
    }

    pub fn get(&self, name: &str) -> &Kernel {
        &self.kernels[name]
    }

    pub fn own(&self, binding: u32) -> Option<Own> {
        (binding as usize).checked_sub(self.first_own).map(|place| self.own[place].0)
    }
}
