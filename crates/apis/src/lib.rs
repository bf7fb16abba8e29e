//! The built-in and kcp kinds, with their rules.
