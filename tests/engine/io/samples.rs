//! Third-party files, which are not in the repository.

use std::io::Write;
use std::path::{Path, PathBuf};

const VARIABLE: &str = "TUMBLE3D_TEST_DATA";

/// Returns a file or folder under `TUMBLE3D_TEST_DATA`. It must exist if that variable is set.
///
/// If the variable is not set, the test fails where `CI` is set, and elsewhere prints that it was skipped.
pub fn sample(path: &str) -> Option<PathBuf> {
    let Some(folder) = std::env::var_os(VARIABLE).filter(|folder| !folder.is_empty()) else {
        let is_ci = std::env::var_os("CI").is_some_and(|value| !value.is_empty());
        assert!(!is_ci, "CI is set, so {VARIABLE} must name the folder that has {path}");
        // The test harness would hide `eprintln!`.
        writeln!(std::io::stderr().lock(), "{VARIABLE} is not set, so {path} is not tested").unwrap();
        return None;
    };
    let path = Path::new(&folder).join(path);
    assert!(path.exists(), "{VARIABLE} is set, but there is no {}", path.display());
    Some(path)
}
