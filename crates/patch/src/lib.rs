//! The four kinds of patch, and field ownership.
