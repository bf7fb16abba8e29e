//! Changes one part of an image's name, which is `[registry/]repository[:tag][@digest]`.

use super::budget::Budget;
use crate::api::override_policy::{ImageComponent, ImageOverrider, Operator};

/// A part that the name lacks is empty.
struct Image<'a> {
    registry: &'a str,
    repository: &'a str,
    tag: &'a str,
    digest: &'a str,
}

impl<'a> Image<'a> {
    fn parse(text: &'a str) -> Self {
        let (rest, digest) = text.split_once('@').unwrap_or((text, ""));
        // The first step of a path is a registry only if it looks like a host.
        let is_host = |first: &str| first == "localhost" || first.contains(['.', ':']);
        let (registry, rest) = rest.split_once('/').filter(|(first, _)| is_host(first)).unwrap_or(("", rest));
        let (repository, tag) = rest.split_once(':').unwrap_or((rest, ""));
        Self { registry, repository, tag, digest }
    }

    fn to_text(&self) -> String {
        let mut text = String::new();
        if !self.registry.is_empty() {
            text.extend([self.registry, "/"]);
        }
        text.push_str(self.repository);
        for (separator, part) in [(":", self.tag), ("@", self.digest)] {
            if !part.is_empty() {
                text.extend([separator, part]);
            }
        }
        text
    }
}

pub(super) fn override_image(text: &mut String, overrider: &ImageOverrider, budget: &mut Budget) -> Result<(), String> {
    budget.spend_on_text(text)?;
    budget.spend_on_text(&overrider.value)?;
    let mut image = Image::parse(text);
    let old = match overrider.component {
        ImageComponent::Registry => image.registry,
        ImageComponent::Repository => image.repository,
        ImageComponent::Tag if image.tag.is_empty() => image.digest,
        ImageComponent::Tag => image.tag,
        ImageComponent::Unknown => return Err("the component is unknown".into()),
    };
    let new = match overrider.operator {
        Operator::Add => format!("{old}{}", overrider.value),
        Operator::Replace => overrider.value.clone(),
        Operator::Remove => String::new(),
        Operator::Unknown => return Err("the operator is unknown".into()),
    };
    match overrider.component {
        ImageComponent::Registry => image.registry = &new,
        ImageComponent::Repository => image.repository = &new,
        // A digest decides what is pulled, so the old one must not stay beside a new tag.
        _ if new.is_empty() || is_tag(&new) => (image.tag, image.digest) = (&new, ""),
        _ if is_digest(&new) => (image.tag, image.digest) = ("", &new),
        _ => return Err(format!("{new:?} is neither a tag nor a digest")),
    }
    *text = image.to_text();
    Ok(())
}

fn is_tag(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
    text.len() <= 128 && !text.starts_with(['.', '-']) && text.bytes().all(is_allowed)
}

fn is_digest(text: &str) -> bool {
    let Some((algorithm, hash)) = text.split_once(':') else { return false };
    !algorithm.is_empty() && is_tag(algorithm) && hash.len() >= 32 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
}
