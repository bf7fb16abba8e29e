//! Which path is which cluster, and which APIs a cluster serves.
