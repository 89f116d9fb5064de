//! The spans of the `tracing` feature.

use crate::support::*;
use std::sync::{Arc, Mutex};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber, field::Field};

/// Writes each span as its name or its phase, and then its children in brackets.
struct Outline(Arc<Mutex<String>>);

impl Subscriber for Outline {
    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let mut name = span.metadata().name().to_owned();
        span.record(&mut |_: &Field, value: &dyn std::fmt::Debug| name = format!("{value:?}").replace('"', ""));
        self.0.lock().unwrap().push_str(&name);
        Id::from_u64(1)
    }

    fn enter(&self, _: &Id) {
        self.0.lock().unwrap().push('(');
    }

    fn exit(&self, _: &Id) {
        self.0.lock().unwrap().push(')');
    }

    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
}

#[test]
fn a_step_has_a_span_for_each_phase() {
    let (mut world, outline) = (scene(&tumble3d::Backend::cpu(), "wall:3"), Arc::default());
    // With only one subscriber, `tracing` asks whichever thread first reaches a span whether it is wanted, for all threads.
    let _second = tracing::Dispatch::new(Outline(Arc::default()));
    tracing::subscriber::with_default(Outline(Arc::clone(&outline)), || run(&mut world, 1));
    assert_eq!(*outline.lock().unwrap(), "step(edits()pairs()contacts()wake()links()prepare()substeps()finish())");
}
