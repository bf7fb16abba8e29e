//! kcp's kinds, and what is generated from them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use warren_apis::kcp::{apis, crds, root_exports, schemas, syncagent};
use warren_apis::{Kind, builtin, crd_from_resource_schema, system_kinds};
use warren_meta::well_known::resources::{API_EXPORTS, API_RESOURCE_SCHEMAS, CRDS};
use warren_meta::{Object, Resource, yaml};

use crate::{parse, write};

fn system(resource: &Resource) -> &'static Kind {
    system_kinds().iter().find(|kind| kind.resource == *resource).unwrap()
}

#[test]
fn config_crds_holds_the_generated_crds() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../config/crds");
    let header = "# Generated from crates/apis/src/kcp by `UPDATE_CRDS=1 cargo test -p warren-apis`.\n";
    let file =
        |crd: Value| (folder.join(format!("{}.yaml", crd.name())), header.to_owned() + &yaml::to_string(&crd).unwrap());
    let generated: BTreeMap<_, _> = crds().into_iter().map(file).collect();
    let bundle = folder.with_file_name("crds.yaml");
    let documents = generated.values().map(|text| text.replacen(header, "---\n", 1));
    let bundled = header.to_owned() + &documents.collect::<String>();
    let published = folder.join("../../deploy/warren-sync-agent/crds/publishedresources.yaml");
    let (_, agents) = file(syncagent::crd());
    if std::env::var_os("UPDATE_CRDS").is_some() {
        fs::write(&published, &agents).unwrap();
        fs::write(&bundle, &bundled).unwrap();
        fs::remove_dir_all(&folder).unwrap();
        fs::create_dir(&folder).unwrap();
        generated.iter().for_each(|(path, text)| fs::write(path, text).unwrap());
    }
    let paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let present: BTreeMap<_, _> = paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect();
    assert!(present == generated, "config/crds is out of date\n{header}");
    assert!(fs::read_to_string(bundle).unwrap() == bundled, "config/crds.yaml is out of date\n{header}");
    assert!(fs::read_to_string(published).unwrap() == agents, "the sync agent's CRD is out of date\n{header}");
}

#[test]
fn generated_objects_are_valid_and_already_in_their_stored_form() {
    fn check<T: DeserializeOwned>(kind: &Kind, object: &Value) {
        let mut stored = object.clone();
        let outcome = write(kind, &mut stored, None, None).unwrap();
        assert!(outcome.errors.is_empty() && outcome.warnings.is_empty(), "{}: {outcome:?}", object.name());
        stored["spec"].unset(&["conversion"]);
        assert_eq!(stored["spec"], object["spec"]);
        serde_json::from_value::<T>(stored).unwrap();
    }
    crds().iter().for_each(|crd| check::<Value>(builtin(&CRDS).unwrap(), crd));
    for root in root_exports() {
        check::<apis::ApiExport>(system(&API_EXPORTS), &root.export);
        root.schemas
            .iter()
            .for_each(|schema| check::<schemas::ApiResourceSchema>(system(&API_RESOURCE_SCHEMAS), schema));
    }
}

#[test]
fn the_rules_of_each_kind_hold() {
    let exported = root_exports().into_iter().flat_map(|root| root.schemas);
    let exported: Vec<_> =
        exported.flat_map(|schema| Kind::from_crd(&crd_from_resource_schema(&schema)).unwrap()).collect();
    for case in parse(include_str!("../cases/kcp.yaml")).items() {
        let mut kinds = system_kinds().iter().map(|kind| &**kind).chain(&exported);
        let kind = kinds.find(|kind| case["resource"] == kind.resource.as_str()).unwrap();
        let mut object = json!({"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {"name": "x"}});
        json_patch::merge(&mut object, &case["create"]);
        let mut errors = write(kind, &mut object, None, None).unwrap().errors;
        if let Some(update) = case.get("update") {
            assert_eq!(errors, [""; 0]);
            let old = object.clone();
            json_patch::merge(&mut object, update);
            errors = write(kind, &mut object, Some(&old), None).unwrap().errors;
        }
        assert_eq!(errors.len(), case["errors"].items().len(), "{errors:#?}");
        for (error, part) in errors.iter().zip(case["errors"].texts()) {
            assert!(error.contains(part), "{error} lacks {part}");
        }
    }
}
