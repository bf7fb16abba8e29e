//! Runs the cases in `tests/tables`, whose README explains them. Those of admission run here too, since they need the
//! state that the controllers make.

mod admission;
mod controllers;
mod initializers;
mod looks;
mod pattern;
mod world;

use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use warren_meta::yaml;

fn directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/tables")
}

fn read<T: DeserializeOwned>(path: &Path) -> T {
    let file = fs::read(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
    yaml::parse_as(&file).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}
