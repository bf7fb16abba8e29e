//! Draws an [`Outline`], and beside it what the selected workspace offers and takes.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, List, ListState, Padding, Paragraph, Wrap};
use serde_json::Value;
use warren_meta::Object;

use super::outline::{Outline, Row};
use crate::manifests::qualified;
use crate::print::plain;
use crate::ws::children::{is_mount, marks};
use crate::ws::enter::type_of;

const KEYS: &str = " ↑↓ move   → unfold   ← fold   Enter go there   q quit";

pub fn draw(frame: &mut Frame<'_>, outline: &Outline, scroll: &mut ListState, full: bool) {
    let [top, bottom] = Layout::vertical([Fill(1), Length(1)]).areas(frame.area());
    let [left, right] = Layout::horizontal([Fill(1), Fill(1)]).areas(top);
    let pane = |title: &str| Block::bordered().title(format!(" {title} ")).padding(Padding::horizontal(1));

    let lines = outline.rows.iter().enumerate().map(|(index, row)| {
        let mark = match (is_mount(&row.workspace), row.is_unfolded) {
            (false, false) => '▸',
            (false, true) if outline.has_children(index) => '▾',
            _ => ' ',
        };
        let after = marks(&row.workspace, row.problem.as_deref());
        let name = if full || row.depth == 0 { row.path.as_str() } else { row.path.base() };
        let line = Line::from(format!("{}{mark} {name}{after}", "  ".repeat(row.depth)));
        if row.path == outline.start { line.bold() } else { line }
    });
    scroll.select(Some(outline.cursor));
    let tree = List::new(lines).block(pane("Workspaces")).highlight_style(Style::new().reversed());
    frame.render_stateful_widget(tree, left, scroll);

    let row = outline.selected();
    frame.render_widget(Paragraph::new(details(row)).wrap(Wrap { trim: false }).block(pane(row.path.as_str())), right);
    let notice = outline.notice.as_deref().map(|notice| Line::from(format!(" {}", plain(notice))).red());
    frame.render_widget(notice.unwrap_or_else(|| Line::from(KEYS).dim()), bottom);
}

fn details(row: &Row) -> Vec<Line<'static>> {
    let (workspace, type_name) = (&row.workspace, type_of(&row.workspace).unwrap_or_default());
    let facts = [
        ("Type", type_name.as_str()),
        ("Phase", workspace["status"]["phase"].text()),
        ("Cluster", workspace["spec"]["cluster"].text()),
    ];
    let known = facts.iter().filter(|(_, value)| !value.is_empty());
    let mut lines: Vec<Line<'static>> = known.map(|(name, value)| format!("{name:9}{}", plain(value)).into()).collect();
    let sections = [("Exports", export as fn(&Value) -> Vec<String>), ("Bindings", binding)];
    for (list, (title, describe)) in row.apis.iter().flatten().zip(sections) {
        if !lines.is_empty() {
            lines.push(Line::default());
        }
        lines.push(Line::from(title).bold());
        match list.as_ref().map(|list| list["items"].items()) {
            Ok([]) => lines.push(Line::from("none").dim()),
            Ok(items) => lines.extend(items.iter().flat_map(describe).map(|text| plain(&text).into())),
            Err(error) => lines.push(Line::from(plain(error)).dim()),
        }
    }
    lines
}

fn export(export: &Value) -> Vec<String> {
    let resources = export["spec"]["resources"].items().iter();
    let resources = resources.map(|own| format!("  {}", qualified(own["name"].text(), own["group"].text())));
    [export.name().to_owned()].into_iter().chain(resources).collect()
}

fn binding(binding: &Value) -> Vec<String> {
    let export = &binding["spec"]["reference"]["export"];
    let source = [export["path"].text(), export["name"].text()].join(":");
    vec![format!("{} ({})", source.trim_start_matches(':'), binding["status"]["phase"].as_str().unwrap_or("Binding"))]
}
