//! Other people's files, which the repository does not hold.

use std::io::Write;
use std::path::{Path, PathBuf};

const VARIABLE: &str = "TUMBLE3D_TEST_DATA";

/// A file or folder under `TUMBLE3D_TEST_DATA`, which must be there if that is set.
///
/// If it is not set, the test fails where `CI` is set, and elsewhere says that it was left out.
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
