//! kcp's own kinds. Their schemas, and the files in `config/crds`, are generated from the types here.
//!
//! Controllers and admission read and write objects through the same types, as [`crate::typed`] explains. Each struct
//! has `#[serde(default)]`, so that an object can be read before it is validated, and `#[schemars(!default)]`, so that
//! its schema still requires every field that is neither an `Option` nor has a `default` of its own.

pub mod apis;
pub mod authentication;
pub mod cache;
pub mod common;
pub mod core;
mod generate;
pub mod migration;
mod older;
mod rules;
pub mod schemas;
pub mod syncagent;
pub mod tenancy;
pub mod topology;

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use warren_meta::Object;

use self::generate::{AGE, Column, Definition};
pub use self::older::{OLDER_CLAIMS_ANNOTATION, answer_claim, claim_key, claims_by_key, older_claims};
pub use self::rules::is_claimable_without_identity;
use crate::check::Change;
use crate::kind::{Kind, Origin};
use crate::workloads;

const APIS: &str = "apis.kcp.io";
const CACHE: &str = "cache.kcp.io";
const CORE: &str = "core.kcp.io";
const MIGRATION: &str = "migration.kcp.io";
const TENANCY: &str = "tenancy.kcp.io";
const TOPOLOGY: &str = "topology.kcp.io";

const PHASE: Column = ("Phase", "string", ".status.phase");
const REGION: Column = ("Region", "string", ".metadata.labels['region']");

const CACHED_RESOURCE: Definition =
    Definition::new::<cache::CachedResource>(CACHE, "CachedResource", &[("Resource", "string", ".spec.resource"), AGE]);
const CACHED_SLICE: Definition = Definition::new::<cache::CachedResourceEndpointSlice>(
    CACHE,
    "CachedResourceEndpointSlice",
    &[("CachedResource", "string", ".spec.cachedResource.name"), AGE],
);

