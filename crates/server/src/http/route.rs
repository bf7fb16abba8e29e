//! What a URL's path names.

use std::borrow::Cow;

use http::Method;
use percent_encoding::percent_decode_str;
use warren_apis::Subresource;
use warren_catalog::{LifecycleHook, LifecycleStage, without_home_alias};
use warren_meta::well_known::resources::PODS;
use warren_meta::{ClusterName, Resource, Result, SmolStr, Status, Verb, WorkspacePath};
use warren_registry::ListOptions;

const MAX_SEGMENTS: usize = 32;
/// A subresource in a virtual workspace has this many segments.
const USUAL_SEGMENTS: usize = 14;

#[derive(Debug, PartialEq, Eq)]
pub struct Route {
    pub prefix: RoutePrefix,
    pub target: RouteTarget,
}

#[derive(Debug, PartialEq, Eq)]
pub enum RoutePrefix {
    None,
    Workspace(WorkspacePath),
    AllClusters,
    /// The cluster is `None` for `*`.
    Lifecycle {
        hook: LifecycleHook,
        cluster: Option<ClusterName>,
    },
    /// The consumer is `None` for `*`.
    Export {
        cluster: ClusterName,
        name: SmolStr,
        consumer: Option<ClusterName>,
    },
    /// The cached objects behind a CachedResourceEndpointSlice.
    Replication {
        cluster: ClusterName,
        slice: SmolStr,
        consumer: Option<ClusterName>,
    },
    Flat {
        cluster: ClusterName,
        name: SmolStr,
    },
    Schemas {
        consumer: ClusterName,
    },
}

#[derive(Debug, PartialEq, Eq)]
pub enum RouteTarget {
    Objects(ObjectRoute),
    /// Discovery, health and the like, decoded and without a trailing slash.
    Path(String),
}

/// Parts that the URL lacks are empty.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct ObjectRoute {
    pub resource: Resource,
    pub version: SmolStr,
    pub namespace: SmolStr,
    pub name: SmolStr,
    pub subresource: SmolStr,
    /// Whether the path has `/watch/`, which is the old way to ask for a watch.
    pub watch: bool,
}

impl Route {
    /// The workspace that the URL names after `/clusters/`.
    pub fn workspace(&self) -> Option<&WorkspacePath> {
        if let RoutePrefix::Workspace(path) = &self.prefix { Some(path) } else { None }
    }

    pub fn parse(path: &str) -> Result<Self> {
        let mut segments: Vec<&str> = Vec::with_capacity(USUAL_SEGMENTS);
        segments.extend(path.trim_matches('/').split(['/']).take(MAX_SEGMENTS));
        if !path.contains('%') {
            return Self::of_segments(&segments);
        }
        let decoded: Result<Vec<Cow<'_, str>>, _> =
            segments.iter().map(|segment| percent_decode_str(segment).decode_utf8()).collect();
        let decoded = decoded.map_err(|_| Status::bad_request("the URL is not UTF-8"))?;
        Self::of_segments(&Vec::from_iter(decoded.iter().map(AsRef::as_ref)))
    }

    fn of_segments(segments: &[&str]) -> Result<Self> {
        let name = |name: &str| {
            ClusterName::parse(name).ok_or_else(|| Status::bad_request(format_args!("invalid cluster name {name:?}")))
        };
        let (prefix, rest) = match segments {
            ["clusters", "*", rest @ ..] => (RoutePrefix::AllClusters, rest),
            ["clusters", path, rest @ ..] => {
                let why = "a path is lower-case names between colons, such as root:team";
                let parsed = WorkspacePath::parse(&without_home_alias(path))
                    .ok_or_else(|| Status::bad_request(format_args!("invalid cluster {path:?}: {why}")))?;
                (RoutePrefix::Workspace(parsed), rest)
            }
            ["services", "apiexport", cluster, export, "clusters", consumer, rest @ ..] => {
                let consumer = (*consumer != "*").then(|| name(consumer)).transpose()?;
                (RoutePrefix::Export { cluster: name(cluster)?, name: (*export).into(), consumer }, rest)
            }
            ["services", "replication", cluster, slice, "clusters", consumer, rest @ ..] => {
                let consumer = (*consumer != "*").then(|| name(consumer)).transpose()?;
                (RoutePrefix::Replication { cluster: name(cluster)?, slice: (*slice).into(), consumer }, rest)
            }
            ["services", "flat", cluster, export, rest @ ..] => {
                (RoutePrefix::Flat { cluster: name(cluster)?, name: (*export).into() }, rest)
            }
            ["services", "apiresourceschema", consumer, "clusters", same, rest @ ..]
                if ["*", consumer].contains(same) =>
            {
                (RoutePrefix::Schemas { consumer: name(consumer)? }, rest)
            }
            [
                "services",
                service @ ("initializingworkspaces" | "terminatingworkspaces"),
                entry,
                "clusters",
                cluster,
                rest @ ..,
            ] => {
                let stage = if service.starts_with(LifecycleStage::Initializing.word()) {
                    LifecycleStage::Initializing
                } else {
                    LifecycleStage::Terminating
                };
                let cluster = (*cluster != "*").then(|| name(cluster)).transpose()?;
                (RoutePrefix::Lifecycle { hook: LifecycleHook { stage, entry: (*entry).into() }, cluster }, rest)
            }
            rest => (RoutePrefix::None, rest),
        };
        let target = match rest {
            ["api", version, rest @ ..] if !rest.is_empty() => {
                RouteTarget::Objects(ObjectRoute::parse("", version, rest)?)
            }
            ["apis", group, version, rest @ ..] if !rest.is_empty() && !group.is_empty() => {
                RouteTarget::Objects(ObjectRoute::parse(group, version, rest)?)
            }
            _ => RouteTarget::Path(format!("/{}", rest.join("/"))),
        };
        Ok(Self { prefix, target })
    }
}

