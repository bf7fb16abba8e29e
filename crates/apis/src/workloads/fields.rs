//! Checks of single fields that many workload kinds have.
//!
//! A canonical object leaves out a field that is zero or empty, so these read an absent field as zero.

use std::collections::HashSet;
use std::hash::Hash;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnet::IpNet;
use serde_json::Value;
use warren_meta::{Object, names};

use crate::Quantity;
use crate::check::At;

pub(super) const PROTOCOLS: &[&str] = &["SCTP", "TCP", "UDP"];
pub(super) const MAX_INT32: i64 = i32::MAX as i64;

pub(super) fn number(value: &Value) -> i64 {
    value.as_i64().unwrap_or(0)
}

pub(super) fn amount(value: &Value) -> Quantity {
    Quantity::parse(value.text()).unwrap_or_default()
}

/// Returns the number in a text such as `25%`.
pub(super) fn percent(value: &Value) -> Option<i64> {
    let digits = value.as_str()?.strip_suffix('%')?;
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| digits.parse().unwrap_or(i64::MAX))
}

pub(super) fn has_backstep(path: &str) -> bool {
    path.split('/').any(|part| part == "..")
}

impl At<'_> {
    /// Returns the field if it is there, even with a value that is zero.
    pub fn if_set(&self) -> Option<Self> {
        (!self.is_null()).then_some(*self)
    }

    /// Returns the field unless it is absent or empty.
    pub fn if_given(&self) -> Option<Self> {
        (!self.is_blank()).then_some(*self)
    }

    pub fn is_set(&self) -> bool {
        !self.is_null()
    }

    pub fn int(&self) -> i64 {
        number(self)
    }

    pub fn amount(&self) -> Quantity {
        amount(self)
    }

    pub fn forbid_if_set(&self, why: &str) {
        if self.is_set() {
            self.forbidden(why);
        }
    }

    pub fn require_each(&self, fields: &[&str]) {
        for field in fields {
            self.at(field).require();
        }
    }

    /// Requires the field, and one of these values.
    pub fn choice(&self, supported: &[&str]) {
        if self.require() {
            self.one_of(supported);
        }
    }

    pub fn optional_choice(&self, supported: &[&str]) {
        if self.is_set() {
            self.one_of(supported);
        }
    }

    /// Requires the field, and that `rule` finds no problem with it.
    pub fn require_valid(&self, rule: fn(&str) -> Vec<String>) {
        if self.require() {
            self.satisfies(rule);
        }
    }

    pub fn valid_if_set(&self, rule: fn(&str) -> Vec<String>) {
        if self.is_set() {
            self.satisfies(rule);
        }
    }

    pub fn within(&self, range: RangeInclusive<i64>) {
        if !range.contains(&self.int()) {
            self.invalid_as(
                self.int(),
                format_args!("must be between {} and {}, inclusive", range.start(), range.end()),
            );
        }
    }

    pub fn within_if_set(&self, range: RangeInclusive<i64>) {
        if self.is_set() {
            self.within(range);
        }
    }

    pub fn positive(&self) {
        if self.int() <= 0 {
            self.invalid_as(self.int(), "must be greater than 0");
        }
    }

    pub fn none_negative(&self, fields: &[&str]) {
        fields.iter().for_each(|field| self.at(field).not_negative());
    }

    /// Complains if this count is above that of the field `other`.
    pub fn not_above(&self, other: &At<'_>) {
        if self.int() > other.int() {
            self.invalid_as(self.int(), format_args!("cannot be greater than {}", other.path));
        }
    }

    pub fn no_longer_than(&self, bytes: usize) {
        if self.str().len() > bytes {
            self.too_long(bytes);
        }
    }

    /// Complains unless `key` is new to `seen`.
    pub fn unique<T: Eq + Hash>(&self, seen: &mut HashSet<T>, key: T) {
        if !seen.insert(key) {
            self.duplicate();
        }
    }

    pub fn port(&self) {
        self.within(1..=65535);
    }

    pub fn port_or_name(&self) {
        if self.is_string() { self.satisfies(port_name) } else { self.port() }
    }

    /// A number that is not negative, or a percentage.
    pub fn count_or_percent(&self) {
        self.not_negative();
        if self.is_string() && percent(self).is_none() {
            self.invalid("must be a whole number, or a percentage such as '25%'");
        }
    }

    pub fn at_most_all(&self) {
        if percent(self).is_some_and(|percent| percent > 100) {
            self.invalid("must not be greater than 100%");
        }
    }

    pub fn is_zero_count(&self) -> bool {
        percent(self).unwrap_or_else(|| self.as_str().map_or(self.int(), |text| text.parse().unwrap_or(0))) == 0
    }

    pub fn ip(&self) -> Option<IpAddr> {
        let address = self.str().parse::<IpAddr>().ok();
        if address.is_none() {
            self.invalid("must be a valid IP address, such as 10.9.8.7 or 2001:db8::ffff");
        }
        address.map(|address| address.to_canonical())
    }

    /// An address that other machines can reach.
    pub fn routable_ip(&self) {
        let is_local = |address: IpAddr| match address {
            IpAddr::V4(v4) => v4.is_link_local() || v4.octets()[..3] == [224, 0, 0],
            IpAddr::V6(v6) => v6.is_unicast_link_local() || v6.segments()[0] & 0xff0f == 0xff02,
        };
        if self.ip().is_some_and(|address| address.is_unspecified() || address.is_loopback() || is_local(address)) {
            self.invalid("may not be an unspecified, loopback or link-local address");
        }
    }

    pub fn cidr(&self, text: &str) -> Option<IpNet> {
        let network = text.parse().ok();
        if network.is_none() {
            self.invalid_as(text, "must be a valid CIDR value, such as 10.9.8.0/24 or 2001:db8::/64");
        }
        network
    }

    pub fn no_backsteps(&self) {
        if has_backstep(self.str()) {
            self.invalid("must not contain '..'");
        }
    }

    /// A path that stays inside its volume.
    pub fn descending_path(&self) {
        if self.str().starts_with('/') {
            self.invalid("must be a relative path");
        }
        self.no_backsteps();
    }

    /// The path of a file that the kubelet writes into a volume, where it keeps names with `..` for itself.
    pub fn file_path(&self) {
        self.require();
        self.descending_path();
        if self.str().starts_with("..") {
            self.invalid("must not start with '..'");
        }
    }

    pub fn file_mode(&self) {
        self.within_if_set(0..=0o777);
    }

    /// Returns those of the fields that are set.
    pub fn set_among<'f>(&self, fields: &[&'f str]) -> Vec<&'f str> {
        fields.iter().copied().filter(|field| !self.value[field].is_null()).collect()
    }
}

