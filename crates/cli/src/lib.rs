//! The kubectl plugins and other client commands.
