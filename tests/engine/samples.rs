//! Other people's files, which the repository does not hold.

use std::io::Write;
use std::path::{Path, PathBuf};

const VARIABLE: &str = "TUMBLE3D_TEST_DATA";

/// A file or folder under `TUMBLE3D_TEST_DATA`, which must be there if that is set. If not, this says so.
pub fn sample(path: &str) -> Option<PathBuf> {
    let Some(folder) = std::env::var_os(VARIABLE).filter(|folder| !folder.is_empty()) else {
        // The test harness would hide `eprintln!`.
        writeln!(std::io::stderr().lock(), "{VARIABLE} is not set, so {path} is not tested").unwrap();
        return None;
    };
    let path = Path::new(&folder).join(path);
    assert!(path.exists(), "{VARIABLE} is set, but there is no {}", path.display());
    Some(path)
}
