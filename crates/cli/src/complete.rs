//! Completion for the kubectl plugins: kubectl passes the words so far, and reads a candidate from each line.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;
use clap::{Arg, Command, FromArgMatches, ValueHint};
use tokio::time::timeout;
use warren_meta::Object;

use crate::api::WORKSPACES;
use crate::location;
use crate::session::Connection;

/// The last line says whether the shell should offer file names where there is no candidate.
const FILES: &str = ":0";
const NO_FILES: &str = ":4";
const PATIENCE: Duration = Duration::from_secs(3);

/// `words` start with the program, and end with the one to complete.
pub async fn complete(mut program: Command, words: &[OsString]) -> Result<()> {
    let words: Vec<String> = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let [_, before @ .., typed] = &words[..] else { return Ok(()) };
    let lenient = program.clone().ignore_errors(true);
    program.build();
    let (mut command, mut awaited, mut operands) = (&program, None, 0);
    for word in before {
        if awaited.take().is_some() {
        } else if word.starts_with('-') && word != "-" {
            awaited =
                flag(command, word).filter(|flag| flag.get_action().takes_values() && !flag.is_require_equals_set());
        } else if let Some(subcommand) = command.find_subcommand(word).filter(|_| operands == 0) {
            command = subcommand;
        } else {
            operands += 1;
        }
    }
    let mut typed = typed.as_str();
    if let Some((name, value)) = typed.split_once('=').filter(|_| awaited.is_none() && typed.starts_with("--")) {
        (awaited, typed) = (flag(command, name), value);
    }

    let mut candidates = Vec::new();
    let help = |text: Option<&clap::builder::StyledStr>| text.map(|text| format!("\t{text}")).unwrap_or_default();
    if awaited.is_none() && typed.starts_with('-') {
        let shown = command.get_arguments().filter(|flag| !flag.is_hide_set());
        candidates.extend(shown.filter_map(|flag| Some(format!("--{}{}", flag.get_long()?, help(flag.get_help())))));
    } else {
        if awaited.is_none() && operands == 0 {
            let shown = command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set());
            candidates.extend(shown.map(|subcommand| subcommand.get_name().to_owned() + &help(subcommand.get_about())));
        }
        awaited = awaited.or_else(|| command.get_positionals().nth(operands));
    }
    if let Some(argument) = awaited {
        candidates.extend(argument.get_possible_values().iter().map(|value| value.get_name().to_owned()));
        if argument.get_id() == "workspace" {
            let found = timeout(PATIENCE, workspaces(lenient, &words, typed)).await;
            candidates.extend(found.into_iter().flatten().flatten());
        }
    }
    for candidate in candidates.iter().filter(|candidate| candidate.starts_with(typed)) {
        say!("{candidate}")?;
    }
    let wants_file = awaited.is_some_and(|argument| argument.get_value_hint() == ValueHint::AnyPath);
    Ok(say!("{}", if wants_file { FILES } else { NO_FILES })?)
}

fn flag<'a>(command: &'a Command, word: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|flag| {
        flag.get_long().is_some_and(|long| word == format!("--{long}"))
            || flag.get_short().is_some_and(|short| word == format!("-{short}"))
    })
}

/// The workspaces below what is typed up to its last separator, on the server that the other words select.
async fn workspaces(program: Command, words: &[String], typed: &str) -> Result<Vec<String>> {
    let stem = &typed[..typed.rfind([':', '/']).map_or(0, |place| place + 1)];
    if stem == ":" {
        return Ok(vec![":root".into()]);
    }
    let mut matches = &program.try_get_matches_from(words)?;
    while let Some((_, inner)) = matches.subcommand() {
        matches = inner;
    }
    let session = Connection::from_arg_matches(matches)?.open()?;
    let absolute = if stem.starts_with("root:") { ":" } else { "" };
    let parent = location::resolve(session.server(), &format!("{absolute}{stem}."))?.path;
    let list = session.connect().await?.get(&parent, WORKSPACES).await?;
    Ok(list["items"].items().iter().map(|workspace| format!("{stem}{}", workspace.name())).collect())
}
