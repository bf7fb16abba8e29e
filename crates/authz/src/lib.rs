//! Whether a user may do what it asks.
