//! Where a webhook is and what it speaks, for admission and conversion alike.

use std::collections::HashSet;

use warren_meta::{Object, names};

use crate::check::At;

const FORM: &str = "; desired format: https://host[/path]";

pub(crate) fn client_config(config: &At<'_>) {
    match (config.at("url"), config.at("service")) {
        (url, service) if url.is_null() == service.is_null() => {
            config.required("exactly one of url or service is required");
        }
        (url, service) if service.is_null() => validate_url(&url),
        (_, service) => validate_service(&service),
    }
}

/// Splits by hand, since each part is quoted back as it was written.
fn validate_url(url: &At<'_>) {
    let (rest, fragment) = url.str().split_once('#').unwrap_or((url.str(), ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (scheme, rest) = rest.split_once(':').filter(|(scheme, _)| !scheme.contains('/')).unwrap_or(("", rest));
    let authority = rest.strip_prefix("//").and_then(|rest| rest.split('/').next()).unwrap_or_default();
    let (user, host) = authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
    if let Some(Err(problem)) = (!host.is_empty()).then(|| url::Url::parse(&format!("https://{host}"))) {
        return url.required(format_args!("url must be a valid URL: {problem}{FORM}"));
    }
    if !scheme.eq_ignore_ascii_case("https") {
        url.invalid_as(scheme.to_lowercase(), format_args!("'https' is the only allowed URL scheme{FORM}"));
    }
    if host.is_empty() {
        url.invalid_as("", format_args!("host must be specified{FORM}"));
    }
    if let Some(user) = user {
        url.invalid_as(user, "user information is not permitted in the URL");
    }
    if !fragment.is_empty() {
        url.invalid_as(fragment, "fragments are not permitted in the URL");
    }
    if !query.is_empty() {
        url.invalid_as(query, "query parameters are not permitted in the URL");
    }
}

fn validate_service(service: &At<'_>) {
    // Kubernetes reports each of the two under the other's name.
    service.named("name", &service["namespace"]).require();
    service.named("namespace", &service["name"]).require();
    if !(1..=65535).contains(&service["port"].as_i64().unwrap_or(443)) {
        service.at("port").invalid("port is not valid: must be between 1 and 65535, inclusive");
    }
    let path = service.at("path");
    if matches!(path.str(), "" | "/") {
        return;
    }
    if !path.str().starts_with('/') {
        path.invalid("must start with a '/'");
    }
    let segments = &path.str()[path.str().ceil_char_boundary(1)..];
    for (index, segment) in segments.strip_suffix('/').unwrap_or(segments).split('/').enumerate() {
        if segment.is_empty() {
            path.invalid(format_args!("segment[{index}] may not be empty"));
        } else {
            names::dns_subdomain(segment)
                .iter()
                .for_each(|problem| path.invalid(format_args!("segment[{index}]: {problem}")));
        }
    }
}

/// For a list that is not empty.
pub(crate) fn review_versions(versions: &At<'_>) {
    let mut seen = HashSet::new();
    for version in versions.each() {
        if seen.insert(version.str()) {
            version.satisfies(names::dns1035_label);
        } else {
            version.invalid("duplicate version");
        }
    }
    if !versions.texts().any(|version| matches!(version, "v1" | "v1beta1")) {
        versions.invalid("must include at least one of v1, v1beta1");
    }
}
