//! The panel's messages: the last error, and a file's warnings.

use super::controls::Action;
use super::live_scene::LiveScene;
use egui::{Color32, RichText, Ui};
use std::error::Error;
use std::path::{Path, PathBuf};

pub const WARNING: Color32 = Color32::from_rgb(255, 150, 110);
/// The maximum number of warnings listed. Standard error has more.
const LISTED: usize = 30;
const LIST_HEIGHT: f32 = 110.0;

pub struct Failure {
    pub message: String,
    /// A file that could be opened as static scenery.
    pub scenery: Option<PathBuf>,
}

pub fn is_missing_physics(error: &(dyn Error + 'static)) -> bool {
    let Some(tumble3d::Error::File { message, .. }) = error.downcast_ref() else { return false };
    message.starts_with("the file has no physics")
}

impl Failure {
    pub fn new(error: &dyn Error) -> Self {
        Self { message: error.to_string(), scenery: None }
    }

    pub fn of_file(path: &Path, error: &(dyn Error + 'static)) -> Self {
        if !is_missing_physics(error) {
            return Self::new(error);
        }
        Self { message: format!("{} has no physics.", short_name(path)), scenery: Some(path.into()) }
    }
}

pub fn short_name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// Shows the last error as a button that dismisses it.
pub fn failure(ui: &mut Ui, failure: &mut Option<Failure>, actions: &mut Vec<Action>) {
    let Some(Failure { message, scenery }) = failure else { return };
    let dismissed = ui.button(RichText::new(&*message).color(WARNING)).clicked();
    if let Some(path) = scenery.clone().filter(|_| ui.button("Open it as static scenery").clicked()) {
        actions.push(Action::Open { path, as_scenery: true });
    }
    failure.take_if(|_| dismissed);
}

pub fn warnings(ui: &mut Ui, scene: &LiveScene) {
    let count = scene.warnings().count();
    if count == 0 {
        return;
    }
    let title = RichText::new(format!("{count} warning{}", if count == 1 { "" } else { "s" })).color(WARNING);
    egui::CollapsingHeader::new(title).id_salt("warnings").default_open(true).show_unindented(ui, |ui| {
        egui::ScrollArea::vertical().max_height(LIST_HEIGHT).show(ui, |ui| {
            for text in scene.warnings().take(LISTED).map(ToString::to_string) {
                let without_file = text.strip_prefix(&scene.name).map(|rest| rest.trim_start_matches(": "));
                ui.label(RichText::new(without_file.unwrap_or(&text)).size(11.0));
            }
            if count > LISTED {
                ui.weak(format!("and {} more", count - LISTED));
            }
        });
    });
}
