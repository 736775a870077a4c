//! Records the target triple, which `cc` needs in order to find a compiler at run time.

fn main() {
    let target = std::env::var("TARGET").expect("cargo sets TARGET");
    println!("cargo::rustc-env=VAXEQ_TARGET={target}");
    println!("cargo::rerun-if-changed=build.rs");
}
