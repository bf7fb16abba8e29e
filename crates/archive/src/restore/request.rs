//! What a user asks of a restore, and how it hears of the progress.

use std::sync::Arc;

use warren_meta::{ClusterName, User};

/// The function is told each step's name, and how many of how many objects are through it.
pub type Progress<'a> = &'a dyn Fn(&str, usize, usize);

pub struct RestoreRequest {
    pub user: Arc<User>,
    /// The parent and the name of the workspace to be, or `None` for root.
    pub parent_and_name: Option<(ClusterName, String)>,
    pub may_replace: bool,
    /// Whether to make a clone even if this shard knows of no original.
    pub wants_clone: bool,
    /// Whether the user vouches that no other shard holds the original.
    pub original_is_gone: bool,
    /// Whether to go on if a part would be left out.
    pub allows_partial: bool,
}
