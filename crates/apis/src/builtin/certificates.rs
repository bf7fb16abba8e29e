//! CertificateSigningRequests.

use k8s_openapi::api::certificates::v1::CertificateSigningRequest;

use super::Rules;
use crate::Subresource::{Approval, Status};
use crate::wire::definitions::describe;

pub(super) static SIGNING_REQUEST: Rules = Rules {
    short_names: &["csr"],
    subresources: &[Approval, Status],
    ..Rules::new(
        "certificates.k8s.io",
        "CertificateSigningRequest",
        "certificatesigningrequests",
        describe::<CertificateSigningRequest>,
    )
};
