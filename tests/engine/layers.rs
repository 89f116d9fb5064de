//! No cycle of imports crosses a top-level module of the library. Tests and comments do not count.

use std::collections::{BTreeMap, BTreeSet};
use std::{fs, path::Path};

type Imports = BTreeMap<String, BTreeSet<String>>;

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The first name of each path in a use tree or a plain path, from just after its `crate::`.
fn heads(tree: &str) -> Vec<&str> {
    let (mut heads, mut depth) = (Vec::new(), 0);
    for (at, c) in tree.char_indices() {
        depth += i32::from(c == '{') - i32::from(c == '}');
        if depth == 0 {
            break;
        }
        if depth == 1 && matches!(c, '{' | ',') && !tree[at + 1..].trim_start().starts_with('}') {
            heads.extend(words(&tree[at..]).next());
        }
    }
    if heads.is_empty() { words(tree).take(1).collect() } else { heads }
}

/// The code of a file or a folder, with each path that climbs to the root spelled from `crate`.
fn code(path: &Path, depth: usize) -> String {
    if path.is_dir() {
        let parent = fs::read_to_string(path.join("mod.rs")).unwrap_or_default().replace('\r', "");
        let files = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
        let is_test =
            |file: &Path| parent.contains(&format!("#[cfg(test)]\nmod {};", file.file_stem().unwrap().display()));
        return files
            .filter(|file| !is_test(file))
            .map(|file| code(&file, depth + usize::from(!file.ends_with("mod.rs"))))
            .collect();
    }
    let text = fs::read_to_string(path).unwrap().replace('\r', "");
    let lines = text.split("\nmod tests {").next().unwrap().lines().filter(|line| !line.trim_start().starts_with("//"));
    lines.map(|line| line.replace(&"super::".repeat(depth), "crate::") + "\n").collect()
}

fn imports() -> Imports {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let lib = code(&root.join("lib.rs"), 1);
    let modules: Vec<_> = lib.split("mod ").skip(1).filter_map(|rest| words(rest).next()).collect();
    let mut owners: BTreeMap<_, _> = modules.iter().map(|&module| (module, module)).collect();
    for export in lib.split("pub use ").skip(1).filter_map(|rest| rest.split(';').next()) {
        let module = words(export).next().unwrap();
        owners.extend(words(export).filter(|_| modules.contains(&module)).map(|name| (name, module)));
    }
    let of = |&module: &&str| {
        let path = [root.join(module), root.join(module).with_extension("rs")].into_iter().find(|path| path.exists());
        let code = code(&path.unwrap(), 1);
        let used = code.split("crate::").skip(1).flat_map(heads).filter_map(|name| owners.get(name));
        (module.into(), used.filter(|&&other| other != module).map(|&other| other.into()).collect())
    };
    modules.iter().map(of).collect()
}

/// What is left after the modules that import nothing have been taken away, over and over.
fn cycles(mut imports: Imports) -> Imports {
    while let Some(leaf) = imports.iter().find(|(_, used)| used.is_empty()).map(|(module, _)| module.clone()) {
        imports.remove(&leaf);
        imports.values_mut().for_each(|used| _ = used.remove(&leaf));
    }
    imports
}

#[test]
fn no_cycle_crosses_a_top_level_module() {
    assert_eq!(cycles(imports()), Imports::new(), "these modules are in a cycle, or import one that is");
}

#[test]
fn neither_back_end_imports_the_other() {
    let imports = imports();
    assert!(!imports["cpu"].contains("gpu") && !imports["gpu"].contains("cpu"));
}

#[test]
fn a_planted_cycle_is_found() {
    let mut imports = imports();
    // One is imported by its path, and the other through an export of the root.
    assert!(imports["world"].contains("state") && imports["state"].contains("body"));
    imports.get_mut("body").unwrap().insert("world".into());
    assert!(cycles(imports).contains_key("state"));
}
