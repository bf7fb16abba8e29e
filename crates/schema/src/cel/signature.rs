//! Function signatures, written as `list<A>.(A)int` for a method and `(string,int)bool` for a function.
//!
//! `A` and `B` stand for any type, `N` and `M` for a number, `S` for a number or duration, and `C` for any type that
//! has an order.

use super::types::{DYN, Ty};
use crate::text::span;

#[derive(Debug)]
pub(super) struct Signature {
    is_method: bool,
    params: Vec<Ty>,
    result: Ty,
}

type Bindings = Vec<(char, Ty)>;

impl Signature {
    pub fn parse(mut text: &'static str) -> Self {
        let is_method = !text.starts_with('(');
        let mut params = Vec::new();
        while !text.is_empty() {
            params.push(read(&mut text));
        }
        Self { is_method, result: params.pop().unwrap_or(DYN), params }
    }

    /// The type of the result, if the arguments fit.
    pub fn apply(&self, is_method: bool, args: &[Ty]) -> Option<Ty> {
        let mut bindings = Bindings::new();
        let fits = self.is_method == is_method
            && self.params.len() == args.len()
            && self.params.iter().zip(args).all(|(param, arg)| bind(param, arg, &mut bindings));
        fits.then(|| substitute(&self.result, &bindings))
    }
}

/// Reads the next type. Each name has a fixed number of parts, so punctuation is only for the eye.
fn read(text: &mut &'static str) -> Ty {
    let is_name = |next: char| next.is_ascii_alphabetic();
    let (name, rest) = span(text.trim_start_matches(|next| !is_name(next)), is_name);
    *text = rest.trim_start_matches(|next| !is_name(next));
    match name {
        "dyn" => DYN,
        "string" => Ty::String(0),
        "bytes" => Ty::Bytes(0),
        "list" => Ty::List(read(text).into(), 0),
        "map" => Ty::Map(read(text).into(), read(text).into(), 0),
        "optional" => Ty::Optional(read(text).into()),
        "url" => Ty::Plain("kubernetes.URL"),
        "quantity" => Ty::Plain("kubernetes.Quantity"),
        "semver" => Ty::Plain("kubernetes.Semver"),
        "format" => Ty::Plain("kubernetes.NamedFormat"),
        "ip" => Ty::Plain("net.IP"),
        "cidr" => Ty::Plain("net.CIDR"),
        "authorizer" => Ty::Plain("kubernetes.authorization.Authorizer"),
        "pathcheck" => Ty::Plain("kubernetes.authorization.PathCheck"),
        "groupcheck" => Ty::Plain("kubernetes.authorization.GroupCheck"),
        "resourcecheck" => Ty::Plain("kubernetes.authorization.ResourceCheck"),
        "decision" => Ty::Plain("kubernetes.authorization.Decision"),
        _ if let &[letter] = name.as_bytes() => Ty::Param(letter.into()),
        _ => Ty::Plain(name),
    }
}

fn admits(letter: char, ty: &Ty) -> bool {
    match (letter, ty) {
        ('A' | 'B', _) | (_, Ty::Dyn(_) | Ty::Free | Ty::Plain("int" | "uint" | "double")) => true,
        ('S' | 'C', Ty::Plain("duration")) => true,
        _ => letter == 'C' && matches!(ty, Ty::String(_) | Ty::Bytes(_) | Ty::Plain("bool" | "timestamp")),
    }
}

fn bind(param: &Ty, arg: &Ty, bindings: &mut Bindings) -> bool {
    match (param, arg) {
        (Ty::Param(letter), _) => {
            let Some((_, bound)) = bindings.iter_mut().find(|(known, _)| known == letter) else {
                bindings.push((*letter, arg.clone()));
                return admits(*letter, arg);
            };
            // `dyn + 1` can only be an int, whereas a list of `dyn` and `1` is a list of dyn.
            let narrows = !matches!(letter, 'A' | 'B');
            let joined = match (bound.is_open(), arg.is_open()) {
                (true, false) if narrows => Some(arg.clone()),
                (false, true) if narrows => Some(bound.clone()),
                _ => bound.join(arg),
            };
            joined.map(|joined| *bound = joined).is_some() && admits(*letter, arg)
        }
        (Ty::List(param, _), Ty::List(arg, _)) | (Ty::Optional(param), Ty::Optional(arg)) => bind(param, arg, bindings),
        (Ty::Map(key, value, _), Ty::Map(a, b, _)) => bind(key, a, bindings) && bind(value, b, bindings),
        _ => param.join(arg).is_some(),
    }
}

fn substitute(ty: &Ty, bindings: &Bindings) -> Ty {
    match ty {
        Ty::Param(letter) => bindings.iter().find(|(known, _)| known == letter).map_or(Ty::Free, |(_, ty)| ty.clone()),
        Ty::List(item, _) => Ty::List(substitute(item, bindings).into(), 0),
        Ty::Optional(inner) => Ty::Optional(substitute(inner, bindings).into()),
        _ => ty.clone(),
    }
}
