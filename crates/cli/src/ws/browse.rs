//! `ws --interactive`: the terminal and the server around an [`Outline`].

mod outline;
mod screen;

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event;
use ratatui::widgets::ListState;
use warren_meta::WorkspacePath;

use self::outline::{Outline, Step};
use super::children::{is_mount, workspaces_in};
use super::enter::enter;
use crate::api::{Api, BINDINGS, EXPORTS};
use crate::location::Location;
use crate::session::Session;

pub async fn run(session: Session, start: &Location, full: bool) -> Result<()> {
    ensure!(io::stdin().is_terminal() && io::stdout().is_terminal(), "--interactive needs a terminal");
    let api = session.connect().await?;
    // A server that cannot be reached is an error, and not an empty tree.
    api.get(&start.path, "apis").await.with_context(|| format!("cannot reach {}", start.path))?;
    let mut outline = Outline::new(&start.path);
    while outline.selected().path != start.path {
        unfold(&api, &mut outline).await;
        outline.follow_start();
    }
    unfold(&api, &mut outline).await;

    let mut terminal = ratatui::try_init()?;
    let chosen = browse(&mut terminal, &api, &mut outline, full).await;
    drop(terminal);
    ratatui::restore();
    match chosen? {
        Some(path) => enter(session, &api, &start.at(path), false).await,
        None => Ok(()),
    }
}

async fn browse(
    terminal: &mut DefaultTerminal,
    api: &Api,
    outline: &mut Outline,
    full: bool,
) -> Result<Option<WorkspacePath>> {
    let mut scroll = ListState::default();
    loop {
        terminal.draw(|frame| screen::draw(frame, outline, &mut scroll, full))?;
        // Keys come first, so that holding one down does not ask about every row that it passes.
        let row = outline.selected();
        if row.apis.is_none() && !is_mount(&row.workspace) && !event::poll(Duration::ZERO)? {
            let (exports, bindings) = tokio::join!(api.glance(&row.path, EXPORTS), api.glance(&row.path, BINDINGS));
            outline.selected_mut().apis = Some([exports, bindings].map(|list| list.map_err(|error| error.to_string())));
            continue;
        }
        let Some(key) = event::read()?.as_key_press_event() else { continue };
        match outline.press(key) {
            Step::Stay => {}
            Step::Unfold => unfold(api, outline).await,
            Step::Enter => return Ok(Some(outline.selected().path.clone())),
            Step::Quit => return Ok(None),
        }
    }
}

async fn unfold(api: &Api, outline: &mut Outline) {
    let listed = workspaces_in(api, &outline.selected().path).await;
    outline.notice = listed.as_ref().err().map(|error| format!("{}: {error}", outline.selected().path));
    outline.selected_mut().problem = listed.as_ref().err().map(ToString::to_string);
    outline.unfold(&listed.unwrap_or_default());
}
