//! `warren backup`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use http::Method;
use warren_archive_format::{Decoder, OBJECTS_HEADER, PATH, SEALED_HEADER};
use warren_meta::WorkspacePath;

use super::file::Encryption;
use super::progress::Progress;
use super::{absolute_path, report_skipped};
use crate::session::Connection;

#[derive(Debug, Args)]
pub struct Backup {
    /// The top of the tree, such as root:org. With root, it is everything
    #[arg(value_parser = absolute_path)]
    path: WorkspacePath,
    /// The archive to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Leave out the workspaces that are on other shards, in place of failing
    #[arg(long)]
    allow_partial: bool,
    /// Write without a passphrase even what the server encrypts at rest
    #[arg(long, conflicts_with = "passphrase_file")]
    allow_plain_text: bool,
    #[command(flatten)]
    encryption: Encryption,
    #[command(flatten)]
    connection: Connection,
}

impl Backup {
    pub async fn run(self) -> Result<()> {
        let mut output = self.encryption.create(&self.output)?;
        let api = self.connection.open()?.connect().await?;
        let url = format!("/clusters/{}{PATH}?allowPartial={}", self.path, self.allow_partial);
        let mut response = api.stream(Method::GET, &url, Vec::new()).await?;
        ensure!(
            !response.headers.contains_key(SEALED_HEADER) || output.is_encrypted() || self.allow_plain_text,
            "the server encrypts some of these objects at rest; pass --passphrase-file, or --allow-plain-text"
        );
        let total = response.headers.get(OBJECTS_HEADER).and_then(|total| total.to_str().ok()?.parse().ok());

        // Reading it on the way shows that what is written can be restored.
        let (mut decoder, mut progress) = (Decoder::new(u64::MAX), Progress::default());
        while let Some(piece) = response.chunk().await.context("the backup broke off")? {
            decoder.feed(&piece, &mut |_, _| Ok(()))?;
            output.append(&piece)?;
            progress.show("reading", decoder.objects(), total.unwrap_or(0));
        }
        drop(progress);
        let summary = decoder.finish()?;
        output.finish()?;
        report_skipped(&summary.skipped);
        Ok(say!("Wrote {} objects of {} to {}.", summary.objects, summary.origin.path, self.output.display())?)
    }
}
