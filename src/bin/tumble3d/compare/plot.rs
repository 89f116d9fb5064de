//! Plots the solvers' convergence side by side, on logarithmic axes.

use super::Run;
use crate::Outcome;
use plotters::coord::Shift;
use plotters::prelude::*;
use std::ops::Range;
use tumble3d::lcp::Method;

/// The size of one panel and the height of the header, in pixels.
const PANEL: (u32, u32) = (400, 330);
const HEAD: u32 = 76;
const FONT: &str = "sans-serif";
/// The Okabe-Ito palette, which colour-blind readers can tell apart, in the order of `Method::ALL`.
const COLOURS: [RGBColor; 5] = [
    RGBColor(0, 114, 178),
    RGBColor(86, 180, 233),
    RGBColor(0, 158, 115),
    RGBColor(213, 94, 0),
    RGBColor(204, 121, 167),
];
/// A line keeps two points per bin, with this many bins per decade, however many iterations there were.
const BINS_PER_DECADE: f64 = 40.0;
/// Plotted values are clamped to these ranges, since a logarithmic axis cannot show zero.
const RESIDUALS: Range<f64> = 1e-16..1e12;
const OVERLAPS_MM: Range<f64> = 1e-9..1e12;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
/// Base-10 logarithms of x and y.
type Point = (f64, f64);

pub fn draw(title: &str, runs: &[Run], time_step: f64) -> Outcome<String> {
    let iteration = |_: &Run, i: usize| (i + 1) as f64;
    let ms = |run: &Run, i: usize| (run.solution.times[i].as_secs_f64() * 1e3).max(1e-4);
    let residual = |run: &Run, i: usize| run.solution.residuals[i].clamp(RESIDUALS.start, RESIDUALS.end);
    let overlap =
        |run: &Run, i: usize| (run.solution.overlaps[i] * time_step * 1e3).clamp(OVERLAPS_MM.start, OVERLAPS_MM.end);
    let mut panels = vec![
        ("iterations or pivots", "residual", lines(runs, iteration, residual)),
        ("time in ms", "residual", lines(runs, ms, residual)),
    ];
    if runs.iter().any(|run| run.solution.overlaps.iter().any(|&overlap| overlap > 0.0)) {
        panels.push(("iterations or pivots", "deepest overlap left, in mm", lines(runs, iteration, overlap)));
    }

    let mut svg = String::new();
    let page = SVGBackend::with_string(&mut svg, (PANEL.0 * panels.len() as u32, HEAD + PANEL.1)).into_drawing_area();
    page.fill(&WHITE)?;
    let (head, body) = page.split_vertically(HEAD);
    draw_head(&head, title, runs)?;
    for (area, (x_label, y_label, lines)) in body.split_evenly((1, panels.len())).iter().zip(panels) {
        draw_panel(area, x_label, y_label, &lines)?;
    }
    page.present()?;
    drop((page, head, body));
    Ok(svg)
}

fn colour(method: Method) -> RGBColor {
    COLOURS[Method::ALL.iter().position(|&other| other == method).unwrap_or(0) % COLOURS.len()]
}

fn lines(runs: &[Run], x: impl Fn(&Run, usize) -> f64, y: impl Fn(&Run, usize) -> f64) -> Vec<(RGBColor, Vec<Point>)> {
    let point = |run: &Run, i| (x(run, i).log10(), y(run, i).log10());
    let points = |run: &Run| (0..run.solution.residuals.len()).map(|i| point(run, i)).collect::<Vec<_>>();
    runs.iter().map(|run| (colour(run.method), thin(&points(run)))).collect()
}

/// Keeps each bin's highest and lowest point, so that spikes survive, and the last point.
fn thin(points: &[Point]) -> Vec<Point> {
    let bin = |point: &Point| (point.0 * BINS_PER_DECADE).floor();
    let mut kept = Vec::new();
    for chunk in points.chunk_by(|a, b| bin(a) == bin(b)) {
        let by_height = |a: &&Point, b: &&Point| a.1.total_cmp(&b.1);
        kept.extend([chunk.iter().min_by(by_height), chunk.iter().max_by(by_height)].into_iter().flatten());
    }
    kept.sort_by(|a: &Point, b| a.0.total_cmp(&b.0));
    kept.extend(points.last());
    kept.dedup();
    kept
}

fn draw_head(area: &Area<'_>, title: &str, runs: &[Run]) -> Outcome {
    area.draw(&Text::new(title, (16, 12), (FONT, 22)))?;
    let stride = area.dim_in_pixel().0 as i32 / Method::ALL.len() as i32;
    for (run, x) in runs.iter().zip((16..).step_by(stride as usize)) {
        area.draw(&PathElement::new([(x, 48), (x + 22, 48)], colour(run.method).stroke_width(4)))?;
        area.draw(&Text::new(run.method.name(), (x + 30, 42), (FONT, 17)))?;
        let grey = BLACK.mix(0.65);
        area.draw(&Text::new(run.solution.status.name(), (x + 30, 59), (FONT, 14).into_font().color(&grey)))?;
    }
    Ok(())
}

/// The range of whole powers of ten that encloses the values.
fn decades(values: impl Iterator<Item = f64> + Clone) -> Range<f64> {
    let (min, max) = (values.clone().reduce(f64::min).unwrap_or(0.0), values.reduce(f64::max).unwrap_or(0.0));
    min.floor()..max.ceil().max(min.floor() + 1.0)
}

fn label(power: &f64) -> String {
    match *power {
        power if (power - power.round()).abs() > 1e-6 => String::new(),
        power if power.abs() < 3.5 => 10f64.powi(power.round() as i32).to_string(),
        power => format!("1e{power:.0}"),
    }
}

fn draw_panel(area: &Area<'_>, x_label: &str, y_label: &str, lines: &[(RGBColor, Vec<Point>)]) -> Outcome {
    let points = lines.iter().flat_map(|line| &line.1);
    let (xs, ys) = (decades(points.clone().map(|point| point.0)), decades(points.map(|point| point.1)));
    let labels = |range: &Range<f64>| ((range.end - range.start) as usize + 1).min(10);
    let mut chart = ChartBuilder::on(area)
        .margin(12)
        .margin_right(20)
        .x_label_area_size(42)
        .y_label_area_size(60)
        .build_cartesian_2d(xs.clone(), ys.clone())?;
    chart
        .configure_mesh()
        .x_labels(labels(&xs))
        .y_labels(labels(&ys))
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.1))
        .label_style((FONT, 14))
        .axis_desc_style((FONT, 16))
        .x_label_formatter(&label)
        .y_label_formatter(&label)
        .x_desc(x_label)
        .y_desc(y_label)
        .draw()?;
    for (colour, points) in lines {
        chart.draw_series(LineSeries::new(points.iter().copied(), colour.stroke_width(2)))?;
        // Mark the end, since a solver that finishes in one iteration has no line.
        chart.draw_series(points.last().map(|&end| Circle::new(end, 4, colour.filled())))?;
    }
    Ok(())
}