fn problem_unless(is_valid: bool, problem: &str) -> Vec<String> {
    if is_valid { Vec::new() } else { vec![problem.into()] }
}

pub(super) fn port_name(name: &str) -> Vec<String> {
    let has_letter = name.bytes().any(|byte| byte.is_ascii_lowercase());
    problem_unless(
        name.len() <= 15 && names::is_dns_label(name) && has_letter && !name.contains("--"),
        "must be at most 15 lower case letters, digits and single inner hyphens, with at least one letter",
    )
}

pub(super) fn variable_name(name: &str) -> Vec<String> {
    let is_valid = !name.is_empty() && name.bytes().all(|byte| (b' '..=b'~').contains(&byte) && byte != b'=');
    problem_unless(is_valid, "must consist of printable ASCII characters other than '='")
}

pub(super) fn header_name(name: &str) -> Vec<String> {
    let is_valid = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    problem_unless(is_valid, "must consist of letters, digits and '-'")
}

/// A name such as `example.com/controller`.
pub(super) fn domain_prefixed_path(text: &str) -> Vec<String> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~%!$&'()*+,;=:".contains(&byte);
    let is_valid = text.split_once('/').is_some_and(|(domain, path)| {
        names::dns_subdomain(domain).is_empty() && !path.is_empty() && path.bytes().all(is_allowed)
    });
    problem_unless(is_valid, "must be a domain and a path, such as example.com/name")
}

/// Whether labels match a selector. One that is not valid is reported elsewhere, and matches none.
pub(super) fn selects(selector: &Value, labels: &Value) -> bool {
    !selector.is_null()
        && warren_meta::LabelSelector::from_json(selector)
            .is_ok_and(|selector| selector.matches(|key| labels[key].as_str()))
}

pub(super) fn is_empty_selector(selector: &Value) -> bool {
    selector["matchLabels"].is_null() && selector["matchExpressions"].items().is_empty()
}
