//! Finds the faults of a template before any object meets them.

use anyhow::{Result, bail, ensure};
use gotmpl::parse::{Expr, ListNode, Node, PipeNode, SmolStr};

use super::functions;
use super::gjson_value::gjson_result;

const BUILT_IN: &str = "and or not eq ne lt le gt ge len index slice print printf println html js urlquery call";

pub(super) struct Checker<'a> {
    pub fields: &'a [&'a str],
    pub value_is_gjson: bool,
}

impl Checker<'_> {
    /// `at_root` says that the dot is still the template's data.
    pub fn list(&self, list: &mut ListNode, at_root: bool) -> Result<()> {
        for node in &mut list.nodes {
            let keeps_dot = matches!(node, Node::If(_));
            match node {
                Node::List(list) => self.list(list, at_root)?,
                Node::Action(action) => self.pipe(&mut action.pipe, at_root)?,
                Node::If(branch) | Node::Range(branch) | Node::With(branch) => {
                    self.pipe(&mut branch.pipe, at_root)?;
                    self.list(&mut branch.body, at_root && keeps_dot)?;
                    branch.else_body.iter_mut().try_for_each(|body| self.list(body, at_root))?;
                }
                Node::Template(call) => call.pipe.iter_mut().try_for_each(|pipe| self.pipe(pipe, at_root))?,
                _ => {}
            }
        }
        Ok(())
    }

    fn pipe(&self, pipe: &mut PipeNode, at_root: bool) -> Result<()> {
        for (stage, command) in pipe.commands.iter_mut().enumerate() {
            let arguments = command.args.len().saturating_sub(usize::from(stage == 0));
            for (place, word) in command.args.iter_mut().enumerate() {
                self.word(word, if place == 0 { arguments } else { 0 }, at_root)?;
            }
        }
        Ok(())
    }

    fn word(&self, word: &mut Expr, arguments: usize, at_root: bool) -> Result<()> {
        match word {
            Expr::Identifier(_, name) if !BUILT_IN.split(' ').any(|known| known == name.as_str()) => {
                let Some(needed) = functions::least_arguments(name) else {
                    bail!("the function {name:?} is not supported")
                };
                ensure!(arguments >= needed, "{name} needs {needed} arguments");
                Ok(())
            }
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

    fn field(&self, path: &mut Vec<SmolStr>) -> Result<()> {
        let Some(first) = path.first() else { return Ok(()) };
        ensure!(self.fields.contains(&first.as_str()), "there is no .{first}, only .{}", self.fields.join(", ."));
        if self.value_is_gjson && first == "Value" {
            match path.get(1) {
                // Go prints a value through its String method.
                None => path.push("String".into()),
                Some(part) => {
                    ensure!(gjson_result(None).get(part.as_str()).is_some(), ".Value.{part} is not supported")
                }
            }
        }
        Ok(())
    }
}
