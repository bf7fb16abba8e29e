//! Whether a change is acceptable.
