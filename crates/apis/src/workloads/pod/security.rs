//! The rules for the security contexts of a Pod and its containers, and for what its operating system allows.

use std::collections::HashSet;

use serde_json::{Value, json};
use warren_meta::{Object, names};

use super::CONTAINER_LISTS;
use super::annotations::{APP_ARMOR_PREFIX, SECCOMP_OF_POD, SECCOMP_PREFIX};
use crate::check::At;
use crate::strategy::items_mut;
use crate::workloads::fields::MAX_INT32;

const MAX_PROFILE_BYTES: usize = 4095;
const PROFILE_TYPES: &[&str] = &["Localhost", "RuntimeDefault", "Unconfined"];
/// A Windows Pod can have none of these, in its own context or a container's.
const ONLY_ON_LINUX: &[&str] = &[
    "allowPrivilegeEscalation",
    "appArmorProfile",
    "capabilities",
    "fsGroup",
    "fsGroupChangePolicy",
    "privileged",
    "procMount",
    "readOnlyRootFilesystem",
    "runAsGroup",
    "runAsUser",
    "seLinuxChangePolicy",
    "seLinuxOptions",
    "seccompProfile",
    "supplementalGroups",
    "supplementalGroupsPolicy",
    "sysctls",
];

pub(super) fn pod(spec: &At<'_>) {
    let context = spec.at("securityContext");
    common(&context, spec);
    context.at("fsGroup").within(0..=MAX_INT32);
    context.at("supplementalGroups").each().for_each(|group| group.within(0..=MAX_INT32));
    context.at("fsGroupChangePolicy").optional_choice(&["Always", "OnRootMismatch"]);
    context.at("supplementalGroupsPolicy").optional_choice(&["Merge", "Strict"]);
    context.at("seLinuxChangePolicy").optional_choice(&["MountOption", "Recursive"]);
    if spec["shareProcessNamespace"] == true && spec["hostPID"] == true {
        context.named("shareProcessNamespace", &spec["shareProcessNamespace"]).invalid("may not be set with hostPID");
    }
    sysctls(&context.at("sysctls"), spec);
    host_users(spec);
    host_processes(spec);
    let system = spec.at("os");
    if system.is_set() && system.at("name").require() {
        system.holding(&system["name"]).one_of(&["linux", "windows"]);
    }
    if system["name"] == "windows" {
        for field in ["hostUsers", "hostPID", "hostIPC", "shareProcessNamespace"] {
            spec.at(field).forbid_if_set("cannot be set for a Windows Pod");
        }
    }
}

pub(super) fn container(context: &At<'_>, spec: &Value) {
    if context.is_null() {
        return;
    }
    common(context, spec);
    let mount = context.at("procMount");
    mount.optional_choice(&["Default", "Unmasked"]);
    if mount.str() == "Unmasked" && spec["hostUsers"] != false {
        mount.invalid("may be Unmasked only if hostUsers is false");
    }
    let is_admin = context["capabilities"]["add"].texts().any(|capability| capability == "CAP_SYS_ADMIN");
    if context["allowPrivilegeEscalation"] == false && (context["privileged"] == true || is_admin) {
        context.invalid("allowPrivilegeEscalation cannot be false for a privileged container, or with CAP_SYS_ADMIN");
    }
}

fn common(context: &At<'_>, spec: &Value) {
    context.at("runAsUser").within(0..=MAX_INT32);
    context.at("runAsGroup").within(0..=MAX_INT32);
    if let Some(seccomp) = context.at("seccompProfile").if_set() {
        seccomp_profile(&seccomp);
    }
    if let Some(app_armor) = context.at("appArmorProfile").if_set() {
        app_armor_profile(&app_armor);
    }
    windows_options(&context.at("windowsOptions"));
    match spec["os"]["name"].text() {
        "linux" => context.at("windowsOptions").forbid_if_set("cannot be set for a Linux Pod"),
        "windows" => {
            ONLY_ON_LINUX.iter().for_each(|field| context.at(field).forbid_if_set("cannot be set for a Windows Pod"))
        }
        _ => {}
    }
}

fn seccomp_profile(profile: &At<'_>) {
    let file = profile.at("localhostProfile");
    profile.at("type").choice(PROFILE_TYPES);
    match (profile["type"] == "Localhost", file.is_set()) {
        (true, true) => file.descending_path(),
        (true, false) => file.required("the type Localhost needs it"),
        (false, true) => file.invalid("may be set only for the type Localhost"),
        (false, false) => {}
    }
}

fn app_armor_profile(profile: &At<'_>) {
    let name = profile.at("localhostProfile");
    profile.at("type").choice(PROFILE_TYPES);
    match profile["type"].text() {
        "Localhost" if name.str().trim() != name.str() => name.invalid("must not start or end with white space"),
        "Localhost" if name.require() => name.no_longer_than(MAX_PROFILE_BYTES),
        "RuntimeDefault" | "Unconfined" if name.is_set() => name.invalid("may be set only for the type Localhost"),
        _ => {}
    }
}

