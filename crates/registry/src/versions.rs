//! The other versions of a written kind, in which field ownership looks at the entries that name them.

use std::sync::Arc;

use serde_json::Value;
use warren_admission::Admission;
use warren_apis::{Kind, system_kinds};
use warren_catalog::Api;
use warren_meta::well_known::annotations;
use warren_meta::{ClusterName, Object, Result, Status};
use warren_patch::Versions;
use warren_schema::Schema;

pub(crate) struct KindVersions<'a> {
    pub admission: &'a Admission,
    pub api: &'a Api,
    pub cluster: &'a ClusterName,
}

impl KindVersions<'_> {
    /// Only a webhook moves a custom kind's fields. kcp's own kinds have their conversions built in.
    fn kind(&self, api_version: &str) -> Option<&Arc<Kind>> {
        let own = &self.api.kind;
        match &self.api.definition {
            Some(definition) => definition.kind(api_version).filter(|_| own.conversion_webhook.is_some()),
            None => system_kinds().iter().find(|kind| kind.resource == own.resource && kind.api_version == api_version),
        }
    }
}

impl Versions for KindVersions<'_> {
    fn schema(&self, api_version: &str) -> Option<&Schema> {
        self.kind(api_version).map(|kind| &**kind.schema())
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
