//! What each fuzz target does with one input. Each returns `None` if its parser refuses the input, and panics if what
//! the parser accepts breaks a rule.

mod archive;
mod objects;
mod text;

pub use archive::archives;
pub use objects::{managed_fields, patches, protobuf};
pub use text::{cel, paths, selectors};

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    type Target = fn(&[u8]) -> Option<()>;

    /// A seed that is refused leads the fuzzer nowhere.
    #[test]
    fn every_seed_is_accepted() {
        let targets: [(&str, Target); _] = [
            ("archives", super::archives),
            ("cel", super::cel),
            ("managed_fields", super::managed_fields),
            ("patches", super::patches),
            ("paths", super::paths),
            ("protobuf", super::protobuf),
            ("selectors", super::selectors),
        ];
        for (name, target) in targets {
            for seed in Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(name).read_dir().unwrap() {
                let seed = seed.unwrap().path();
                assert_eq!(target(&fs::read(&seed).unwrap()), Some(()), "{seed:?}");
            }
        }
    }
}
