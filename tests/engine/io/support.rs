//! Writes glTF files for the tests.

use base64::Engine;
use serde_json::{Value, json};
use tumble3d::io::{Document, Loaded, Model, NodeRef, Options};
use tumble3d::{Backend, BodyState, Error, Result, World};

/// A file's JSON, and its one buffer.
#[derive(Clone)]
pub struct File {
    pub json: Value,
    pub bytes: Vec<u8>,
}

impl File {
    pub fn new(mut json: Value) -> Self {
        json["asset"]["version"] = "2.0".into();
        Self { json, bytes: Vec::new() }
    }

    /// Appends to one of the root's arrays, and returns the index.
    pub fn push(&mut self, list: &str, item: Value) -> usize {
        let list = self.json.as_object_mut().unwrap().entry(list).or_insert(json!([])).as_array_mut().unwrap();
        list.push(item);
        list.len() - 1
    }

    pub fn view(&mut self, bytes: &[u8]) -> usize {
        let start = self.bytes.len().next_multiple_of(4);
        self.bytes.resize(start, 0);
        self.bytes.extend(bytes);
        self.json["buffers"] = json!([{"byteLength": self.bytes.len()}]);
        self.push("bufferViews", json!({"buffer": 0, "byteOffset": start, "byteLength": bytes.len()}))
    }

    pub fn floats<const N: usize>(&mut self, elements: &[[f32; N]]) -> usize {
        let view = self.view(&elements.as_flattened().iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>());
        let bound = |pick: fn(f32, f32) -> f32| -> Vec<_> {
            (0..N).map(|i| elements.iter().map(|element| element[i]).reduce(pick)).collect()
        };
        let accessor = json!({"bufferView": view, "componentType": 5126, "count": elements.len(), "type": kind(N),
            "min": bound(f32::min), "max": bound(f32::max)});
        self.push("accessors", accessor)
    }

    pub fn octets<const N: usize>(&mut self, elements: &[[u8; N]]) -> usize {
        let view = self.view(elements.as_flattened());
        self.push(
            "accessors",
            json!({"bufferView": view, "componentType": 5121, "count": elements.len(), "type": kind(N)}),
        )
    }

    pub fn mesh(&mut self, points: &[[f32; 3]], triangles: &[[u8; 3]]) -> usize {
        let (positions, indices) = (self.floats(points), self.octets(triangles.as_flattened().as_chunks::<1>().0));
        self.push("meshes", json!({"primitives": [{"attributes": {"POSITION": positions}, "indices": indices}]}))
    }

    /// Adds the mesh of a 1 m cube.
    pub fn cube(&mut self) -> usize {
        let corners: Vec<_> = (0..8).map(|i| [1, 2, 4].map(|bit| if i & bit == 0 { -0.5 } else { 0.5 })).collect();
        let sides = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
        self.mesh(&corners, sides.map(|[a, b, c, d]| [[a, b, c], [a, c, d]]).as_flattened())
    }

    /// Adds an animation of one channel.
    pub fn animate<const N: usize>(&mut self, node: usize, path: &str, how: &str, times: &[f32], values: &[[f32; N]]) {
        let (input, output) = (self.floats(times.as_chunks::<1>().0), self.floats(values));
        let animation = json!({"samplers": [{"input": input, "output": output, "interpolation": how}],
            "channels": [{"sampler": 0, "target": {"node": node, "path": path}}]});
        self.push("animations", animation);
    }

    /// The file as JSON text, with the buffer at this URI.
    pub fn text(&self, uri: &str) -> String {
        let mut json = self.json.clone();
        if !self.bytes.is_empty() {
            json["buffers"][0]["uri"] = uri.into();
        }
        serde_json::to_string_pretty(&json).unwrap()
    }

    pub fn embedded(&self) -> String {
        let data = base64::engine::general_purpose::STANDARD.encode(&self.bytes);
        self.text(&format!("data:application/octet-stream;base64,{data}"))
    }

    pub fn glb(&self) -> Vec<u8> {
        self.padded_glb(Some(b' '))
    }

