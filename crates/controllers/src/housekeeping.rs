//! Checks that controllers and admission use typed objects, where a misspelt field does not compile.

use std::fs;
use std::path::{Path, PathBuf};

const CRATES: [&str; 2] = ["controllers", "admission"];

/// The files, below `crates`, that may index JSON by name, each with its reason.
const EXEMPT: &[(&str, &str)] = &[
    (
        "admission/src/dynamic/mutation.rs",
        "it applies JSON patches, whose paths tenants choose, to objects of any kind",
    ),
    ("controllers/src/bootstrap/ensure.rs", "it merges the shipped objects of any kind into the stored ones"),
    ("controllers/src/housekeeping.rs", "it spells out what it looks for"),
];

/// Each of these reads, writes or builds JSON by a field's name.
const CALLS: [&str; 12] = [
    "json!(",
    "json! {",
    "gjson::",
    ".pointer(",
    ".pointer_mut(",
    ".set(&[",
    ".unset(",
    ".map_at(",
    ".get(\"",
    ".get_mut(\"",
    ".entry(\"",
    ".remove(\"",
];

fn indexes_json(line: &str) -> bool {
    // In `value["name"]` the bracket follows an expression, which it does not in an array or a macro.
    let ends_expression = |before: &str| before.ends_with(|last: char| last.is_alphanumeric() || "_])?".contains(last));
    let has_index = line.match_indices("[\"").any(|(at, _)| ends_expression(&line[..at]));
    !line.trim_start().starts_with("//") && (has_index || CALLS.iter().any(|call| line.contains(call)))
}

/// Adds the source files below `directory`, but for those that hold only tests.
fn add_sources(directory: &Path, sources: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        if path.file_stem().is_some_and(|stem| stem == "tests" || stem == "tables") {
            continue;
        }
        if path.is_dir() { add_sources(&path, sources) } else { sources.push(path) }
    }
}

#[test]
fn no_controller_or_admission_step_indexes_json_by_name() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut sources = Vec::new();
    for name in CRATES {
        add_sources(&crates.join(name).join("src"), &mut sources);
    }
    let mut found = Vec::new();
    for path in &sources {
        let name = path.strip_prefix(crates).unwrap();
        if EXEMPT.iter().any(|(exempt, _)| name == Path::new(exempt)) {
            continue;
        }
        let text = fs::read_to_string(path).unwrap();
        let code = text.lines().take_while(|line| *line != "mod tests {");
        for (index, line) in code.enumerate().filter(|(_, line)| indexes_json(line)) {
            found.push(format!("crates/{}:{}: {}", name.display(), index + 1, line.trim()));
        }
    }
    assert!(
        found.is_empty(),
        "These lines name fields of JSON, so a misspelt one would compile:\n\n{}\n\nDecode the object into a type \
         instead, as crates/apis/src/typed.rs explains. If a file handles every kind alike, add it with that reason to \
         EXEMPT in crates/controllers/src/housekeeping.rs.",
        found.join("\n"),
    );
    for (exempt, why) in EXEMPT {
        assert!(sources.contains(&crates.join(exempt)), "{exempt} is exempt because {why}, but it no longer exists");
    }
}

#[test]
fn an_index_is_told_from_an_array() {
    for line in [r#"object["spec"]"#, r#"record.value()["status"]"#, r#"a.get("b")"#, r#"a.set(&["b"], 1)"#] {
        assert!(indexes_json(line), "{line}");
    }
    for line in [r#"for name in ["a", "b"] {"#, r#"Term::new(&["a"])"#, r#"vec!["a"]"#, r#"// object["spec"]"#] {
        assert!(!indexes_json(line), "{line}");
    }
}
