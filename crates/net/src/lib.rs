//! TLS set-up and certificates.
