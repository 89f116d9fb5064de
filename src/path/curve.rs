//! Builds a path's nodes from the user's points or frames.

use crate::portable::{PortableQuat, rotation_arc};
use crate::state::{MAX_COORDINATE, PathNode, PathPoint};
use crate::{Error, JointFrame, Result, limits};
use glam::{Mat3, Quat, Vec3};
use std::sync::Arc;

const MAX_POINTS: usize = 65_536;
/// The nodes between two points. Over a quarter turn, the distance along the path is then right to 10⁻⁶.
const NODES_PER_SPAN: usize = 8;
/// The least distance between neighbouring points, as a fraction of the path's length or of their coordinates.
const LEAST_SPAN: f32 = 1e-5;
/// The sine of a slope, 64 degrees, above which "up" is undefined and the path keeps its last roll.
const STEEP: f32 = 0.9;

/// A smooth curve with an orientation at each point, whose X axis is the tangent. Clones share its data.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(into = "Form", try_from = "Form"))]
pub struct Path(pub(crate) Arc<Curve>);

impl PartialEq for Path {
    fn eq(&self, Self(other): &Self) -> bool {
        Arc::ptr_eq(&self.0, other) || (self.0.is_closed == other.is_closed && self.0.frames == other.frames)
    }
}

#[derive(Debug)]
pub struct Curve {
    pub frames: Vec<JointFrame>,
    pub is_closed: bool,
    /// A closed path repeats its first node at its end.
    pub nodes: Vec<PathNode>,
}

impl Path {
    /// A cubic spline through the points, whose Y axis points up as far as it can. Points that are evenly spaced on a
    /// circle give that circle. A closed path returns to its first point by itself.
    ///
    /// # Errors
    /// As for [`from_frames`](Self::from_frames).
    pub fn through(points: impl IntoIterator<Item = impl Into<Vec3>>, is_closed: bool) -> Result<Self> {
        let mut points: Vec<Vec3> = points.into_iter().take(MAX_POINTS + 2).map(Into::into).collect();
        if is_closed && points.len() > 1 && points.first() == points.last() {
            points.pop();
        }
        // The tangents need finite points.
        points.iter().try_for_each(|&point| limits::within("a path's point", point, MAX_COORDINATE))?;
        let count = points.len();
        let chord = |i: usize| (points[(i + 1) % count] - points[i % count]).normalize_or(Vec3::X);
        let inner = |i: usize| (chord(i + count - 1) + chord(i)).normalize_or(chord(i));
        let tangent = |i: usize| match i {
            _ if is_closed || (1..count - 1).contains(&i) => inner(i),
            _ if count < 3 => chord(0),
            0 => -inner(1).reflect(chord(0)),
            _ => -inner(i - 1).reflect(chord(i - 1)),
        };
        // The side starts level at the first point that is not steep, and is carried back from there.
        let first = (0..count).find(|&i| tangent(i).y.abs() <= STEEP).unwrap_or(0);
        let carried = |side: Vec3, from: usize, to: usize| {
            rotation_arc(tangent(from).normalize(), tangent(to).normalize()).rotate(side)
        };
        let level_at = |i: usize| tangent(i).cross(Vec3::Y).normalize_or(Vec3::Z);
        let mut side =
            (0..first).rev().fold(if count > 0 { level_at(first) } else { Vec3::Z }, |side, i| carried(side, i + 1, i));
        let frames = (0..count).map(|i| {
            let (x, before) = (tangent(i).normalize(), carried(side, i.saturating_sub(1), i));
            // Keeping the side's sign takes the path upside down over the top of a loop.
            let wanted = if x.y.abs() > STEEP { before } else { level_at(i) * level_at(i).dot(before).signum() };
            side = wanted.reject_from_normalized(x).normalize_or(x.any_orthonormal_vector());
            JointFrame { position: points[i], rotation: Quat::from_mat3(&Mat3::from_cols(x, side.cross(x), side)) }
        });
        Self::from_frames(frames.collect::<Vec<_>>(), is_closed)
    }

