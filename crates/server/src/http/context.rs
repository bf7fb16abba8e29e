//! What the steps of the request path know of a request, once its caller is known.

use std::sync::Arc;

use http::request::Parts;
use warren_authn::Peer;
use warren_meta::User;
use warren_serving::Connection;

use super::endpoint::Endpoint;
use super::location::WorkspaceLocation;
use super::route::Route;

pub(super) struct RequestContext<'a> {
    pub peer: &'a Peer,
    pub connection: &'a Connection,
    pub head: &'a Parts,
    pub route: &'a Route,
    /// The URL's parameters, decoded.
    pub query: &'a [(String, String)],
    pub endpoint: Endpoint<'a>,
    /// Where the workspace that the URL names is.
    pub location: &'a WorkspaceLocation,
    /// Who has logged in, whomever it goes on to impersonate.
    pub caller: &'a Arc<User>,
}
