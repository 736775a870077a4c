//! A whole check of one small case, from its files to its verdict, with the compiler's runs.

use criterion::{Criterion, criterion_group, criterion_main};
use vaxeq::case::discover;
use vaxeq::check::{Checker, Options};
use vaxeq::config::Settings;
use vaxeq::report::Verdict;

fn check(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("check");
    group.sample_size(10);
    let kinds = [
        ("layout of a port", true, true),
        ("a port", true, false),
        ("our translation", false, false),
    ];
    for (name, with_port, layout_only) in kinds {
        let folder = tempfile::tempdir().unwrap();
        vaxeq_benches::cases::write(folder.path(), 1, with_port).unwrap();
        group.bench_function(name, |b| {
            b.iter(|| {
                let cases = discover(&[folder.path().to_owned()], &Settings::default()).unwrap();
                let checker = Checker::new(Options {
                    layout_only,
                    ..Options::default()
                });
                assert_eq!(
                    checker.check_all(&cases, |_| {}).unwrap().verdict,
                    Verdict::Equivalent
                );
            });
        });
    }
}

criterion_group!(benches, check);
criterion_main!(benches);
