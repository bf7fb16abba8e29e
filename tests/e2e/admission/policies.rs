//! Admission policies that several tests use.

use anyhow::Result;
use warren_harness::Client;

use crate::support::{ADMISSION, yaml};

/// Refuses Widgets of a size over 10, with 422.
pub async fn deny_large_widgets(workspace: &Client) -> Result<()> {
    let policy = yaml(
        "{metadata: {name: small}, spec: {validations: [{expression: 'object.spec.size <= 10'}], matchConstraints: {
          resourceRules: [{operations: [CREATE, UPDATE], apiGroups: [example.com], apiVersions: ['*'], resources: [widgets]}]}}}",
    );
    workspace.post(&format!("{ADMISSION}/validatingadmissionpolicies"), &policy).await?.ok()?;
    let binding = yaml("{metadata: {name: small}, spec: {policyName: small, validationActions: [Deny]}}");
    workspace.post(&format!("{ADMISSION}/validatingadmissionpolicybindings"), &binding).await?.ok().map(drop)
}
