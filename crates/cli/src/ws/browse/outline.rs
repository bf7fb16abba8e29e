//! The unfolded part of the tree of workspaces, and what keys do to it.

use std::collections::BTreeMap;

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use serde_json::Value;
use warren_meta::{Object, WorkspacePath};

use crate::ws::children::is_mount;

const PAGE: usize = 10;

pub struct Row {
    pub path: WorkspacePath,
    pub depth: usize,
    /// Null at the top, and where the parent cannot be listed.
    pub workspace: Value,
    pub is_unfolded: bool,
    /// Why its children could not be listed.
    pub problem: Option<String>,
    /// The lists of its exports and of its bindings, once asked for.
    pub apis: Option<[Result<Value, String>; 2]>,
}

impl Row {
    fn new(path: WorkspacePath, depth: usize, workspace: Value) -> Self {
        Self { path, depth, workspace, is_unfolded: false, problem: None, apis: None }
    }
}

pub struct Outline {
    /// In the order shown.
    pub rows: Vec<Row>,
    pub cursor: usize,
    pub start: WorkspacePath,
    /// What went wrong last.
    pub notice: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Stay,
    /// The selected row's children are wanted.
    Unfold,
    Enter,
    Quit,
}

impl Outline {
    /// With only the top of the tree that `start` is in.
    pub fn new(start: &WorkspacePath) -> Self {
        // A home's path has two parts, of which the first is no workspace.
        let top = lineage(start).filter(|path| path.as_str() != "user").last().unwrap_or_else(|| start.clone());
        let row = Row::new(top, 0, Value::Null);
        Self { rows: vec![row], cursor: 0, start: start.clone(), notice: None }
    }

    pub fn selected(&self) -> &Row {
        &self.rows[self.cursor]
    }

    pub fn selected_mut(&mut self) -> &mut Row {
        &mut self.rows[self.cursor]
    }

    /// Shows children below the selected row. The way to the start is shown even to a user who may not list it.
    pub fn unfold(&mut self, workspaces: &[Value]) {
        let (parent, depth) = (self.selected().path.clone(), self.selected().depth + 1);
        let on_the_way = lineage(&self.start).find(|path| path.parent().as_ref() == Some(&parent));
        let mut children: BTreeMap<&str, &Value> = on_the_way.iter().map(|path| (path.base(), &Value::Null)).collect();
        children.extend(workspaces.iter().map(|found| (found.name(), found)));
        let rows = children
            .into_iter()
            .filter_map(|(name, workspace)| Some(Row::new(parent.join(name)?, depth, workspace.clone())));
        self.rows.splice(self.cursor + 1..self.cursor + 1, rows);
        self.selected_mut().is_unfolded = true;
    }

    /// Selects the deepest row on the way to the start.
    pub fn follow_start(&mut self) {
        let found = lineage(&self.start).find_map(|path| self.rows.iter().position(|row| row.path == path));
        self.cursor = found.unwrap_or(self.cursor);
    }

    pub fn has_children(&self, index: usize) -> bool {
        self.rows.get(index + 1).is_some_and(|next| next.depth > self.rows[index].depth)
    }

    pub fn press(&mut self, key: KeyEvent) -> Step {
        use KeyCode::{Backspace, Char, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right, Up};
        self.notice = None;
        let (row, last) = (self.selected(), self.rows.len() - 1);
        let is_open = self.has_children(self.cursor);
        // A list that failed can be tried again.
        let can_unfold = !is_open && (!row.is_unfolded || row.problem.is_some()) && !is_mount(&row.workspace);
        match key.code {
            Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => return Step::Quit,
            Char('q') | Esc => return Step::Quit,
            Enter => return Step::Enter,
            Right | Char('l' | ' ') if can_unfold => return Step::Unfold,
            Right | Char('l') if is_open => self.cursor += 1,
            Left | Backspace | Char('h' | ' ') if is_open => self.fold(),
            Left | Backspace | Char('h') => {
                self.cursor = self.rows[..self.cursor].iter().rposition(|above| above.depth < row.depth).unwrap_or(0);
            }
            Up | Char('k') => self.cursor = self.cursor.saturating_sub(1),
            Down | Char('j') => self.cursor = last.min(self.cursor + 1),
            PageUp => self.cursor = self.cursor.saturating_sub(PAGE),
            PageDown => self.cursor = last.min(self.cursor + PAGE),
            Home => self.cursor = 0,
            End => self.cursor = last,
            _ => {}
        }
        Step::Stay
    }

    fn fold(&mut self) {
        let (first, depth) = (self.cursor + 1, self.selected().depth);
        let count = self.rows[first..].iter().take_while(|row| row.depth > depth).count();
        self.rows.drain(first..first + count);
        self.selected_mut().is_unfolded = false;
    }
}

/// The path, and then its ancestors.
fn lineage(path: &WorkspacePath) -> impl Iterator<Item = WorkspacePath> {
    std::iter::successors(Some(path.clone()), WorkspacePath::parent)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shown(outline: &Outline) -> (Vec<&str>, &str) {
        (outline.rows.iter().map(|row| row.path.as_str()).collect(), outline.selected().path.as_str())
    }

    #[test]
    fn keys_move_fold_and_choose() {
        let mut outline = Outline::new(&WorkspacePath::parse("root:b:x").unwrap());
        outline.unfold(&[
            json!({"metadata": {"name": "a"}, "spec": {"mount": {}}}),
            json!({"metadata": {"name": "b"}}),
            json!({"metadata": {"name": "c", "deletionTimestamp": "now"}}),
        ]);
        outline.follow_start();
        outline.unfold(&[]);
        outline.follow_start();
        assert_eq!(shown(&outline), (vec!["root", "root:a", "root:b", "root:b:x", "root:c"], "root:b:x"));

        let mut press = |keys: &str| keys.chars().map(|key| outline.press(KeyCode::Char(key).into())).last().unwrap();
        assert_eq!(press("l"), Step::Unfold);
        assert_eq!(press("hhkl"), Step::Stay, "a mount has no children");
        assert_eq!(press("q"), Step::Quit);
        assert_eq!(shown(&outline), (vec!["root", "root:a", "root:b", "root:c"], "root:a"));
        assert_eq!(outline.press(KeyCode::Enter.into()), Step::Enter);
    }

    #[test]
    fn a_home_is_the_top_of_its_tree() {
        assert_eq!(shown(&Outline::new(&WorkspacePath::parse("user:ann:x").unwrap())).1, "user:ann");
    }
}
