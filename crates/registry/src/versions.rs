//! The other versions of a written kind, in which field ownership looks at the entries that name them.

use std::sync::{Arc, OnceLock};

use serde_json::Value;
use warren_admission::Admission;
use warren_apis::{Kind, system_kinds};
use warren_catalog::Api;
use warren_meta::well_known::annotations;
use warren_meta::{ClusterName, Object, Result, Status};
use warren_patch::Versions;
use warren_schema::Schema;

pub(crate) struct KindVersions<'a> {
    admission: &'a Admission,
    api: &'a Api,
    cluster: &'a ClusterName,
    /// The schemas that this write has needed, each in the place of its kind among the candidates.
    schemas: OnceLock<Box<[OnceLock<Arc<Schema>>]>>,
}

impl<'a> KindVersions<'a> {
    pub fn new(admission: &'a Admission, api: &'a Api, cluster: &'a ClusterName) -> Self {
        Self { admission, api, cluster, schemas: OnceLock::new() }
    }

    /// Only a webhook moves a custom kind's fields. kcp's own kinds and the workload kinds have their conversions
    /// built in.
    fn candidates(&self) -> &[Arc<Kind>] {
        match &self.api.definition {
            Some(definition) if self.api.kind.conversion_webhook.is_some() => &definition.kinds,
            Some(definition) if self.api.kind.is_builtin() && definition.kinds.len() > 1 => &definition.kinds,
            Some(_) => &[],
            None => system_kinds(),
        }
    }

    fn position(&self, api_version: &str) -> Option<usize> {
        let is_it = |kind: &Arc<Kind>| kind.resource == self.api.kind.resource && kind.api_version == api_version;
        self.candidates().iter().position(is_it)
    }

    fn kind(&self, api_version: &str) -> Option<&Arc<Kind>> {
        self.position(api_version).map(|at| &self.candidates()[at])
    }
}

impl Versions for KindVersions<'_> {
    fn schema(&self, api_version: &str) -> Option<&Schema> {
        let at = self.position(api_version)?;
        let schemas = self.schemas.get_or_init(|| self.candidates().iter().map(|_| OnceLock::new()).collect());
        Some(schemas[at].get_or_init(|| self.candidates()[at].schema()))
    }

    async fn convert(&self, mut objects: Vec<&mut Value>, api_version: &str) -> Result<()> {
        let from = objects.first().and_then(|object| self.kind(object["apiVersion"].text()));
        let Some((from, to)) = from.zip(self.kind(api_version)) else {
            return Err(Status::bad_request(format_args!("the object cannot be converted to {api_version}")));
        };
        // A webhook is always told the object's cluster.
        objects.iter_mut().for_each(|object| object.set_annotation(annotations::CLUSTER, self.cluster.as_str()));
        let lent = objects.iter_mut().map(|object| &mut **object).collect();
        self.admission.converter(self.api).convert(from, to, lent).await?;
        objects.iter_mut().for_each(|object| object.remove_annotation(annotations::CLUSTER));
        Ok(())
    }
}
