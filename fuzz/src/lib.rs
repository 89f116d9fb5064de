//! Code shared by the glTF and VRM fuzz targets.

use fastrand::Rng;
use serde_json::{Value, json};
use tumble3d::io::{Document, Loaded, Model, Options};
use tumble3d::{Backend, World};

/// Opens a file, and adds it to a world. The input's length selects the options, so that any file serves as a seed.
pub fn load(bytes: &[u8]) -> Option<(World, Loaded)> {
    let options = Options::default().static_meshes(bytes.len() & 1 == 0).repeat(bytes.len() & 2 == 0);
    let document = Document::from_bytes("input", bytes, &options).ok()?;
    _ = document.image(0);
    let mut world = World::on(&Backend::cpu());
    world.set_settings(world.settings().substeps(2).time_step(0.25)).unwrap();
    let loaded = Model::new(document, &options).ok()?.start(&mut world).ok()?;
    Some((world, loaded))
}

/// Takes a few steps, and reads back the results as an application would.
pub fn run(world: &mut World, loaded: &mut Loaded) -> tumble3d::Result<()> {
    for _ in 0..3 {
        loaded.drive(world)?;
        world.step()?;
        loaded.trigger_events(&world.take_events());
    }
    for node in 0..loaded.model().document().nodes().len() {
        _ = (loaded.body(node), loaded.collider(node), loaded.trigger(node), loaded.joints(node));
    }
    loaded.pose(world).map(drop)
}

/// Most byte mutations only break the syntax, so for valid JSON this usually mutates the values instead.
pub fn mutate(data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    if let Some(mut root) = serde_json::from_slice::<Value>(&data[..size]).ok().filter(|_| rng.u8(..5) > 0) {
        (0..rng.u8(1..4)).for_each(|_| change(&mut root, &mut rng));
        let text = root.to_string();
        if text.len() <= most {
            data[..text.len()].copy_from_slice(text.as_bytes());
            return text.len();
        }
    }
    libfuzzer_sys::fuzzer_mutate(data, size, most)
}

fn change(root: &mut Value, rng: &mut Rng) {
    let mut places = Vec::new();
    list(root, String::new(), &mut places);
    let [place, other] = [(); 2].map(|()| &places[rng.usize(..places.len())]);
    let (key, donor) = (other.rsplit('/').next().unwrap_or_default(), root.pointer(other).cloned().unwrap_or_default());
    let Some(value) = root.pointer_mut(place) else { return };
    let numbers = [0.0, -1.0, 0.5, 1e-30, 1e-7, 1e-4, 1e3, 1e5, 1e6, 1e15, 3e38, 1e300];
    match (value, rng.u8(..8)) {
        (value, 0) => *value = donor,
        (Value::Object(fields), 1..4) => _ = fields.insert(key.into(), donor),
        (Value::Object(fields), _) => fields.retain(|_, _| rng.u8(..4) > 0),
        (Value::Array(items), 1..5) => items.extend(rng.choice(&*items).cloned()),
        (Value::Array(items), 5) => rng.shuffle(items),
        (Value::Array(items), _) => items.retain(|_| rng.bool()),
        (Value::Bool(flag), _) => *flag = !*flag,
        (value, 1..4) => *value = json!(rng.u8(..12)),
        (value, 4) => *value = json!(u64::MAX >> rng.u32(..64)),
        (value, _) => *value = json!(numbers[rng.usize(..numbers.len())] * if rng.u8(..4) == 0 { -1.0 } else { 1.0 }),
    }
}

/// Collects the JSON pointer of every value.
fn list(value: &Value, place: String, places: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields.iter().for_each(|(key, field)| list(field, format!("{place}/{key}"), places)),
        Value::Array(items) => items.iter().zip(0..).for_each(|(item, i)| list(item, format!("{place}/{i}"), places)),
        _ => {}
    }
    places.push(place);
}
