//! The `vaxeq` binary.

fn main() -> std::process::ExitCode {
    vaxeq::cli::main()
}