fn windows_options(options: &At<'_>) {
    options.at("gmsaCredentialSpecName").valid_if_set(names::dns_subdomain);
    if let Some(credentials) = options.at("gmsaCredentialSpec").if_set()
        && !(1..=64 << 10).contains(&credentials.str().len())
    {
        credentials.invalid("must have between 1 byte and 64 KiB");
    }
    let Some(name) = options.at("runAsUserName").if_set() else { return };
    let (domain, user) = name.str().split_once('\\').unwrap_or(("", name.str()));
    let is_reserved = |character: char| character.is_ascii_control() || r#""/\:;|=,+*?<>@[]"#.contains(character);
    let is_valid = domain.len() < 256
        && !domain.contains(|character: char| character.is_ascii_control() || r#"/:*?"<>|"#.contains(character))
        && user.len() <= 104
        && !user.trim_matches(['.', ' ']).is_empty()
        && !user.contains(is_reserved);
    if !is_valid {
        name.invalid(r"must be a Windows user's name, as USER or DOMAIN\USER");
    }
}

fn sysctls(sysctls: &At<'_>, spec: &Value) {
    let is_word = |word: &str| {
        let inner = word.replace('_', "-");
        !inner.starts_with('-') && !inner.ends_with('-') && names::dns_subdomain(&inner).is_empty()
    };
    let mut seen = HashSet::new();
    for sysctl in sysctls.each() {
        let name = sysctl.at("name");
        let dotted = name.str().replace('/', ".");
        if !name.require() {
            continue;
        }
        if dotted.len() > 253 || !dotted.split('.').all(is_word) {
            name.invalid("must be words of lower case letters, digits, '-' and '_', with dots or slashes between them");
        } else {
            name.unique(&mut seen, sysctl.value["name"].text());
        }
        let is_of_ipc =
            ["kernel.sem", "kernel.shm", "kernel.msg", "fs.mqueue."].iter().any(|start| dotted.starts_with(start));
        if (spec["hostNetwork"] == true && dotted.starts_with("net.")) || (spec["hostIPC"] == true && is_of_ipc) {
            name.invalid("may not be set for a namespace that the Pod shares with its host");
        }
    }
}

fn each_container(spec: &At<'_>, mut visit: impl FnMut(&At<'_>)) {
    for list in CONTAINER_LISTS {
        spec.at(list).each().for_each(|container| visit(&container));
    }
}

fn host_users(spec: &At<'_>) {
    const WHY: &str = "may not be set when hostUsers is false";
    if spec["hostUsers"] == false {
        for (field, reported_as) in [("hostNetwork", "hostNetwork"), ("hostPID", "HostPID"), ("hostIPC", "HostIPC")] {
            spec.named(reported_as, &spec[field]).forbid_if_set(WHY);
        }
        each_container(spec, |container| container.at("volumeDevices").forbid_if_set(WHY));
    }
}

fn host_processes(spec: &At<'_>) {
    let of_pod = &spec["securityContext"]["windowsOptions"]["hostProcess"];
    let (mut on_host, mut all) = (0, 0);
    each_container(spec, |container| {
        let context = container.at("securityContext");
        let options = context.at("windowsOptions");
        let own = options.at("hostProcess");
        if own.is_set() && !of_pod.is_null() && own.value != of_pod {
            own.invalid("must be the same as the Pod's");
        }
        on_host += usize::from(own.as_bool().or(of_pod.as_bool()) == Some(true));
        all += 1;
    });
    if on_host > 0 && on_host < all {
        spec.invalid_as("", "either all containers or none must be host processes");
    }
    if on_host > 0 && spec["hostNetwork"] != true {
        spec.at("hostNetwork").invalid_as(false, "must be true for host processes");
    }
}

/// Returns the profile that an annotation's value stands for.
fn profile_of(annotation: &Value) -> Option<Value> {
    // No profile has a longer name, and many containers may share one annotation.
    match annotation.as_str().filter(|text| text.len() < 2 * MAX_PROFILE_BYTES)? {
        "unconfined" => Some(json!({"type": "Unconfined"})),
        "runtime/default" | "docker/default" => Some(json!({"type": "RuntimeDefault"})),
        other => Some(json!({"type": "Localhost", "localhostProfile": other.strip_prefix("localhost/")?})),
    }
}

/// Annotations are the older way to choose a profile. Where both ways are used, they must agree.
pub(super) fn profiles_match_annotations(spec: &At<'_>, annotations: &Value) {
    let compare = |profile: &At<'_>, key: &str| {
        if !PROFILE_TYPES.contains(&profile["type"].text()) || annotations[key].is_null() {
            return;
        }
        let annotated = profile_of(&annotations[key]).unwrap_or_default();
        if let Some(field) = ["type", "localhostProfile"].into_iter().find(|field| annotated[field] != profile[field]) {
            profile.at(field).forbidden(format_args!("must agree with the annotation {key}"));
        }
    };
    if annotations.is_null() {
        return;
    }
    compare(&spec.at("securityContext").at("seccompProfile"), SECCOMP_OF_POD);
    each_container(spec, |container| {
        let (context, name) = (container.at("securityContext"), container["name"].text());
        compare(&context.at("seccompProfile"), &format!("{SECCOMP_PREFIX}{name}"));
        compare(&context.at("appArmorProfile"), &format!("{APP_ARMOR_PREFIX}{name}"));
    });
}

/// Gives a new Pod's containers the AppArmor profiles that its annotations choose.
pub(super) fn adopt_annotated_profiles(spec: &mut Value, annotations: &Value) {
    if spec["os"]["name"] == "windows" {
        return;
    }
    let of_pod = spec["securityContext"]["appArmorProfile"].clone();
    let mut seen = HashSet::new();
    for list in CONTAINER_LISTS {
        for container in items_mut(spec, list) {
            let key = format!("{APP_ARMOR_PREFIX}{}", container["name"].text());
            // Validation comes later, and refuses a repeated name.
            let annotated = profile_of(&annotations[&key]).filter(|_| seen.insert(key));
            if let Some(profile) = annotated.filter(|profile| *profile != of_pod) {
                container.map_at(&["securityContext"]).entry("appArmorProfile").or_insert(profile);
            }
        }
    }
}
