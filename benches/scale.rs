//! Measures how step time and memory grow with the body count, and how many bodies fit in a game's budget.
//!
//! `cargo bench --bench scale`. After `--` it takes `gpu` for the GPU back end, and the name of an SVG file for a plot.

use plotters::prelude::*;
use std::{error::Error, sync::Arc, time::Instant};
use tumble3d::rayon::{self, ThreadPoolBuilder};
use tumble3d::scenes::Scene;
use tumble3d::{Backend, World};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// A typical game's physics budget per frame, ms.
const BUDGET: f64 = 5.0;
/// Each family's name, its sizes, and the steps until its bodies have landed.
const FAMILIES: [(&str, &[u32], u32); 2] =
    [("walls", &[2, 6, 20, 60, 200, 600, 2000, 6000, 18182], 3), ("mixed", &[100, 300, 1000, 3000, 10000], 300)];
/// A scene is timed in turns of `TURN` steps: at least `MIN_TURNS` turns, and more until `SECONDS` have passed.
const TURN: usize = 5;
const MIN_TURNS: usize = 2;
const SECONDS: f64 = 2.0;
/// The Okabe-Ito palette, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 4] =
    [RGBColor(86, 180, 233), RGBColor(230, 159, 0), RGBColor(0, 114, 178), RGBColor(213, 94, 0)];

#[derive(Clone, Copy)]
struct Sample {
    bodies: f64,
    /// The median step time.
    ms: f64,
    bytes: f64,
}

struct Series {
    name: String,
    /// The body count and the median step time in ms, for each size.
    points: Vec<(f64, f64)>,
}

fn main() -> Outcome {
    let (labels, backends): (Vec<_>, Vec<_>) = backends()?.into_iter().unzip();
    let mut all = Vec::new();
    for (family, sizes, landing) in FAMILIES {
        let rows = sizes.iter().map(|size| measure(&backends, &format!("{family}:{size}"), landing));
        let rows = rows.collect::<Outcome<Vec<_>>>()?;
        for (column, backend) in labels.iter().enumerate() {
            let name = format!("{family}, {backend}");
            println!("{name}\n{:>10}{:>12}{:>14}{:>14}", "bodies", "ms a step", "µs a body", "bytes a body");
            let mut series = Series { name, points: Vec::new() };
            for Sample { bodies, ms, bytes } in rows.iter().map(|row| row[column]) {
                println!("{bodies:>10}{ms:>12.3}{:>14.2}{:>14.0}", 1e3 * ms / bodies, bytes / bodies);
                series.points.push((bodies, ms));
            }
            series.bodies_in_budget().inspect(|bodies| println!("About {bodies:.0} bodies fit in {BUDGET} ms.\n"));
            all.push(series);
        }
    }
    std::env::args().find(|argument| argument.ends_with(".svg")).map_or(Ok(()), |file| plot(&file, &all))
}

fn backends() -> Outcome<Vec<(String, Backend)>> {
    #[cfg(feature = "gpu")]
    if std::env::args().any(|argument| argument == "gpu") {
        let backend = Backend::gpu()?;
        return Ok(vec![(backend.adapter().unwrap_or_default().into(), backend)]);
    }
    let mut counts = vec![1, rayon::current_num_threads()];
    counts.dedup();
    let on = |threads: usize| {
        let pool = Arc::new(ThreadPoolBuilder::new().num_threads(threads).build()?);
        Ok((format!("{threads} thread{}", if threads == 1 { "" } else { "s" }), Backend::cpu_on(pool)))
    };
    counts.into_iter().map(on).collect()
}

/// Times a scene on each back end in interleaved turns, since a machine's speed drifts.
fn measure(backends: &[Backend], scene: &str, landing: u32) -> Outcome<Vec<Sample>> {
    let mut runs = Vec::new();
    for backend in backends {
        let mut world = World::on(backend);
        world.set_settings(world.settings().sleep(false))?;
        Scene::named(scene)?.add_to(&mut world)?;
        (0..landing).try_for_each(|_| world.step())?;
        world.wait()?;
        runs.push((world, Vec::new()));
    }
    let began = Instant::now();
    for _ in (0..).take_while(|&turns| turns < MIN_TURNS || began.elapsed().as_secs_f64() < SECONDS) {
        for (world, times) in &mut runs {
            for _ in 0..TURN {
                let start = Instant::now();
                world.step()?;
                world.wait()?;
                times.push(1e3 * start.elapsed().as_secs_f64());
            }
        }
    }
    let sample = |(world, mut times): (World, Vec<f64>)| {
        times.sort_by(f64::total_cmp);
        Sample { bodies: world.stats().awake as f64, ms: times[times.len() / 2], bytes: world.stats().bytes as f64 }
    };
    Ok(runs.into_iter().map(sample).collect())
}

impl Series {
    fn bodies_in_budget(&self) -> Option<f64> {
        let pair = self.points.windows(2).find(|pair| pair[0].1 <= BUDGET && pair[1].1 > BUDGET)?;
        let ((few, fast), (many, slow)) = (pair[0], pair[1]);
        Some(few + (many - few) * (BUDGET - fast) / (slow - fast))
    }
}

fn plot(file: &str, all: &[Series]) -> Outcome {
    let page = SVGBackend::new(file, (760, 460)).into_drawing_area();
    page.fill(&WHITE)?;
    let points = || all.iter().flat_map(|series| &series.points);
    let range = |part: fn(&(f64, f64)) -> f64| {
        points().map(part).fold(f64::MAX, f64::min) / 1.3..points().map(part).fold(BUDGET, f64::max) * 1.3
    };
    let (bodies, times) = (range(|point| point.0), range(|point| point.1));
    let mut chart = ChartBuilder::on(&page)
        .margin(20)
        .x_label_area_size(44)
        .y_label_area_size(60)
        .build_cartesian_2d(bodies.clone().log_scale(), times.log_scale())?;
    let (font, label) = (("sans-serif", 16), |value: &f64| format!("{}", *value as f32));
    let mut mesh = chart.configure_mesh();
    mesh.x_desc("awake bodies").y_desc("ms a step").label_style(font).max_light_lines(0);
    mesh.x_label_formatter(&label).y_label_formatter(&label).draw()?;
    let mut line = |name: String, points: Vec<(f64, f64)>, style: ShapeStyle, dots: u32| {
        let drawn = chart.draw_series(LineSeries::new(points, style).point_size(dots));
        drawn.map(|drawn| _ = drawn.label(name).legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style)))
    };
    for (series, colour) in all.iter().zip(COLOURS) {
        line(series.name.clone(), series.points.clone(), colour.filled().stroke_width(2), 3)?;
    }
    line(format!("{BUDGET} ms"), vec![(bodies.start, BUDGET), (bodies.end, BUDGET)], BLACK.into(), 0)?;
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::UpperLeft).label_font(font).background_style(WHITE).draw()?;
    Ok(page.present()?)
}
