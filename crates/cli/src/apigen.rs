//! `apigen`: from a directory of CRDs to the schemas and exports that publish them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use jiff::Timestamp;
use serde_json::{Value, json};
use warren_meta::{Object, digest, yaml};

use crate::manifests::{self, defined_by, is_name_of};
use crate::snapshot;

const SCHEMA_FILE: &str = "apiresourceschema-";
const EXPORT_FILE: &str = "apiexport-";

#[derive(Debug, Args)]
pub struct Apigen {
    /// Where the CustomResourceDefinitions are
    #[arg(long, value_name = "DIR")]
    input_dir: PathBuf,
    /// Where to write; other apiexport-*.yaml and apiresourceschema-*.yaml there are deleted
    #[arg(long, value_name = "DIR")]
    output_dir: PathBuf,
    /// Resources that get a schema but are left out of the export
    #[arg(long, value_name = "RESOURCE.GROUP", value_delimiter = ',')]
    ignore_export_schemas: Vec<String>,
    /// Keep the other resources that an existing export lists, and each one's storage
    #[arg(long)]
    preserve_resources: bool,
    /// Text to start each file with; YEAR in it becomes this year
    #[arg(long, value_name = "FILE")]
    header_file: Option<PathBuf>,
    /// Leave out selectableFields, for which a schema has no place, in place of failing
    #[arg(long)]
    allow_partial: bool,
}

impl Apigen {
    /// Everything is read and checked before the first file is written.
    pub fn run(self) -> Result<()> {
        let (header, mut files) = (self.header()?, self.schemas()?);
        let mut groups: BTreeMap<&str, Vec<&Value>> = BTreeMap::new();
        for schema in files.values().filter(|schema| !self.is_ignored(schema)) {
            let group = Some(schema["spec"]["group"].text()).filter(|group| !group.is_empty());
            groups.entry(group.unwrap_or("core")).or_default().push(schema);
        }
        let exports: Vec<_> = groups.iter().map(|(name, schemas)| self.export(name, schemas)).collect::<Result<_>>()?;
        files.extend(exports);

        fs::create_dir_all(&self.output_dir).with_context(|| self.output_dir.display().to_string())?;
        for (file, object) in &files {
            manifests::write(file, &header, object)?;
        }
        for file in manifests::entries(&self.output_dir)? {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let is_generated =
                name.ends_with(".yaml") && (name.starts_with(SCHEMA_FILE) || name.starts_with(EXPORT_FILE));
            if is_generated && !files.contains_key(&file) {
                fs::remove_file(&file).with_context(|| file.display().to_string())?;
                say!("Deleted {}", file.display())?;
            }
        }
        Ok(())
    }

    fn header(&self) -> Result<String> {
        let Some(file) = &self.header_file else { return Ok(String::new()) };
        let text = fs::read_to_string(file).with_context(|| format!("--header-file {}", file.display()))?;
        let text = text.trim_start_matches('\u{feff}').trim_end().lines().collect::<Vec<_>>().join("\n");
        let is_comment = yaml::parse_all(text.as_bytes()).is_ok_and(|documents| documents.is_empty());
        ensure!(is_comment, "--header-file {} must hold only YAML comments", file.display());
        Ok(text.replace("YEAR", &Timestamp::now().strftime("%Y").to_string()) + "\n\n")
    }

    /// By file.
    fn schemas(&self) -> Result<BTreeMap<PathBuf, Value>> {
        let mut schemas = BTreeMap::new();
        for (source, crd) in manifests::load(&self.input_dir)? {
            if crd["kind"] != "CustomResourceDefinition" {
                eprintln!("Warning: {}: skipping what is not a CustomResourceDefinition", source.display());
                continue;
            }
            // A schema cannot change, so its name must whenever its content does.
            let hash = digest::sha256_hex(crd["spec"].to_string());
            let prefix = format!("v{}-{}", Timestamp::now().strftime("%y%m%d"), &hash[..8]);
            let converted = snapshot::convert(&crd, &prefix, self.allow_partial)
                .and_then(|schema| snapshot::check(&schema).map(|()| schema));
            let schema = converted.with_context(|| source.display().to_string())?;
            let file = self.output_dir.join(format!("{SCHEMA_FILE}{}.yaml", defined_by(&schema)));
            let schema = previous(&file)?.filter(|previous| meaning(previous) == meaning(&schema)).unwrap_or(schema);
            if schemas.insert(file, schema).is_some() {
                bail!("{}: {} is defined twice", source.display(), defined_by(&crd));
            }
        }
        ensure!(!schemas.is_empty(), "found no CustomResourceDefinition in {}", self.input_dir.display());
        for ignored in &self.ignore_export_schemas {
            ensure!(
                schemas.values().any(|schema| is_name_of(ignored, &defined_by(schema))),
                "--ignore-export-schemas: no CRD defines {ignored:?}"
            );
        }
        Ok(schemas)
    }

    fn is_ignored(&self, schema: &Value) -> bool {
        self.ignore_export_schemas.iter().any(|ignored| is_name_of(ignored, &defined_by(schema)))
    }

    /// What an existing export says besides its resources, such as its claims, stays.
    fn export(&self, name: &str, schemas: &[&Value]) -> Result<(PathBuf, Value)> {
        let file = self.output_dir.join(format!("{EXPORT_FILE}{name}.yaml"));
        let blank = json!({"apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIExport", "metadata": {"name": name}});
        let mut export = previous(&file)?.unwrap_or_else(|| blank.clone());
        let is_export = ["apiVersion", "kind"].iter().all(|field| export[field] == blank[field]);
        ensure!(is_export, "{} is not an apis.kcp.io/v1alpha2 APIExport", file.display());
        let mut resources =
            if self.preserve_resources { export["spec"]["resources"].items().to_vec() } else { Vec::new() };
        for schema in schemas {
            let (group, plural) = (schema["spec"]["group"].text(), schema["spec"]["names"]["plural"].text());
            match resources.iter_mut().find(|listed| listed["group"].text() == group && listed["name"] == plural) {
                Some(listed) => listed["schema"] = schema.name().into(),
                None => resources
                    .push(json!({"group": group, "name": plural, "schema": schema.name(), "storage": {"crd": {}}})),
            }
        }
        export.set(&["spec", "resources"], resources);
        Ok((file, export))
    }
}

fn previous(file: &Path) -> Result<Option<Value>> {
    if !file.exists() {
        return Ok(None);
    }
    yaml::parse(&manifests::read(file)?).map(Some).with_context(|| file.display().to_string())
}

/// A schema's spec, less what generators may or may not spell out.
fn meaning(schema: &Value) -> Value {
    let mut spec = schema["spec"].clone();
    if spec["conversion"]["strategy"] == "None" {
        spec.unset(&["conversion"]);
    }
    for version in spec.get_mut("versions").and_then(Value::as_array_mut).into_iter().flatten() {
        version.map_at(&["subresources"]);
    }
    spec
}
