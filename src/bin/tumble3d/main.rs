//! The command line. It uses only the public API, apart from two hidden calls in `check`.

mod args;
#[path = "../../atomic_file.rs"]
mod atomic_file;
mod bake;
mod bench;
mod bones;
mod check;
mod compare;
mod cross_check;
mod diagnosis;
mod difference;
mod output;
mod report;
mod run;
mod saved;
#[cfg(feature = "gpu")]
mod shaders;
mod solving;
mod source;
mod variations;
#[cfg(feature = "viewer")]
mod view;

use args::{Cli, Command, View};
use clap::Parser;
use std::{error::Error, io, process::ExitCode};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    let outcome = match Cli::parse().command.unwrap_or_else(|| Command::View(View::parse_from(["view"]))) {
        Command::View(options) => view::view(&options),
        Command::Scenes { json } => list_scenes(json),
        Command::Run { scene, trace, save, diagnose, options } => {
            run::run(&scene, trace.as_deref(), save.as_deref(), diagnose, &options)
        }
        Command::Bench { scenes, options } => bench::bench(&scenes, &options),
        Command::Bake { input, output, options } => bake::bake(&input, &output, &options),
        Command::Shaders { out } => shaders::write(&out),
        Command::Compare(arguments) => compare::compare(&arguments),
        Command::Check { scenes, options } => check::check(&scenes, &options),
        Command::Report(arguments) => report::report(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, closed the pipe because it has read enough.
        Err(error) if error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            output::note(format_args!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}

#[cfg(not(feature = "viewer"))]
mod view {
    pub fn view(_: &crate::View) -> crate::Outcome {
        Err("this build leaves out the feature `viewer`; use `tumble3d run SCENE` to simulate without a window".into())
    }
}

#[cfg(not(feature = "gpu"))]
mod shaders {
    pub fn write(_: &std::path::Path) -> crate::Outcome {
        Err("this build leaves out the feature `gpu`, and so has no shaders".into())
    }
}

fn list_scenes(json: bool) -> Outcome {
    tumble3d::scenes::families().iter().try_for_each(|family| {
        let name = family.member(family.usual);
        if json {
            output::json(&serde_json::json!({ "scene": name, "summary": family.summary }))
        } else {
            output::line(format_args!("{name:<14} {}", family.summary))
        }
    })
}
