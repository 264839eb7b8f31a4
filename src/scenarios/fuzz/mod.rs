//! Feeds malformed input to syncproof's own parsers. `make test` runs a few cases of one seed, and `make fuzz` many.

mod mangle;
mod objects;
mod texts;

pub use mangle::{mangled_json, mangled_text, splice, splices};
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Runs `property` on generated inputs. If it panics, the test fails with the smallest such input that was found. The
/// number of cases is `SYNCPROOF_FUZZ_CASES` divided by `cost`.
#[track_caller]
pub fn check<S: Strategy>(cost: u32, inputs: S, property: impl Fn(S::Value)) {
    let number = |name: &str| std::env::var(name).ok().map(|text| text.parse::<u32>().expect(name));
    let seed = number("SYNCPROOF_FUZZ_SEED").unwrap_or(1);
    let config = Config {
        cases: number("SYNCPROOF_FUZZ_CASES").unwrap_or(300).div_ceil(cost),
        rng_seed: RngSeed::Fixed(seed.into()),
        failure_persistence: None,
        max_shrink_iters: 300,
        ..Config::default()
    };
    let passes = |input| {
        property(input);
        Ok(())
    };
    if let Err(failure) = TestRunner::new(config).run(&inputs, passes) {
        panic!("with seed {seed}: {failure}");
    }
}