/// Served in every workspace.
static SYSTEM: &[Definition] = &[
    Definition {
        version: "v1alpha2",
        older: Some(older::binding_schema),
        ..Definition::new::<apis::ApiBinding>(
            APIS,
            "APIBinding",
            &[
                AGE,
                ("Ready", "string", r#".status.conditions[?(@.type=="Ready")].status"#),
                ("Export", "string", r#".status.conditions[?(@.type=="BindingUpToDate")].reason"#),
                ("Claims", "string", r#".status.conditions[?(@.type=="PermissionClaimsAnswered")].reason"#),
            ],
        )
    },
    Definition {
        version: "v1alpha2",
        older: Some(older::export_schema),
        ..Definition::new::<apis::ApiExport>(APIS, "APIExport", &[AGE])
    },
    Definition { status: false, ..Definition::new::<schemas::ApiConversion>(APIS, "APIConversion", &[AGE]) },
    Definition::new::<apis::ApiExportEndpointSlice>(
        APIS,
        "APIExportEndpointSlice",
        &[("Export", "string", ".spec.export.name"), ("Partition", "string", ".spec.partition"), AGE],
    ),
    Definition { status: false, ..Definition::new::<schemas::ApiResourceSchema>(APIS, "APIResourceSchema", &[AGE]) },
    CACHED_SLICE,
    CACHED_RESOURCE,
    Definition::new::<core::LogicalCluster>(CORE, "LogicalCluster", &[PHASE, ("URL", "string", ".status.URL"), AGE]),
];

/// Served where root's export of that name is bound.
static EXPORTED: &[(&str, &[Definition])] = &[
    (
        TENANCY,
        &[
            Definition {
                status: false,
                ..Definition::new::<authentication::WorkspaceAuthenticationConfiguration>(
                    TENANCY,
                    "WorkspaceAuthenticationConfiguration",
                    &[],
                )
            },
            Definition {
                short_names: &["ws"],
                ..Definition::new::<tenancy::Workspace>(
                    TENANCY,
                    "Workspace",
                    &[
                        ("Type", "string", ".spec.type.name"),
                        REGION,
                        PHASE,
                        ("URL", "string", ".spec.URL"),
                        AGE,
                        ("Access", "string", r#".status.conditions[?(@.type=="Accessible")].reason"#),
                    ],
                )
            },
            Definition::new::<tenancy::WorkspaceType>(TENANCY, "WorkspaceType", &[]),
        ],
    ),
    (
        TOPOLOGY,
        &[
            Definition {
                status: false,
                ..Definition::new::<topology::Partition>(
                    TOPOLOGY,
                    "Partition",
                    &[("Owner", "string", ".metadata.ownerReferences[*].name"), AGE],
                )
            },
            Definition::new::<topology::PartitionSet>(
                TOPOLOGY,
                "PartitionSet",
                &[("Count", "string", ".status.count"), AGE],
            ),
        ],
    ),
    (
        "shards.core.kcp.io",
        &[Definition::new::<core::Shard>(
            CORE,
            "Shard",
            &[REGION, ("URL", "string", ".spec.baseURL"), ("External URL", "string", ".spec.externalURL"), AGE],
        )],
    ),
    (CACHE, &[CACHED_SLICE, CACHED_RESOURCE]),
    (
        MIGRATION,
        &[
            Definition {
                categories: &[],
                scope: "Namespaced",
                status: false,
                ..Definition::new::<migration::LogicalClusterDump>(MIGRATION, "LogicalClusterDump", &[])
            },
            Definition::new::<migration::LogicalClusterMigration>(
                MIGRATION,
                "LogicalClusterMigration",
                &[
                    ("Logical Cluster", "string", ".spec.logicalCluster"),
                    PHASE,
                    ("Destination", "string", ".spec.destinationShard"),
                ],
            ),
        ],
    ),
];

/// Served by the cache server alone.
static CACHED_OBJECT: Definition = Definition::new::<cache::CachedObject>(CACHE, "CachedObject", &[AGE]);

/// The kinds of kcp that every workspace serves.
pub fn system_kinds() -> &'static [Arc<Kind>] {
    static KINDS: LazyLock<Vec<Arc<Kind>>> = LazyLock::new(|| {
        let compile =
            |definition: &Definition| Kind::from_crd(&definition.crd()).expect("a test checks every generated CRD");
        SYSTEM.iter().flat_map(compile).map(with_rules).collect()
    });
    &KINDS
}

fn with_rules(mut kind: Kind) -> Arc<Kind> {
    if let Origin::Custom(custom) = &mut kind.origin {
        match kind.kind.as_str() {
            "APIBinding" | "APIExport" if kind.api_version != kind.storage_api_version => {
                custom.rules = validate_older;
                custom.conversion = Some((older::upgrade, older::downgrade));
            }
            "APIBinding" => custom.rules = rules::binding,
            "APIExport" => custom.rules = rules::export,
            "APIResourceSchema" => (custom.rules, custom.compiles) = (rules::resource_schema, true),
            _ => {}
        }
    }
    Arc::new(kind)
}

/// An object in v1alpha1 must be valid as what it will be stored as, with all that its annotations add.
fn validate_older(Change { new, old, subresource }: &Change<'_>) {
    older::check_annotations(new);
    let is_stored =
        |kind: &&Arc<Kind>| new["kind"] == kind.kind.as_str() && kind.api_version == kind.storage_api_version;
    let Some(stored) = system_kinds().iter().find(is_stored) else { return };
    let upgraded = |object: &Value| {
        let mut object = object.clone();
        older::upgrade(&mut object);
        object["apiVersion"] = stored.api_version.as_str().into();
        object
    };
    new.report(stored.validate(&upgraded(new), old.map(upgraded).as_ref(), *subresource, &mut Vec::new()));
}

/// One of the exports in the root workspace, as the objects to create there.
#[derive(Debug, Clone)]
pub struct RootExport {
    pub name: &'static str,
    pub export: Value,
    /// A schema's name changes with its content.
    pub schemas: Vec<Value>,
}

pub fn root_export_names() -> impl Iterator<Item = &'static str> {
    EXPORTED.iter().map(|(name, _)| *name).chain([workloads::EXPORT])
}

pub fn root_exports() -> Vec<RootExport> {
    let resource = |schema: &Value| {
        let spec = &schema["spec"];
        json!({"group": spec["group"], "name": spec["names"]["plural"], "schema": schema.name(), "storage": {"crd": {}}})
    };
    let export = |name: &'static str, schemas: Vec<Value>| {
        let mut export = json!({
            "apiVersion": "apis.kcp.io/v1alpha2",
            "kind": "APIExport",
            "metadata": {"name": name},
            "spec": {"resources": schemas.iter().map(resource).collect::<Value>()},
        });
        if name == TENANCY {
            export["spec"]["maximalPermissionPolicy"] = json!({"local": {}});
        }
        RootExport { name, export, schemas }
    };
    let of_kcp =
        EXPORTED.iter().map(|(name, kinds)| export(name, kinds.iter().map(Definition::resource_schema).collect()));
    of_kcp.chain([export(workloads::EXPORT, workloads::schemas())]).collect()
}

/// The CRDs of all of kcp's kinds, in the order of their names.
pub fn crds() -> Vec<Value> {
    let exported = EXPORTED.iter().flat_map(|(_, definitions)| *definitions);
    let mut all: Vec<_> = SYSTEM.iter().chain(exported).chain([&CACHED_OBJECT]).map(Definition::crd).collect();
    all.sort_by(|a, b| a.name().cmp(b.name()));
    all.dedup();
    all
}
