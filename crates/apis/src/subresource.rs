//! The endpoints below an object, such as `/status`.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subresource {
    Status,
    Scale,
    Finalize,
    Approval,
    Token,
    Binding,
    Log,
    Exec,
    Attach,
    PortForward,
}

impl Subresource {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Status => "status",
            Self::Scale => "scale",
            Self::Finalize => "finalize",
            Self::Approval => "approval",
            Self::Token => "token",
            Self::Binding => "binding",
            Self::Log => "log",
            Self::Exec => "exec",
            Self::Attach => "attach",
            Self::PortForward => "portforward",
        }
    }

    pub fn verbs(self) -> &'static [&'static str] {
        match self {
            Self::Status | Self::Scale | Self::Approval => &["get", "patch", "update"],
            Self::Finalize => &["update"],
            Self::Token | Self::Binding => &["create"],
            Self::Log => &["get"],
            Self::Exec | Self::Attach | Self::PortForward => &["create", "get"],
        }
    }

    /// Returns the stream of a Pod that has this name. The cluster that runs the Pod answers it.
    pub fn stream_named(name: &str) -> Option<Self> {
        [Self::Log, Self::Exec, Self::Attach, Self::PortForward].into_iter().find(|stream| stream.as_str() == name)
    }

    pub fn is_stream(self) -> bool {
        matches!(self, Self::Log | Self::Exec | Self::Attach | Self::PortForward)
    }

    /// Whether a permission claim on a resource covers the subresource of this name. Any other needs its own claim.
    pub fn comes_with_claim(name: &str) -> bool {
        ["", Self::Status.as_str(), Self::Scale.as_str()].contains(&name)
    }
}
