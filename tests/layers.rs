//! A module imports only from the groups above its own in `lib.rs`.

use std::{fs, path::Path};

fn text_under(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| text_under(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|it| it == "rs") => fs::read_to_string(path).unwrap(),
        Err(_) => String::new(),
    }
}

#[test]
fn imports_lead_only_upwards() {
    let (source, named) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), regex::Regex::new(r"pub mod (\w+)").unwrap());
    let lib = text_under(&source.join("lib.rs"));
    let groups = lib.split("\n\n").enumerate();
    let modules: Vec<_> =
        groups.flat_map(|(level, group)| named.captures_iter(group).map(move |it| (level, it[1].to_owned()))).collect();
    assert!(modules.len() > 10);
    for (level, module) in &modules {
        let text = text_under(&source.join(module));
        for (_, other) in modules.iter().filter(|(own, other)| own >= level && other != module) {
            // Alone, or as an entry of `crate::{…}` on its first line or at the first indent.
            let import = format!(r"crate::(\{{([^;\n]*[ ]|[^;]*\n    )?)?{other}\b");
            assert!(!regex::Regex::new(&import).unwrap().is_match(&text), "{module} imports {other}");
        }
    }
}
