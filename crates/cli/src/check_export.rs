//! `check-export`: tries new schemas on the objects that consumers have stored.

mod upgrade;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::Value;
use warren_client::server_root;
use warren_meta::well_known::annotations;
use warren_meta::{Object, WorkspacePath};

use self::upgrade::Upgrade;
use crate::api::{Api, BINDINGS, SCHEMAS};
use crate::discovery::root_of;
use crate::export::{Export, reference};
use crate::manifests::{self, defined_by, qualified};
use crate::print::plain;
use crate::session::Connection;
use crate::snapshot;

#[derive(Debug, Args)]
pub struct CheckExport {
    /// A file or directory of APIResourceSchemas or CRDs, or `-` for standard input; may be repeated
    #[arg(short, long, required = true)]
    filename: Vec<PathBuf>,
    /// The export's workspace and name, such as `root:provider:widgets`
    #[arg(value_name = "PATH:EXPORT", value_parser = reference)]
    export: (WorkspacePath, String),
    /// Pass although a new version cannot be tried, or the consumers on some shards may be missed
    #[arg(long)]
    allow_partial: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Default)]
struct Tally {
    objects: usize,
    problems: usize,
}

impl Tally {
    fn report(&mut self, subject: &str, problems: &[String]) -> Result<()> {
        self.problems += problems.len();
        Ok(problems.iter().try_for_each(|problem| say!("{}", plain(&format!("{subject}: {problem}"))))?)
    }
}

impl CheckExport {
    pub async fn run(self) -> Result<()> {
        let proposed = self.schemas()?;
        let session = self.connection.open()?;
        let api = session.connect().await?;
        let export = Export::find(&api, &self.export).await?;

        ensure!(
            export.has_all_endpoints || self.allow_partial,
            "the APIExportEndpointSlice {} is missing or has a partition, so consumers on other shards would be missed; \
             --allow-partial checks the rest",
            self.export.1
        );

        let (mut upgrades, mut tally) = (Vec::new(), Tally::default());
        for (resource, new) in proposed {
            let mut listed = export.object["spec"]["resources"].items().iter();
            let Some(listed) = listed.find(|own| qualified(own["name"].text(), own["group"].text()) == resource) else {
                say!("{resource}: new to the export")?;
                continue;
            };
            let current = api.get(&self.export.0, &format!("{SCHEMAS}/{}", listed["schema"].text())).await;
            upgrades.push(Upgrade::new(&current.with_context(|| format!("the current schema of {resource}"))?, &new)?);
        }
        for endpoint in export.views("apiexport", server_root(session.server())) {
            let shard = session.connect_as(&session.context, session.cluster.clone(), &endpoint).await?;
            check_shard(&shard, &mut upgrades, &mut tally).await.with_context(|| format!("reading {endpoint}"))?;
        }
        let mut untried = 0;
        for upgrade in &upgrades {
            tally.report(&upgrade.resource, &upgrade.api_problems())?;
            for version in upgrade.untried() {
                untried += 1;
                eprintln!(
                    "Warning: {}: version {version} was not tried, since no object can be read as it",
                    upgrade.resource
                );
            }
        }
        let Tally { objects, problems } = tally;
        ensure!(problems == 0, "found {problems} problem(s); checked {objects} object(s)");
        ensure!(
            untried == 0 || objects == 0 || self.allow_partial,
            "checked {objects} object(s), but not in {untried} new version(s); --allow-partial accepts that"
        );
        Ok(say!("Checked {objects} object(s): none would become invalid or lose fields.")?)
    }

    /// By resource.
    fn schemas(&self) -> Result<BTreeMap<String, Value>> {
        let mut schemas = BTreeMap::new();
        for path in &self.filename {
            for (file, object) in manifests::load(path)? {
                let schema = match object["kind"].text() {
                    "APIResourceSchema" => Ok(object),
                    "CustomResourceDefinition" => snapshot::convert(&object, "new", true),
                    // `apigen` writes one beside the schemas.
                    "APIExport" => continue,
                    other => bail!("{}: expected an APIResourceSchema or a CRD, found {other:?}", file.display()),
                };
                let schema = schema.and_then(|schema| snapshot::check(&schema).map(|()| schema));
                let schema = schema.with_context(|| file.display().to_string())?;
                if let Some(earlier) = schemas.insert(defined_by(&schema), schema) {
                    bail!("{}: {} is defined twice", file.display(), defined_by(&earlier));
                }
            }
        }
        ensure!(!schemas.is_empty(), "found no APIResourceSchema or CustomResourceDefinition");
        Ok(schemas)
    }
}

async fn check_shard(api: &Api, upgrades: &mut [Upgrade], tally: &mut Tally) -> Result<()> {
    let mut paths: BTreeMap<String, String> = BTreeMap::new();
    let note = |binding: &Value| {
        let place = binding.annotation(annotations::CLUSTER).zip(binding.annotation(annotations::PATH));
        paths.extend(place.map(|(cluster, path)| (cluster.into(), path.into())));
        upgrades.iter_mut().for_each(|upgrade| upgrade.note(binding));
        Ok(())
    };
    api.each(&format!("/clusters/*/{BINDINGS}"), note).await?;

    for upgrade in upgrades {
        for (index, read_as) in upgrade.versions_to_read().into_iter().enumerate() {
            let url = format!("/clusters/*/{}/{}", root_of(&read_as.group, &read_as.version), read_as.plural);
            let check = |object: &Value| {
                tally.objects += usize::from(index == 0);
                let cluster = object.annotation(annotations::CLUSTER).unwrap_or_default();
                let workspace = paths.get(cluster).map_or(cluster, String::as_str);
                let name = [object.namespace(), object.name()].join("/");
                let subject = format!("{workspace} {} {}", upgrade.resource, name.trim_start_matches('/'));
                tally.report(&subject, &upgrade.object_problems(object, read_as))
            };
            api.each(&url, check).await?;
        }
    }
    Ok(())
}