impl ObjectRoute {
    pub fn verb(&self, method: &Method, query: &[(String, String)]) -> Result<Verb> {
        let is_named = !self.name.is_empty();
        Ok(match *method {
            // A WebSocket starts with a GET, and whoever may only read must not get to run commands.
            Method::GET | Method::HEAD if self.is_connection_to_pod() => Verb::Create,
            Method::GET if self.watch && is_named => Verb::Watch,
            Method::GET | Method::HEAD if is_named => Verb::Get,
            Method::GET | Method::HEAD if self.watch || ListOptions::asks_to_watch(query) => Verb::Watch,
            Method::GET | Method::HEAD => Verb::List,
            _ if self.watch => return Err(Status::wrong_method()),
            Method::POST => Verb::Create,
            Method::PUT => Verb::Update,
            Method::PATCH => Verb::Patch,
            Method::DELETE if is_named => Verb::Delete,
            Method::DELETE => Verb::DeleteCollection,
            _ => return Err(Status::wrong_method()),
        })
    }

    fn is_connection_to_pod(&self) -> bool {
        Subresource::stream_named(&self.subresource).is_some_and(|stream| stream != Subresource::Log)
            && self.resource.is(&PODS)
    }

    /// A list or watch of one name, by field selector, is authorized for that name.
    pub fn name_for(&self, verb: Verb, query: &[(String, String)]) -> SmolStr {
        match verb {
            Verb::List | Verb::Watch if self.name.is_empty() => ListOptions::selected_name(query).unwrap_or_default(),
            _ => self.name.clone(),
        }
    }

    fn parse(group: &str, version: &str, segments: &[&str]) -> Result<Self> {
        let (watch, rest) = match segments {
            ["watch", rest @ ..] if !rest.is_empty() => (true, rest),
            rest => (false, rest),
        };
        let (namespace, rest) = match rest {
            ["namespaces", _, "status" | "finalize"] => ("", rest),
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            rest => ("", rest),
        };
        let part = |at: usize| rest.get(at).copied().unwrap_or_default();
        let (plural, identity) =
            part(0).split_once(':').map_or((part(0), None), |(plural, identity)| (plural, Some(identity)));
        // One resource must have one spelling, since rights are granted by it.
        if rest.len() > 3 || segments.contains(&"") || plural.contains(['.', '/']) || group.contains([':', '/']) {
            return Err(Status::no_route());
        }
        let resource = Resource::new(group, plural);
        Ok(Self {
            resource: identity.map_or_else(|| resource.clone(), |identity| resource.with_identity(identity)),
            version: version.into(),
            namespace: namespace.into(),
            name: part(1).into(),
            subresource: part(2).into(),
            watch,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn objects(path: &str) -> [String; 4] {
        let RouteTarget::Objects(found) = Route::parse(path).unwrap().target else { panic!("{path} names no objects") };
        [found.resource.as_str(), &found.namespace, &found.name, &found.subresource].map(String::from)
    }

    #[test]
    fn tells_a_namespace_from_what_is_in_it() {
        assert_eq!(objects("/clusters/root/api/v1/namespaces/a"), ["namespaces", "", "a", ""]);
        assert_eq!(objects("/clusters/root/api/v1/namespaces/a/finalize"), ["namespaces", "", "a", "finalize"]);
        assert_eq!(objects("/clusters/root%3Aa/api/v1/namespaces/a/secrets/"), ["secrets", "a", "", ""]);
        assert_eq!(
            objects("/clusters/*/apis/x.io/v1/namespaces/a/ys:0f/b%20c/status"),
            ["ys.x.io:0f", "a", "b c", "status"]
        );
    }

    #[test]
    fn refuses_a_second_spelling() {
        for path in [
            "/api/v1/roles.rbac.authorization.k8s.io",
            "/api/v1/namespaces//secrets",
            "/apis/x.io:0f/v1/ys",
            "/api/v1/a/b/c/d",
        ] {
            assert_eq!(Route::parse(path).unwrap_err().code, 404, "{path}");
        }
        assert_eq!(Route::parse("/clusters/Root/api").unwrap_err().code, 400);
    }
}
