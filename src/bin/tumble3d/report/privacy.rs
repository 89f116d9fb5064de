//! Removes paths from the report, which users publish. Paths appear in drivers' messages, and contain the user's name.

use std::env;
use std::path::{Path, PathBuf};

const PLACEHOLDER: &str = "[path]";

pub fn scrub(message: &str) -> String {
    let program = env::current_exe().ok().and_then(|file| file.parent().map(Path::to_owned));
    without_paths(message, [env::current_dir().ok(), program, env::home_dir()].into_iter().flatten().collect())
}

/// A path with spaces is recognised only as far as it matches one of the known folders.
fn without_paths(message: &str, mut known: Vec<PathBuf>) -> String {
    known.retain(|folder| folder.parent().is_some());
    known.sort_by_key(|folder| std::cmp::Reverse(folder.as_os_str().len()));
    let text = known.iter().fold(message.to_owned(), |text, folder| text.replace(&*folder.to_string_lossy(), "~/"));
    text.split_whitespace().map(|word| if is_path(word) { PLACEHOLDER } else { word }).collect::<Vec<_>>().join(" ")
}

/// Units such as `mm/s` do not count as paths.
fn is_path(word: &str) -> bool {
    let word = word.trim_start_matches(['"', '\'', '`', '(']);
    word.contains('\\')
        || word.contains("~/")
        || word.matches('/').count() > 1
        || (word.starts_with('/') && word.len() > 1)
}

#[test]
fn paths_go_and_the_rest_of_a_message_stays() {
    let known = || vec![PathBuf::from("/"), PathBuf::from("/home/Ann Lee"), PathBuf::from("/home/Ann Lee/my games")];
    for (message, expected) in [
        ("cannot open \"/home/Ann Lee/my games/a.bin\" now", "cannot open [path] now"),
        ("FXC: C:\\Users\\ann\\step(1,4): error X3000", "FXC: [path] error X3000"),
        ("at /srv/ann/lib.rs:3\nand /ann", "at [path] and [path]"),
        ("by 3 mm/s in 1 / 2 of wall:20", "by 3 mm/s in 1 / 2 of wall:20"),
    ] {
        assert_eq!(without_paths(message, known()), expected);
    }
}
