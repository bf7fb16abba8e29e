//! `status.conditions`, and the types and reasons that Warren's controllers write there.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::string_enum;

/// One aspect of an object's state.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct Condition {
    /// The aspect, such as Ready.
    #[schemars(with = "String")]
    pub r#type: ConditionType,
    /// True, False or Unknown.
    #[schemars(with = "String")]
    pub status: ConditionStatus,
    /// For a False condition: Error, Warning or Info.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub severity: Option<Severity>,
    /// When the status last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last_transition_time: Option<String>,
    /// Why, in one word.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub reason: Option<Reason>,
    /// Why, for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl Condition {
    /// Returns a condition as Kubernetes writes it, with a reason and a message whether or not it holds.
    pub fn new(r#type: ConditionType, holds: bool, reason: Reason, message: impl Display) -> Self {
        let status = if holds { ConditionStatus::True } else { ConditionStatus::False };
        Self { r#type, status, reason: Some(reason), message: Some(message.to_string()), ..Self::default() }
    }
}

/// Why a condition is false.
#[derive(Debug, Clone, PartialEq)]
pub struct Problem {
    pub reason: Reason,
    pub message: String,
}

impl Problem {
    pub fn new(reason: Reason, message: impl Display) -> Self {
        Self { reason, message: message.to_string() }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Conditions(Vec<Condition>);

impl<'de> Deserialize<'de> for Conditions {
    /// A CRD without conditions is stored with null in their place.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Option::deserialize(deserializer)?.unwrap_or_default()))
    }
}

impl Conditions {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Condition> {
        self.0.iter()
    }

    pub fn get(&self, r#type: ConditionType) -> Option<&Condition> {
        self.iter().find(|condition| condition.r#type == r#type)
    }

    pub fn is_true(&self, r#type: ConditionType) -> bool {
        self.iter().any(|condition| condition.r#type == r#type && condition.status == ConditionStatus::True)
    }

    pub fn remove(&mut self, r#type: ConditionType) {
        self.0.retain(|condition| condition.r#type != r#type);
    }

    /// Adds the condition, or replaces the one of its type. The time moves only when the status does.
    pub fn set(&mut self, mut condition: Condition, time: &str) {
        condition.last_transition_time = Some(time.into());
        let Some(known) = self.0.iter_mut().find(|known| known.r#type == condition.r#type) else {
            return self.0.push(condition);
        };
        if known.status == condition.status {
            condition.last_transition_time = known.last_transition_time.take();
        }
        *known = condition;
    }

    /// Sets a condition as kcp writes it: true without words, or false with a severity. `Ready` is listed first.
    pub fn report(&mut self, r#type: ConditionType, problem: Option<&Problem>, time: &str) {
        let condition = match problem {
            None => Condition { r#type, status: ConditionStatus::True, ..Condition::default() },
            Some(Problem { reason, message }) => {
                Condition { severity: Some(Severity::Error), ..Condition::new(r#type, false, reason.clone(), message) }
            }
        };
        let known = self.0.len();
        self.set(condition, time);
        if self.0.len() > known {
            let is_later = |condition: &Condition| condition.r#type != ConditionType::Ready;
            self.0.sort_by(|a, b| is_later(a).cmp(&is_later(b)).then(a.r#type.as_str().cmp(b.r#type.as_str())));
        }
    }
}

string_enum! {
    ConditionStatus {
        True,
        False,
        Unknown,
    }
}

string_enum! {
    Severity {
        Error,
        Warning,
        Info,
    }
}

string_enum! {
    ConditionType {
        Ready,
        // Of a Workspace or a LogicalCluster.
        /// Is present only while it is false. Its name does not start with `Workspace`, so it closes nothing.
        Accessible,
        NamedByWorkspace,
        WorkspaceClusterFound,
        WorkspaceContentDeleted,
        WorkspaceInitialized,
        WorkspaceMountReady,
        WorkspaceScheduled,
        // Of an APIBinding.
        ApiExportValid = "APIExportValid",
        BindingResourceDeleteSuccess,
        BindingUpToDate,
        InitialBindingCompleted,
        MaximalPermissionPolicyApplies,
        PermissionClaimsAnswered,
        PermissionClaimsApplied,
        PermissionClaimsValid,
        ProviderAdmissionApplies,
        // Of kcp's other kinds.
        Completed,
        IdentityValid,
        PartitionSetValid,
        PartitionValid,
        PartitionsReady,
        ReplicationStarted,
        ResourceValid,
        VirtualWorkspaceUrlsReady = "VirtualWorkspaceURLsReady",
        // Of a Namespace.
        NamespaceContentRemaining,
        NamespaceDeletionContentFailure,
        NamespaceDeletionDiscoveryFailure,
        NamespaceDeletionGroupVersionParsingFailure,
        NamespaceFinalizersRemaining,
        // Of a CustomResourceDefinition.
        Established,
        KubernetesApiApprovalPolicyConformant = "KubernetesAPIApprovalPolicyConformant",
        NamesAccepted,
        Terminating,
    }
}

string_enum! {
    Reason {
        // Of a Workspace or a LogicalCluster.
        Inactive,
        InitializerExists,
        Lost,
        MountObjectNotFound,
        MountObjectNotReady,
        Orphaned,
        ParentOrphaned,
        ShardUnreachable,
        TerminatorExists,
        Unschedulable,
        WaitingForAdoption,
        WaitingForShard,
        WorkspaceMissing,
        WorkspaceTypesInvalid,
        // Of an APIBinding.
        ApiExportInvalidReference = "APIExportInvalidReference",
        ApiExportNotFound = "APIExportNotFound",
        ApiResourceSchemaInvalid = "APIResourceSchemaInvalid",
        InternalError,
        InvalidPermissionClaims,
        MissingIdentityHash,
        NamingConflicts,
        PermissionClaimsMismatch,
        StoredVersionMissing,
        Unanswered,
        WaitingForEstablished,
        // Of a LogicalClusterMigration.
        Cancelled,
        DestinationNotFound,
        InProgress,
        Refused,
        WaitingForOrigin,
        // Of kcp's other kinds.
        CachedResourceNotFound,
        ErrorGeneratingPartitions,
        IdentityGenerationFailed,
        IdentityVerificationFailed,
        NotReady,
        PartitionInvalidReference,
        PartitionSetInvalidSelector,
        ResourceNotFound,
        // Of a Namespace, and of anything else that is emptied before it goes.
        ContentDeleted,
        ContentHasNoFinalizers,
        ContentRemoved,
        ParsedGroupVersions,
        ResourcesDiscovered,
        SomeFinalizersRemain,
        SomeResourcesRemain,
        // Of a CustomResourceDefinition.
        ApprovedAnnotation,
        InitialNamesAccepted,
        InstanceDeletionCompleted,
        InstanceDeletionInProgress,
        KindConflict,
        ListKindConflict,
        NoConflicts,
        NotAccepted,
        PluralConflict,
        ShortNamesConflict,
        SingularConflict,
        UnapprovedAnnotation,
    }
}
