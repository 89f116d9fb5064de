//! Which colliders a query sees.

use crate::state::{Collider, DYNAMIC, KINEMATIC, SENSOR, STATIC};
use crate::{BodyHandle, BodyKind, ColliderRef, Error, Result};
use std::{fmt, sync::Arc};

/// Which colliders a query sees. The default is all except sensors.
///
/// ```
/// use tumble3d::{BodyKind, query::Filter};
/// let scenery = Filter::new().mask(0b11).kinds([BodyKind::Static]).predicate(|collider| collider.body_data != 7);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Filter<'a> {
    pub(crate) mask: u32,
    /// A bit for each value of a collider's `kind`.
    pub(crate) kinds: u32,
    /// The flags that a collider must not have.
    pub(crate) skipped_flags: u32,
    pub(crate) skips_inside: bool,
    /// The excluded bodies, sorted.
    pub(crate) excluded: Vec<BodyHandle>,
    predicate: Option<Arc<dyn Fn(ColliderRef) -> bool + Send + Sync + 'a>>,
}

impl<'a> Filter<'a> {
    /// Every collider that is not a sensor.
    pub fn new() -> Self {
        let (kinds, excluded) = (1 << STATIC | 1 << KINEMATIC | 1 << DYNAMIC, Vec::new());
        Self { mask: u32::MAX, kinds, skipped_flags: SENSOR, skips_inside: false, excluded, predicate: None }
    }

    /// Sees only colliders on one of these [layers](crate::ColliderDesc::layers). Their own masks are ignored.
    pub fn mask(self, mask: u32) -> Self {
        Self { mask, ..self }
    }

    /// Sees only bodies of these kinds.
    pub fn kinds(self, kinds: impl IntoIterator<Item = BodyKind>) -> Self {
        let bit = |kind| match kind {
            BodyKind::Static => 1 << STATIC,
            BodyKind::Kinematic => 1 << KINEMATIC,
            BodyKind::Dynamic => 1 << DYNAMIC,
        };
        Self { kinds: kinds.into_iter().fold(0, |kinds, kind| kinds | bit(kind)), ..self }
    }

    /// Sees sensors too.
    pub fn with_sensors(self) -> Self {
        Self { skipped_flags: 0, ..self }
    }

    /// Excludes these bodies, in addition to any excluded before. A stale handle excludes nothing.
    pub fn excluding(mut self, bodies: impl IntoIterator<Item = BodyHandle>) -> Self {
        self.excluded.extend(bodies);
        self.excluded.sort_unstable();
        self
    }

    /// Skips hits that would have [`inside`](super::Hit::inside) set: a solid, a part of a compound or a triangle in
    /// which a cast starts, or in which a point lies. Overlap queries are not affected.
    pub fn skipping_inside(self) -> Self {
        Self { skips_inside: true, ..self }
    }

    /// Sees only the colliders that `accepts` passes, replacing any earlier predicate. Ray batches refuse predicates.
    ///
    /// The predicate may be called for a collider that is not hit, and more than once.
    pub fn predicate(self, accepts: impl Fn(ColliderRef) -> bool + Send + Sync + 'a) -> Self {
        Self { predicate: Some(Arc::new(accepts)), ..self }
    }

    /// The GPU version is `passes` in `shaders/query/rays.wgsl`.
    pub(crate) fn passes(&self, collider: &Collider, owner: impl FnOnce() -> ColliderRef) -> bool {
        let Collider { layers, kind, flags, .. } = *collider;
        if layers & self.mask == 0 || self.kinds >> kind & 1 == 0 || flags & self.skipped_flags != 0 {
            return false;
        }
        (self.excluded.is_empty() && self.predicate.is_none()) || {
            let owner = owner();
            // Equal handles of different worlds sort together.
            let equal = self.excluded[self.excluded.partition_point(|&it| it < owner.body)..].iter();
            let is_excluded = equal.take_while(|&&it| it == owner.body).any(|it| it.origin.fits(owner.body.origin));
            !is_excluded && self.predicate.as_ref().is_none_or(|test| test(owner))
        }
    }

    /// The CPU refuses a predicate too, so that a program runs on both back ends or on neither.
    pub(crate) fn check_for_batch(&self) -> Result<()> {
        match self.predicate {
            Some(_) => Err(Error::invalid("a batch's filter", "one with a predicate", "one that a GPU can apply")),
            None => Ok(()),
        }
    }
}

impl Default for Filter<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Filter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Filter").field("mask", &self.mask).field("excluded", &self.excluded).finish_non_exhaustive()
    }
}