    pub fn padded_glb(&self, padding: Option<u8>) -> Vec<u8> {
        let mut text = self.json.to_string().into_bytes();
        // Misalign the length, so that the chunk needs padding.
        text.resize(text.len().next_multiple_of(4) + 1, b' ');
        let mut body = Vec::new();
        for (kind, mut data) in [(b"JSON", text), (b"BIN\0", self.bytes.clone())] {
            padding.inspect(|&padding| data.resize(data.len().next_multiple_of(4), padding));
            body.extend([&(data.len() as u32).to_le_bytes()[..], kind, &data].concat());
        }
        [&b"glTF\x02\0\0\0"[..], &(12 + body.len() as u32).to_le_bytes(), &body].concat()
    }

    pub fn open(&self) -> Result<Document> {
        Document::from_bytes("test.glb", &self.glb(), &Options::default())
    }

    /// A copy with the value at a JSON pointer set.
    pub fn with(&self, pointer: &str, value: Value) -> Self {
        let mut file = self.clone();
        let step = |json, step: &str| match step.parse::<usize>() {
            Ok(index) => std::ops::IndexMut::index_mut(json, index),
            Err(_) => std::ops::IndexMut::index_mut(json, step),
        };
        *pointer.split('/').skip(1).fold(&mut file.json, step) = value;
        file
    }
}

fn kind(width: usize) -> &'static str {
    ["SCALAR", "VEC2", "VEC3", "VEC4"].get(width - 1).unwrap_or(&"MAT4")
}

/// Checks that the error names a file, has a place that starts with `at`, and contains `words`.
#[track_caller]
pub fn assert_refused<T>(result: Result<T>, at: &str, words: &str) {
    let Err(error) = result else { panic!("no error at {at} about {words}") };
    let fits = matches!(&error, Error::File { file, place, .. } if !file.is_empty() && place.starts_with(at));
    assert!(fits && error.to_string().contains(words), "expected {at} and {words:?} in: {error}");
}

pub const BODY: &str = "KHR_physics_rigid_bodies";

/// A KHR file. Each node's `motion`, `collider`, `trigger` and `joint` go into its extension, and so do `lists`.
pub fn khr(shapes: Value, lists: Value, nodes: Value) -> File {
    let mut file = File::new(json!({"nodes": nodes, "extensions": {BODY: lists}}));
    if shapes != json!([]) {
        file.json["extensions"]["KHR_implicit_shapes"]["shapes"] = shapes;
    }
    for node in file.json["nodes"].as_array_mut().unwrap() {
        for key in ["motion", "collider", "trigger", "joint"] {
            if let Some(value) = node.as_object_mut().unwrap().remove(key) {
                node["extensions"][BODY][key] = value;
            }
        }
    }
    file
}

/// A collider or a trigger with this shape.
pub fn shape(index: usize) -> Value {
    json!({"geometry": {"shape": index}})
}

/// A file that has been loaded into a world.
pub struct Running {
    pub world: World,
    pub loaded: Loaded,
}

impl File {
    pub fn model(&self) -> Result<Model> {
        Model::new(self.open()?, &Options::default())
    }

    pub fn start(&self, backend: &Backend) -> Running {
        Running::new(&self.model().unwrap(), backend)
    }

    pub fn weightless(&self, backend: &Backend) -> Running {
        Running::new(&Model::new(self.open().unwrap(), &Options::default().gravity([0.0; 3])).unwrap(), backend)
    }
}

impl Running {
    pub fn new(model: &Model, backend: &Backend) -> Self {
        let mut world = World::on(backend);
        Self { loaded: model.start(&mut world).unwrap(), world }
    }

    pub fn run(&mut self, steps: u32) -> &mut Self {
        for _ in 0..steps {
            self.loaded.drive(&mut self.world).unwrap();
            self.world.step().unwrap();
        }
        self
    }

    pub fn body<'a>(&self, node: impl Into<NodeRef<'a>>) -> BodyState {
        self.world.body(self.loaded.body(node).unwrap()).unwrap()
    }

    pub fn warns(&self, words: &str) -> bool {
        self.loaded.warnings().iter().any(|warning| warning.to_string().contains(words))
    }
}
