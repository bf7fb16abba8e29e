//! What one tenant causes is charged to it, and cannot exhaust the server.

mod control;
mod derived;
mod store;
