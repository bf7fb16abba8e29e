//! Finds the faults of a template before any object meets them.

use anyhow::{Result, ensure};
use gotmpl::parse::{Expr, ListNode, Node, PipeNode, SmolStr};

use super::{functions, gjson_result};

pub(super) struct Checker<'a> {
    pub fields: &'a [&'a str],
    pub value_is_gjson: bool,
}

impl Checker<'_> {
    /// `at_root` says that the dot is still the template's data.
    pub fn list(&self, list: &ListNode, at_root: bool) -> Result<()> {
        for node in &list.nodes {
            let keeps_dot = matches!(node, Node::If(_));
            match node {
                Node::List(list) => self.list(list, at_root)?,
                Node::Action(action) => self.pipe(&action.pipe, at_root)?,
                Node::If(branch) | Node::Range(branch) | Node::With(branch) => {
                    self.pipe(&branch.pipe, at_root)?;
                    self.list(&branch.body, at_root && keeps_dot)?;
                    branch.else_body.iter().try_for_each(|body| self.list(body, at_root))?;
                }
                Node::Template(call) => call.pipe.iter().try_for_each(|pipe| self.pipe(pipe, at_root))?,
                _ => {}
            }
        }
        Ok(())
    }

    fn pipe(&self, pipe: &PipeNode, at_root: bool) -> Result<()> {
        for (stage, command) in pipe.commands.iter().enumerate() {
            let arguments = command.args.len().saturating_sub(usize::from(stage == 0));
            for (place, word) in command.args.iter().enumerate() {
                self.word(word, if place == 0 { arguments } else { 0 }, at_root)?;
            }
        }
        Ok(())
    }

    fn word(&self, word: &Expr, arguments: usize, at_root: bool) -> Result<()> {
        match word {
            Expr::Identifier(_, name) => functions::find(name)?.check_count(arguments),
            Expr::Field(_, path) if at_root => self.field(path),
            Expr::Variable(_, name, path) if name == "$" && at_root => self.field(path),
            Expr::Variable(_, name, path) if name == "$" && path.first().is_some_and(|first| first == "Value") => {
                self.field(path)
            }
            Expr::Pipe(_, pipe) => self.pipe(pipe, at_root),
            Expr::Chain(_, inner, _) => self.word(inner, 0, at_root),
            _ => Ok(()),
        }
    }

    fn field(&self, path: &[SmolStr]) -> Result<()> {
        let Some(first) = path.first() else { return Ok(()) };
        ensure!(self.fields.contains(&first.as_str()), "there is no .{first}, only .{}", self.fields.join(", ."));
        if let Some(member) = path.get(1).filter(|_| self.value_is_gjson && first == "Value") {
            ensure!(gjson_result::MEMBERS.split(' ').any(|known| known == member), ".Value.{member} is not supported");
        }
        Ok(())
    }
}
