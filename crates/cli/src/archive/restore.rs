//! `warren restore`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use http::Method;
use http_body_util::BodyExt;
use serde_json::Value;
use warren_archive::{Decoder, Outcome, PATH};
use warren_meta::{Object, WorkspacePath};

use super::file::Encryption;
use super::progress::Progress;
use super::{absolute_path, report_skipped};
use crate::api::Api;
use crate::session::Connection;

const BROKE_OFF: &str = "the connection broke before the outcome came; the server restores all or nothing";

#[derive(Debug, Args)]
pub struct Restore {
    /// An archive of `warren backup` or `warren import`
    file: PathBuf,
    /// The workspace that its top is to be, such as root:org. An archive of everything goes to root
    #[arg(value_parser = absolute_path)]
    path: WorkspacePath,
    /// Remove what is at the path, with all below it
    #[arg(long)]
    replace: bool,
    /// Make a clone even if the server does not see the original, which may be on another shard
    #[arg(long)]
    clone: bool,
    #[command(flatten)]
    encryption: Encryption,
    #[command(flatten)]
    connection: Connection,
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
        send(&api, archive, &self.path, (self.replace, self.clone)).await
    }
}

pub async fn send(api: &Api, archive: Vec<u8>, path: &WorkspacePath, (replace, clone): (bool, bool)) -> Result<()> {
    let query = format!("replace={replace}&clone={clone}");
    let url = match path.parent() {
        Some(parent) => format!("/clusters/{parent}{PATH}?name={}&{query}", path.base()),
        None if path.as_str() == "root" => format!("/clusters/root{PATH}?{query}"),
        None => bail!("{path} has no parent; give the whole path, such as root:{path}"),
    };
    let mut response = api.stream(Method::POST, &url, archive).await?;
    let (mut text, mut progress) = (Vec::new(), Progress::default());
    let mut last = loop {
        let Some(end) = text.iter().position(|byte| *byte == b'\n') else {
            text.extend(response.frame().await.context(BROKE_OFF)?.context(BROKE_OFF)?.into_data().unwrap_or_default());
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
    let Some(outcome) = last.unset(&["restored"]) else { bail!("{}", last["message"].text()) };
    let Outcome { workspaces, objects, is_clone, skipped } = serde_json::from_value(outcome)?;
    report_skipped(&skipped);
    let how = if is_clone { ", as a clone with new identities" } else { "" };
    Ok(say!("Restored {objects} objects in {workspaces} workspaces at {path}{how}.")?)
}
