//! `warren restore`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use http::Method;
use serde_json::Value;
use warren_archive_format::{Decoder, Outcome, PATH};
use warren_meta::{Object, WorkspacePath};

use super::file::Encryption;
use super::progress::Progress;
use super::{absolute_path, report_skipped};
use crate::api::Api;
use crate::print::plain;
use crate::session::Connection;

const BROKE_OFF: &str = "the connection broke before the outcome came; the server restores all or nothing";

#[derive(Debug, Args)]
pub struct Restore {
    /// An archive of `warren backup` or `warren import`
    file: PathBuf,
    /// The workspace that its top is to be, such as root:org. An archive of everything goes to root
    #[arg(value_parser = absolute_path)]
    path: WorkspacePath,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    encryption: Encryption,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Debug, Default, Args)]
pub struct Options {
    /// Remove what is at the path, with all below it
    #[arg(long)]
    pub replace: bool,
    /// Make a clone even if the original is gone
    #[arg(long)]
    pub clone: bool,
    /// Make no clone at a new path on a server with several shards, since none of them holds the original
    #[arg(long, conflicts_with = "clone")]
    pub original_is_gone: bool,
    /// Go on if a part cannot be restored, or if an archive that lacks a part is to replace a tree
    #[arg(long)]
    pub allow_partial: bool,
}

impl Restore {
    pub async fn run(self) -> Result<()> {
        let archive = self.encryption.read(&self.file).and_then(|archive| {
            let mut decoder = Decoder::new(u64::MAX);
            decoder.feed(&archive, &mut |_, _| Ok(()))?;
            Ok(decoder.finish().map(|_| archive)?)
        });
        let archive = archive.with_context(|| format!("cannot restore {}", self.file.display()))?;
        let api = self.connection.open()?.connect().await?;
        send(&api, archive, &self.path, &self.options).await
    }
}

pub async fn send(api: &Api, archive: Vec<u8>, path: &WorkspacePath, options: &Options) -> Result<()> {
    let Options { replace, clone, original_is_gone, allow_partial } = options;
    let query =
        format!("replace={replace}&clone={clone}&originalIsGone={original_is_gone}&allowPartial={allow_partial}");
    let url = match path.parent() {
        Some(parent) => format!("/clusters/{parent}{PATH}?name={}&{query}", path.base()),
        None if path.as_str() == "root" => format!("/clusters/root{PATH}?{query}"),
        None => bail!("{path} has no parent; give the whole path, such as root:{path}"),
    };
    let mut response = api.stream(Method::POST, &url, archive).await?;
    let (mut text, mut progress) = (Vec::new(), Progress::default());
    let mut last = loop {
        let Some(end) = text.iter().position(|byte| *byte == b'\n') else {
            text.extend(response.chunk().await.context(BROKE_OFF)?.context(BROKE_OFF)?);
            continue;
        };
        let line: Value = serde_json::from_slice(text.drain(..=end).as_slice())?;
        let count = |name: &str| line[name].as_u64().unwrap_or(0) as usize;
        match line["step"].as_str() {
            Some(step) => progress.show(step, count("done"), count("total")),
            None => break line,
        }
    };
    drop(progress);
    let Some(outcome) = last.unset(&["restored"]) else { bail!("{}", plain(last["message"].text())) };
    let Outcome { workspaces, objects, is_clone, skipped } = serde_json::from_value(outcome)?;
    report_skipped(&skipped);
    let how = if is_clone { ", as a clone with new identities" } else { "" };
    Ok(say!("Restored {objects} objects in {workspaces} workspaces at {path}{how}.")?)
}
