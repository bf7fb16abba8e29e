//! Why an action is refused, and how much of that the user is told.

use warren_store::NotLoaded;

/// Why a check has not let an action pass.
pub(crate) enum Objection {
    /// The user is told this reason.
    Refused(&'static str),
    /// There is no verdict yet.
    NotLoaded(NotLoaded),
}

impl From<&'static str> for Objection {
    fn from(reason: &'static str) -> Self {
        Self::Refused(reason)
    }
}

impl From<Denied> for Objection {
    fn from(denied: Denied) -> Self {
        Self::Refused(denied.reason())
    }
}

impl From<NotLoaded> for Objection {
    fn from(missed: NotLoaded) -> Self {
        Self::NotLoaded(missed)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Denied {
    /// The workspace does not exist, or requires other groups. A stranger cannot tell it from `NoAccess`.
    Excluded,
    NoAccess,
    SystemStatus,
    AboveCeiling,
    NoRule,
    ByWebhook,
}

impl Denied {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Excluded | Self::NoAccess => "workspace access not permitted",
            Self::SystemStatus => "only the system may change this status",
            Self::AboveCeiling => "access denied by the APIExport's maximal permission policy",
            Self::NoRule => "",
            Self::ByWebhook => "access denied",
        }
    }

    /// Whether no later authorizer is asked.
    pub(crate) fn is_final(self) -> bool {
        !matches!(self, Self::NoAccess | Self::NoRule)
    }
}
