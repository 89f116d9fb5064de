//! The two builds of this program: a plain one for tumble3d, as its users get it, and a tuned one for the rivals.
//!
//! One binary cannot be both, since the engines share glam and rayon, and generic code takes its caller's flags.

use crate::Outcome;
use crate::engines::{BOX3D_SIDES, Engine};
use std::env;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// Rapier picks its SIMD at compile time.
const RUSTFLAGS: &str = "-Ctarget-cpu=native";
/// By default, boxddd builds Box3D at -O2 with its assertions on, even for release.
const CFLAGS: &str = "-O3 -DNDEBUG -march=native";

pub fn ours() -> Outcome<PathBuf> {
    if cfg!(debug_assertions) || cfg!(feature = "rivals") {
        return Err("tumble3d is timed in a plain release build: run with --release and no features".into());
    }
    Ok(env::current_exe()?)
}

/// Builds the binary that contains the rival engines, unless it is up to date.
pub fn rivals() -> Outcome<PathBuf> {
    let built = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
        .args(["build", "--profile=rivals", "--features=rivals", "--message-format=json-render-diagnostics"])
        .args(["--manifest-path", concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")])
        // This variable overrides every other source of flags.
        .env("CARGO_ENCODED_RUSTFLAGS", RUSTFLAGS)
        .env("CFLAGS", CFLAGS)
        .stderr(Stdio::inherit())
        .output()
        .map_err(|error| format!("cannot run cargo to build the rivals: {error}"))?;
    if !built.status.success() {
        return Err("the rivals did not build".into());
    }
    let messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter::<serde_json::Value>();
    let program = messages.map_while(Result::ok).find_map(|message| message["executable"].as_str().map(PathBuf::from));
    Ok(program.ok_or("cargo did not say where it put the rivals")?)
}

pub fn describe(engine: Engine) -> String {
    match engine {
        Engine::Tumble3d => match option_env!("RUSTFLAGS").filter(|flags| !flags.is_empty()) {
            Some(flags) => format!("release build with RUSTFLAGS={flags}"),
            // Flags can also come from a Cargo configuration file.
            None if cfg!(target_feature = "avx") => "release build with AVX turned on at compile time".into(),
            None => "plain release build; picks its SIMD at run time".into(),
        },
        Engine::Rapier => format!("0.36.1 with parallel and simd8; {RUSTFLAGS}, fat LTO, one codegen unit"),
        Engine::Box3d => format!(
            "from boxddd 0.4.0, with its SIMD and its own scheduler; {CFLAGS}; \
             hulls of {BOX3D_SIDES} sides for cylinders and cones"
        ),
    }
}
