//! The rules for names, labels and keys. Each check returns the messages that Kubernetes clients show for it.

const LABEL: &str = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const QUALIFIED: &str = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]";

fn shaped(text: &str, edge: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(edge)
        && bytes.last().is_some_and(edge)
        && bytes.iter().all(|byte| edge(byte) || inner.contains(byte))
}

fn label_shaped(text: &str) -> bool {
    shaped(text, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit(), b"-")
}

fn name_shaped(text: &str) -> bool {
    shaped(text, u8::is_ascii_alphanumeric, b"-_.")
}

fn length(text: &str, max: usize) -> Vec<String> {
    if text.len() > max { vec![format!("must be no more than {max} characters")] } else { Vec::new() }
}

fn pattern(rule: &str, examples: &[&str], regex: &str) -> String {
    let examples: Vec<String> = examples.iter().map(|example| format!("'{example}', ")).collect();
    format!("{rule} (e.g. {}regex used for validation is '{regex}')", examples.join(" or "))
}

/// For the parser of a flag: the text, or its first problem.
pub fn checked(text: &str, rules: &[fn(&str) -> Vec<String>]) -> Result<String, String> {
    rules.iter().flat_map(|rule| rule(text)).next().map_or_else(|| Ok(text.into()), Err)
}

pub fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && label_shaped(text)
}

/// RFC 1123, such as a namespace's name.
pub fn dns_label(text: &str) -> Vec<String> {
    let mut problems = length(text, 63);
    if label_shaped(text) {
        return problems;
    }
    if text.split('.').all(label_shaped) {
        problems.push("must not contain dots".into());
    } else {
        let rule = "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', \
                    and must start and end with an alphanumeric character";
        problems.push(pattern(rule, &["my-name", "123-abc"], LABEL));
    }
    problems
}

/// RFC 1035: a label that starts with a letter.
pub fn dns1035_label(text: &str) -> Vec<String> {
    let mut problems = length(text, 63);
    if !label_shaped(text) || text.starts_with(|first: char| first.is_ascii_digit()) {
        let rule = "a DNS-1035 label must consist of lower case alphanumeric characters or '-', \
                    start with an alphabetic character, and end with an alphanumeric character";
        problems.push(pattern(rule, &["my-name", "abc-123"], "[a-z]([-a-z0-9]*[a-z0-9])?"));
    }
    problems
}

pub fn dns_subdomain(text: &str) -> Vec<String> {
    let mut problems = length(text, 253);
    if !text.split('.').all(label_shaped) {
        let rule = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', \
                    and must start and end with an alphanumeric character";
        problems.push(pattern(rule, &["example.com"], &format!("{LABEL}(\\.{LABEL})*")));
    }
    problems
}

/// Anything that is safe as one segment of a URL's path.
pub fn path_segment(text: &str) -> Vec<String> {
    if text == "." || text == ".." {
        return vec![format!("may not be '{text}'")];
    }
    ['/', '%'].into_iter().filter(|bad| text.contains(*bad)).map(|bad| format!("may not contain '{bad}'")).collect()
}

/// A label's, annotation's or finalizer's key: a name with an optional DNS prefix.
pub fn qualified_name(text: &str) -> Vec<String> {
    let shape = || {
        let rule = "must consist of alphanumeric characters, '-', '_' or '.', \
                    and must start and end with an alphanumeric character";
        pattern(rule, &["MyName", "my.name", "123-abc"], QUALIFIED)
    };
    let mut problems = Vec::new();
    let name = match text.split_once('/') {
        None => text,
        Some((_, name)) if name.contains('/') => {
            let tail = "with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')";
            return vec![format!("a qualified name {} {tail}", shape())];
        }
        Some(("", name)) => {
            problems.push("prefix part must be non-empty".into());
            name
        }
        Some((prefix, name)) => {
            problems.extend(dns_subdomain(prefix).iter().map(|problem| format!("prefix part {problem}")));
            name
        }
    };
    if name.is_empty() {
        problems.push("name part must be non-empty".into());
    }
    problems.extend(length(name, 63).iter().map(|problem| format!("name part {problem}")));
    if !name_shaped(name) {
        problems.push(format!("name part {}", shape()));
    }
    problems
}

pub fn label_value(text: &str) -> Vec<String> {
    let mut problems = length(text, 63);
    if !text.is_empty() && !name_shaped(text) {
        let rule = "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', \
                    and must start and end with an alphanumeric character";
        problems.push(pattern(rule, &["MyValue", "my_value", "12345"], &format!("({QUALIFIED})?")));
    }
    problems
}

/// Unlike a label's key, its prefix may have capitals.
pub fn annotation_key(text: &str) -> Vec<String> {
    if qualified_name(text).is_empty() { Vec::new() } else { qualified_name(&text.to_lowercase()) }
}

/// Such as `ConfigMap`.
pub fn kind(text: &str) -> Vec<String> {
    match dns1035_label(&text.to_lowercase()) {
        problems if problems.is_empty() => problems,
        problems => vec![format!("may have mixed case, but should otherwise match: {}", problems.join(","))],
    }
}

/// A name to check in place of a prefix, which may end in a hyphen since more will follow.
pub fn completed(prefix: &str) -> String {
    prefix.strip_suffix('-').filter(|stem| !stem.is_empty()).map_or_else(|| prefix.into(), |stem| format!("{stem}a"))
}
