//! The verbs, for every kind.