    /// A cubic spline through the frames, which passes each along its X axis and with its roll. Use it for banked turns.
    ///
    /// # Errors
    /// If there are under 2 or over 65,536 frames, one is not finite, two neighbours coincide, or the path turns back.
    pub fn from_frames(frames: impl IntoIterator<Item = JointFrame>, is_closed: bool) -> Result<Self> {
        let mut frames: Vec<_> = frames.into_iter().take(MAX_POINTS + 1).collect();
        if !(2..=MAX_POINTS).contains(&frames.len()) {
            let count = if frames.len() > MAX_POINTS { "over the limit".into() } else { frames.len().to_string() };
            return Err(Error::invalid("the number of a path's points", count, format!("from 2 to {MAX_POINTS}")));
        }
        frames.iter().try_for_each(|frame| limits::within("a path's point", frame.position, MAX_COORDINATE))?;
        for frame in &mut frames {
            frame.rotation = limits::unit_rotation("a path's rotation", frame.rotation)?;
        }
        let spans = || (0..frames.len() - usize::from(!is_closed)).map(|i| [i, (i + 1) % frames.len()]);
        let chord_of = |[a, b]: [usize; 2]| frames[b].position - frames[a].position;
        let total: f32 = spans().map(|span| chord_of(span).length()).sum();
        let mut nodes = vec![PathNode { position: frames[0].position, distance: 0.0, rotation: frames[0].rotation }];
        let mut distance = 0.0;
        for span @ [a, b] in spans() {
            let (chord, ends) = (chord_of(span), [frames[a], frames[b]]);
            let refusal = |expected| Error::invalid("a path's span", format!("from point {a} to point {b}"), expected);
            if chord.length() <= LEAST_SPAN * total.max(ends[0].position.length()).max(1.0) {
                return Err(refusal("longer than rounding, between points that differ"));
            }
            if ends.iter().any(|end| chord.dot(end.rotation.rotate(Vec3::X)) <= 0.0) {
                return Err(refusal("within 90 degrees of the path's direction at both ends"));
            }
            add_span(&mut nodes, &mut distance, ends);
        }
        Ok(Self(Arc::new(Curve { frames, is_closed, nodes })))
    }

    /// The length, m.
    pub fn length(&self) -> f32 {
        self.0.nodes.last().map_or(0.0, |node| node.distance)
    }

    /// Whether it returns to its start.
    pub fn is_closed(&self) -> bool {
        self.0.is_closed
    }

    /// The position and orientation at a distance from the start, which wraps on a closed path and stops on an open one.
    pub fn frame_at(&self, distance: f32) -> JointFrame {
        let PathPoint { position, rotation, .. } = PathPoint::at(&self.0.nodes, self.0.is_closed, distance);
        JointFrame { position, rotation }
    }

    /// The distance from the start at which the path is nearest to a point.
    pub fn nearest(&self, point: impl Into<Vec3>) -> f32 {
        let (point, Curve { nodes, is_closed, .. }) = (point.into(), &*self.0);
        let on_chord = |ends: &[PathNode]| {
            let (offset, chord) = (point - ends[0].position, ends[1].position - ends[0].position);
            let part = (offset.dot(chord) / chord.length_squared()).clamp(0.0, 1.0);
            (offset.distance(chord * part), ends[0].distance + part * (ends[1].distance - ends[0].distance))
        };
        let guess = nodes.windows(2).map(on_chord).min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |it| it.1);
        PathPoint::near(nodes, *is_closed, guess, point).distance
    }
}

/// Adds the nodes after `from`, on the cubic that is nearest to a circular arc.
fn add_span(nodes: &mut Vec<PathNode>, distance: &mut f64, [from, to]: [JointFrame; 2]) {
    let (chord, [start, end]) = (to.position - from.position, [from, to].map(|it| it.rotation.rotate(Vec3::X)));
    let speed = 2.0 * chord.length() / (1.0 + (0.5 + 0.5 * start.dot(end)).max(0.0).sqrt());
    let (mut last_offset, mut last_tangent) = (Vec3::ZERO, start);
    for t in (1..=NODES_PER_SPAN).map(|i| i as f32 / NODES_PER_SPAN as f32) {
        let [offset, slope] = crate::state::hermite(chord, [start * speed, end * speed], t);
        let (tangent, rotation) = (slope.normalize(), from.rotation.nlerp(to.rotation, t));
        let rotation = (rotation_arc(rotation.rotate(Vec3::X), tangent) * rotation).normalized();
        // An arc is longer than its chord by a twenty-fourth of its squared angle.
        *distance += f64::from(offset.distance(last_offset) * (1.0 + tangent.distance_squared(last_tangent) / 24.0));
        nodes.push(PathNode { position: from.position + offset, distance: *distance as f32, rotation });
        (last_offset, last_tangent) = (offset, tangent);
    }
}

/// The serde form of a path. Reading one goes through [`Path::from_frames`], and so its checks.
#[cfg(feature = "serde")]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Form {
    frames: Vec<JointFrame>,
    is_closed: bool,
}

#[cfg(feature = "serde")]
impl From<Path> for Form {
    fn from(Path(curve): Path) -> Self {
        Self { frames: curve.frames.clone(), is_closed: curve.is_closed }
    }
}

#[cfg(feature = "serde")]
impl TryFrom<Form> for Path {
    type Error = Error;

    fn try_from(form: Form) -> Result<Self> {
        Self::from_frames(form.frames, form.is_closed)
    }
}
